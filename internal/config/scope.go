package config

import "maps"

// Scope is the scope section.
type Scope struct {
	WSL WSL
}

func defaultScope() Scope { return Scope{WSL: defaultWSL()} }

func readScope(v value, s *Scope) { v.fields(scopeKeys(s)) }

func scopeKeys(s *Scope) keys {
	known := keys{}
	maps.Copy(known, wslKeys(&s.WSL))
	return known
}
