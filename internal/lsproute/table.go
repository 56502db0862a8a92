// Package lsproute decides which language servers answer for a file, from which
// project root, and by which executable.
package lsproute

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/profile"
)

// Server is a configuration entry merged over its built-in profile, or either alone.
type Server struct {
	config.Server
	// Profile is that of the command; nil if the command is not one that we know.
	Profile *profile.Profile
	// Companion servers run beside a language's main one.
	Companion bool

	roots []profile.Marker
	// exclusive entries have routing keys of their own, and share no file.
	exclusive bool
	// chosen entries name their command, so no other stands in for them.
	chosen bool
}

// Language returns the language id for a file, if the server has its extension.
func (s *Server) Language(path string) (string, bool) {
	ext := strings.ToLower(filepath.Ext(path))
	for _, e := range s.ExtensionToLanguage {
		if e.Ext == ext {
			return e.Language, true
		}
	}
	return "", false
}

// Table holds the configured servers in order, then the other built-in ones.
type Table struct{ servers []*Server }

// Servers returns them in the order of routing.
func (t *Table) Servers() []*Server { return t.servers }

// NewTable reports every entry that is incomplete.
func NewTable(entries []config.Server) (*Table, error) {
	var (
		table    Table
		mistakes []error
	)
	replaced := map[*profile.Profile]bool{}
	for _, entry := range entries {
		replaced[profile.Named(entry.ID)] = true
		if entry.Disabled {
			continue
		}
		server, err := merge(entry)
		if err != nil {
			mistakes = append(mistakes, err)
			continue
		}
		if !server.exclusive {
			replaced[server.Profile] = true
		}
		table.servers = append(table.servers, server)
	}
	for _, p := range profile.All() {
		if !replaced[p] {
			server, _ := merge(config.DefaultServer(p.Name)) // a profile is complete
			table.servers = append(table.servers, server)
		}
	}
	return &table, errors.Join(mistakes...)
}

func merge(entry config.Server) (*Server, error) {
	s := &Server{
		Server:    entry,
		exclusive: len(entry.ExtensionToLanguage)+len(entry.FileGlobs)+len(entry.ProjectMarkers) > 0,
		chosen:    entry.Command != "",
	}
	// An id supplies defaults, but only the command says how a server behaves.
	named := profile.Named(entry.ID)
	if s.Command == "" {
		if named == nil {
			return nil, entry.Errorf("command", "is required, since %q is not a built-in server (%s)", entry.ID, builtInNames())
		}
		s.Command = named.Command
	}
	s.Profile = profile.ForCommand(s.Command, s.Args)
	if base := cmp.Or(s.Profile, named); base != nil {
		s.inherit(base)
	}
	if len(s.RootMarkers) > 0 {
		s.roots = []profile.Marker{{Names: s.RootMarkers}}
	}
	if len(s.ExtensionToLanguage) == 0 {
		return nil, entry.Errorf("extensionToLanguage", "is required, since %q is not a built-in server; for example {\".lua\": lua}", s.Command)
	}
	return s, nil
}

func (s *Server) inherit(base *profile.Profile) {
	s.roots = base.Roots
	if s.Args == nil {
		s.Args = base.Args
	}
	if len(s.ExtensionToLanguage) == 0 {
		s.ExtensionToLanguage = base.Extensions
	}
	if !s.exclusive {
		s.Companion, s.ProjectMarkers = base.Companion, base.ProjectMarkers
	}
}

func builtInNames() string {
	var names []string
	for _, p := range profile.All() {
		names = append(names, p.Name)
	}
	return strings.Join(names, ", ")
}

// Extensions returns those that some server handles. It returns none if a
// server takes files by glob, since any file may then be source.
func (t *Table) Extensions() []string {
	var all []string
	for _, s := range t.servers {
		if len(s.FileGlobs) > 0 {
			return nil
		}
		all = append(all, s.Extensions()...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Configures reports whether a file holds settings of the server's projects.
func (s *Server) Configures(path string) bool {
	return slices.ContainsFunc(s.roots, func(m profile.Marker) bool { return slices.Contains(m.Names, filepath.Base(path)) }) ||
		s.Profile != nil && s.Profile.Rules.Restarts(path)
}

// Relates reports whether the server may read a file as data, or by inclusion.
// One that may read any file at all singles out none.
func (s *Server) Relates(path string) bool {
	return s.Profile != nil && s.Profile.Rules.Relates(path) && !slices.Contains(s.Profile.Rules.Related, "*")
}

// Relates reports whether any server may.
func (t *Table) Relates(path string) bool {
	return slices.ContainsFunc(t.servers, func(s *Server) bool { return s.Relates(path) })
}

// Configures reports whether a file holds settings of any server's.
func (t *Table) Configures(path string) bool {
	return slices.ContainsFunc(t.servers, func(s *Server) bool { return s.Configures(path) })
}

// Extensions returns those of the server's source files.
func (s *Server) Extensions() []string {
	exts := make([]string, len(s.ExtensionToLanguage))
	for i, e := range s.ExtensionToLanguage {
		exts[i] = e.Ext
	}
	return exts
}
