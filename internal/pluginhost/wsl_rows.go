package pluginhost

import "github.com/toolkeeper-dev/toolkeeper/internal/config"

// settleScopes reads the rows that only make sense together.
func (s *setup) settleScopes() *config.ScopeRows {
	var all []config.RawRow
	for _, row := range s.inEffect {
		all = append(all, config.RawRow{ID: row.GetId(), JSON: row.GetConfigJson()})
	}
	settled := s.config.ReadScopeRows(all)
	s.problems = append(s.problems, settled.Unapplied...)
	return settled
}
