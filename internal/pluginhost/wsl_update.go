package pluginhost

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/version"
)

// updateCheck is the last answer of the harness's plugin manager. We fetch nothing ourselves.
type updateCheck struct {
	UnixMs int64 `json:"unixMs"`
	// Release is the one of ours that asked, and for which Notice holds.
	Release string `json:"release"`
	Notice  string `json:"notice,omitempty"`
}

func (s *setup) checksUpdates() bool { return s.works(config.UpdateRow) && s.scopes.UpdateCheck }

func (f *scopeFeature) updateDue(under *setup) int64 {
	if !under.checksUpdates() {
		return 0
	}
	return min(f.state.get().Update.UnixMs, time.Now().UnixMilli()) + int64(under.scopes.UpdateIntervalMs)
}

func (f *scopeFeature) updateNotice(under *setup) string {
	if last := f.state.get().Update; under.checksUpdates() && last.Release == version.String() {
		return last.Notice
	}
	return ""
}

func (f *scopeFeature) noteVersions(ctx context.Context, listed string) error {
	notice, answered := newerRelease(listed)
	err := f.state.change(func(s *state) {
		s.Update.UnixMs = time.Now().UnixMilli()
		if answered {
			s.Update.Release, s.Update.Notice = version.String(), notice
		}
	})
	if err != nil {
		return err // announcing would have the shim ask again at once
	}
	if notice != "" {
		f.host.logger.Info().Msg(notice)
	}
	return f.host.announce(ctx)
}

// newerRelease reads a list of the versions after the installed one.
func newerRelease(listed string) (notice string, answered bool) {
	var list struct {
		Status, Installed string
		Versions          []struct {
			Version      string
			Tags         []string
			Bundle       bool
			Incompatible any
		}
	}
	if json.Unmarshal([]byte(listed), &list) != nil || list.Status != "listed" {
		return "", false
	}
	for _, v := range list.Versions {
		if v.Bundle && slices.Contains(v.Tags, "latest") {
			notice = fmt.Sprintf("dsh-toolkeeper %.40s is available (%.40s is installed)", v.Version, list.Installed)
			if v.Incompatible != nil {
				notice += ", and needs a newer harness"
			}
		}
	}
	return notice, true
}
