package doctor

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
)

func TestALocaleChoosesItsLanguage(t *testing.T) {
	for tag, want := range map[string]string{"zh": Chinese, "zh-CN": Chinese, "ZH_tw.UTF-8": Chinese, "zh-Hans": Chinese, "": English, "C": English, "de-DE": English, "zha": English} {
		if got := Language(tag); got != want {
			t.Errorf("Language(%q) = %s", tag, got)
		}
	}
}

// anything takes every verb.
type anything struct{}

func (anything) Format(fmt.State, rune) {}

// No run reaches every phrase, so they are read from the source.
func TestEveryPhraseHasChineseThatTakesTheSameArguments(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	phrases, verbs := 0, regexp.MustCompile(`%[^a-z]*[a-z]`)
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			en, zh, arguments, isPhrase := phraseOf(node)
			if !isPhrase {
				continue
			}
			phrases++
			for _, format := range []string{en, zh} {
				if said := fmt.Sprintf(format, slices.Repeat([]any{anything{}}, arguments)...); strings.Contains(said, "%!") {
					t.Errorf("%s: %q gives %q", name, format, said)
				}
			}
			if len(strings.Fields(verbs.ReplaceAllString(en, ""))) > 1 && !strings.ContainsFunc(zh, func(r rune) bool { return unicode.Is(unicode.Han, r) }) {
				t.Errorf("%s: %q is not translated", name, en)
			}
		}
	}
	if phrases < 100 {
		t.Errorf("only %d phrases were found", phrases)
	}
}

func phraseOf(node ast.Node) (en, zh string, arguments int, isPhrase bool) {
	call, isCall := node.(*ast.CallExpr)
	if !isCall || len(call.Args) < 2 || call.Ellipsis.IsValid() {
		return "", "", 0, false
	}
	if method, isMethod := call.Fun.(*ast.SelectorExpr); isMethod && method.Sel.Name != "advise" {
		return "", "", 0, false
	}
	var formats []string
	for _, argument := range call.Args[:2] {
		if literal, isLiteral := argument.(*ast.BasicLit); isLiteral {
			format, _ := strconv.Unquote(literal.Value)
			formats = append(formats, format)
		}
	}
	if len(formats) < 2 {
		return "", "", 0, false
	}
	return formats[0], formats[1], len(call.Args) - 2, true
}

func TestTheManualListsEveryCheck(t *testing.T) {
	page, err := os.ReadFile("../../docs/doctor.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range slices.Concat(ids(hostChecks()), ids(placeChecks()), ids(siteChecks())) {
		if !strings.Contains(string(page), "`"+id) {
			t.Errorf("docs/doctor.md lacks %s", id)
		}
	}
}

func ids[E any](checks []check[E]) (all []string) {
	for _, c := range checks {
		all = append(all, c.id)
	}
	return all
}
