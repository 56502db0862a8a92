// Package dependents finds the files that a change may affect, from the text of
// their imports alone. It errs towards too many: each costs only a check.
package dependents

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/identifier"
)

// File is a source file.
type File struct{ Path, Text string }

// Of returns the paths of the files that import a changed one, directly or
// through others, nearest first. A changed file that was deleted has no text.
// A script with an import that is neither one of the files nor an installed
// package may import anything, by an alias or a link, and comes after those.
func Of(changed, files []File, installed func(importer, name string) bool) []string {
	waiting := make([]importer, 0, len(files))
	for _, f := range files {
		if !slices.ContainsFunc(changed, func(c File) bool { return c.Path == f.Path }) {
			waiting = append(waiting, newImporter(f))
		}
	}
	var found []string
	for _, c := range changed {
		found = append(found, c.Path)
	}
	next := 0
	take := func(affected func(importer) bool) {
		waiting = slices.DeleteFunc(waiting, func(candidate importer) bool {
			taken := affected(candidate)
			if taken {
				found = append(found, candidate.Path)
			}
			return taken
		})
	}
	spread := func() {
		for ; next < len(found); next++ {
			names := namesOf(found[next])
			take(func(candidate importer) bool { return candidate.importsAny(names) })
		}
	}
	spread()
	if slices.ContainsFunc(changed, DeclaresGlobals) {
		take(func(importer) bool { return true })
	}
	known := map[string]bool{}
	for _, f := range slices.Concat(files, changed) {
		names := namesOf(f.Path)
		for _, name := range slices.Concat(names.paths, names.words) {
			known[name] = true
		}
	}
	take(func(candidate importer) bool { return candidate.importsUnknown(known, installed) })
	spread()
	return found[len(changed):]
}

var (
	scriptExtension = regexp.MustCompile(`(\.d)?\.[cm]?[jt]sx?$`)
	specifier       = regexp.MustCompile(`^(?:from|import|require|path=)\s*\(?\s*["']([^"'\n]+)["']`)
	packageName     = regexp.MustCompile(`^(@[^/]*/)?[^/]*`)
	// notScripts are Node's own modules, and files that hold no code.
	notScripts = regexp.MustCompile(`^(node|bun):|\.(json|css|scss|less|svg|png|jpe?g|html|md)$|` +
		`^(assert|buffer|child_process|crypto|dns|events|fs|https?|module|net|os|path|process|readline|stream|tls|tty|url|util|vm|worker_threads|zlib)$`)
	moduleSyntax = regexp.MustCompile(`(?m)^\s*(import|export)\b|\brequire\(|\bexports\b`)
)

// DeclaresGlobals reports whether a file can be used with no import.
func DeclaresGlobals(f File) bool {
	if ext := path.Ext(f.Path); ext == ".lua" || ext == ".php" {
		return true
	}
	return scriptExtension.MatchString(f.Path) && f.Text != "" &&
		(!moduleSyntax.MatchString(f.Text) || strings.Contains(f.Text, "declare global") || strings.Contains(f.Text, "declare module"))
}

// names are what an import of a file may say.
type names struct {
	// paths are absolute and have no extension.
	paths []string
	// words are last elements.
	words []string
}

func namesOf(file string) names {
	file = filepath.ToSlash(file)
	bare := scriptExtension.ReplaceAllString(file, "")
	if bare == file {
		bare = strings.TrimSuffix(file, path.Ext(file))
	}
	n := names{paths: []string{bare, file}, words: []string{path.Base(bare)}}
	switch dir := path.Dir(file); path.Base(bare) {
	case "index", "__init__", "init", "mod":
		// It stands for its folder or, in a package's src, for the package.
		n.paths = append(n.paths, dir)
		n.words = append(n.words, path.Base(dir))
		if path.Base(dir) == "src" || path.Base(dir) == "lib" {
			n.paths = append(n.paths, path.Dir(dir))
			n.words = append(n.words, path.Base(path.Dir(dir)))
		}
	}
	return n
}

// importer is a file that may import others. A script says exactly what it
// imports; for any other language, to contain a module's name is to import it.
type importer struct {
	File
	isScript bool
	imported names
	// packages has the package that each of imported.words would be in.
	packages []string
}

func newImporter(f File) importer {
	i := importer{File: f, isScript: scriptExtension.MatchString(f.Path)}
	if !i.isScript {
		return i
	}
	for _, keyword := range []string{"from", "import", "require", "path"} {
		for offset := range identifier.All(f.Text, keyword) {
			match := specifier.FindStringSubmatch(f.Text[offset:])
			if match == nil {
				continue
			}
			bare := scriptExtension.ReplaceAllString(match[1], "")
			if strings.HasPrefix(bare, ".") {
				i.imported.paths = append(i.imported.paths, path.Join(path.Dir(filepath.ToSlash(f.Path)), bare))
			} else {
				i.imported.words = append(i.imported.words, strings.TrimLeft(path.Base(bare), "@#~$"))
				i.packages = append(i.packages, packageName.FindString(bare))
			}
		}
	}
	return i
}

func (i importer) importsUnknown(known map[string]bool, installed func(importer, name string) bool) bool {
	for n, word := range i.imported.words {
		if name := i.packages[n]; !known[word] && !notScripts.MatchString(name) && !notScripts.MatchString(word) && !installed(i.Path, name) {
			return true
		}
	}
	return slices.ContainsFunc(i.imported.paths, func(p string) bool { return !known[p] && !notScripts.MatchString(p) })
}

func (i importer) importsAny(n names) bool {
	if !i.isScript {
		return slices.ContainsFunc(n.words, func(word string) bool { return identifier.Index(i.Text, word) >= 0 })
	}
	return slices.ContainsFunc(n.paths, func(p string) bool { return slices.Contains(i.imported.paths, p) }) ||
		slices.ContainsFunc(n.words, func(word string) bool { return slices.Contains(i.imported.words, word) })
}
