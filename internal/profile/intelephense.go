package profile

import (
	"context"
	"path/filepath"

	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
)

// intelephense documents no sign that a list is final, so it is treated as an
// unknown server is. It is not free software.
var intelephense = &Profile{
	Name:       "intelephense",
	Command:    "intelephense",
	Args:       []string{"--stdio"},
	Install:    Install{NPM: []string{"intelephense@1.18.5"}},
	Extensions: extensions("php", ".php"),
	Roots:      []Marker{{Names: []string{"composer.json"}}},
	Prepare: func(_ context.Context, launch *Launch) error {
		launch.InitializationOptions = object{"storagePath": filepath.Join(launch.Env.CacheDir(), "intelephense")}
		launch.Configuration = object{"intelephense": object{"telemetry": object{"enabled": false}}}
		return nil
	},
	Rules:    mirror.Rules{OpenChanged: true},
	Strategy: func(s *Server) Strategy { return Generic.Strategy(s) },
}
