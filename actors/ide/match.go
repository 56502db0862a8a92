package ide

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// match is an editor as one place sees it.
type match struct {
	*editor
	place *place
	// folders are the IDE's, as the session names them and with links resolved.
	folders []string
	// roots hold all that the session may be shown: its workspace, and the IDE's nearest folder around that.
	roots []string
	// depth is that folder's, counted from 1; 0 if there is none.
	depth int
	// named says that we were started in this IDE's terminal.
	named bool
	// nested says that one of its folders is inside the workspace.
	nested bool
}

// matched reports whether it is this workspace's IDE.
func (m *match) matched() bool { return m.named || m.depth > 0 }

// matches lists the editors that may be dialled for a place, the best first.
func (s *Service) matches(p *place) (all []*match) {
	for _, e := range s.known() {
		if !p.reaches(e.system) {
			continue
		}
		m := &match{editor: e, place: p, roots: []string{p.workspace}, named: e.port == s.machine.namedPort}
		for _, given := range e.now().lock.folders {
			folder := p.real(p.own(documentPath(given, "")))
			if folder == "" {
				continue
			}
			m.folders = append(m.folders, folder)
			m.nested = m.nested || p.within(p.workspace, folder)
			if depth := len(p.names(folder)) + 1; depth > m.depth && p.within(folder, p.workspace) {
				m.depth, m.roots = depth, []string{p.workspace, folder}
			}
		}
		if m.matched() || e.dialect.shares {
			all = append(all, m)
		}
	}
	slices.SortFunc(all, func(a, b *match) int {
		return cmp.Or(preferring(a.named, b.named), b.depth-a.depth, preferring(a.nested, b.nested),
			b.now().lock.written.Compare(a.now().lock.written), a.port-b.port)
	})
	return all
}

func preferring(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// serving keeps those that a session's tools may use. The IDE whose terminal we
// were started in comes last for a workspace that has nothing to do with it.
func serving(all []*match) []*match {
	all = slices.DeleteFunc(all, func(m *match) bool { return !m.matched() })
	slices.SortStableFunc(all, func(a, b *match) int { return preferring(a.depth > 0 || a.nested, b.depth > 0 || b.nested) })
	return all
}

// shown returns the session's name for one of the IDE's files, or "" if it is
// not the session's to see.
func (m *match) shown(given string) string {
	own := m.place.own(given)
	if own == "" || m.holds(own) {
		return own
	}
	if resolved := m.place.real(own); m.holds(resolved) {
		return resolved
	}
	return ""
}

func (m *match) holds(own string) bool {
	return slices.ContainsFunc(m.roots, func(root string) bool { return m.place.within(root, own) })
}

// file returns the absolute name of a file that a request names.
func (m *match) file(given string) (string, error) {
	if strings.TrimSpace(given) == "" || strings.ContainsRune(given, 0) {
		return "", messages.InvalidArgument.Errorf("file_path is %q; give the path of a file", given)
	}
	own := m.shown(m.place.resolve(m.place.workspace, given))
	if own == "" {
		return "", messages.InvalidArgument.Errorf("%s is outside the workspace; give a file below %s", given, m.roots[len(m.roots)-1])
	}
	return own, nil
}

// spelt returns the IDE's name for a file. If it reached the workspace through a
// link, the resolved path would be another document to it.
func (m *match) spelt(own string) string {
	p := m.place
	for _, given := range m.now().lock.folders {
		folder := p.own(documentPath(given, ""))
		if resolved := p.real(folder); resolved != folder && p.within(resolved, own) {
			own = p.resolve(folder, strings.Join(p.names(own)[len(p.names(resolved)):], "/"))
			break
		}
	}
	return p.theirs(own, m.system)
}
