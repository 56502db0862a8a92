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
func Of(changed, files []File) []string {
	if slices.ContainsFunc(changed, declaresGlobals) {
		return pathsOutside(files, changed)
	}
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
	for i := 0; i < len(found); i++ {
		names := namesOf(found[i])
		waiting = slices.DeleteFunc(waiting, func(candidate importer) bool {
			imports := candidate.importsAny(names)
			if imports {
				found = append(found, candidate.Path)
			}
			return imports
		})
	}
	return found[len(changed):]
}

func pathsOutside(files, changed []File) (paths []string) {
	for _, f := range files {
		if !slices.ContainsFunc(changed, func(c File) bool { return c.Path == f.Path }) {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

var (
	scriptExtension = regexp.MustCompile(`(\.d)?\.[cm]?[jt]sx?$`)
	specifier       = regexp.MustCompile(`^(?:from|import|require|path=)\s*\(?\s*["']([^"'\n]+)["']`)
	moduleSyntax    = regexp.MustCompile(`(?m)^\s*(import|export)\b|\brequire\(|\bexports\b`)
)

// declaresGlobals reports whether a script can be used with no import.
func declaresGlobals(f File) bool {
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
			}
		}
	}
	return i
}

func (i importer) importsAny(n names) bool {
	if !i.isScript {
		return slices.ContainsFunc(n.words, func(word string) bool { return identifier.Index(i.Text, word) >= 0 })
	}
	return slices.ContainsFunc(n.paths, func(p string) bool { return slices.Contains(i.imported.paths, p) }) ||
		slices.ContainsFunc(n.words, func(word string) bool { return slices.Contains(i.imported.words, word) })
}
