package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Aliases can make a small file expand without end, so expansion is bounded.
const (
	maxValues = 200_000
	maxDepth  = 100
)

// decoder collects mistakes, so that one run reports them all.
type decoder struct {
	file     string
	mistakes []mistake
	values   int
	// folderless input is no file, so no path can be relative to it.
	folderless bool
}

// err lists the mistakes by line, or is nil if there are none.
func (d *decoder) err() error {
	slices.SortStableFunc(d.mistakes, func(a, b mistake) int { return a.line - b.line })
	var all []error
	for _, m := range slices.Compact(d.mistakes) {
		all = append(all, m)
	}
	return errors.Join(all...)
}

// value is a node and the place where it was found. After a mistake its
// methods return the zero value, and reading goes on.
type value struct {
	*decoder
	node  *yaml.Node
	key   string
	path  string
	line  int
	depth int
}

func (v value) fail(format string, args ...any) {
	v.mistakes = append(v.mistakes, mistake{v.file, v.line, v.path, fmt.Sprintf(format, args...)})
}

// child follows an alias. It returns false for a value that must not be read.
func (v value) child(node *yaml.Node, key, path string, line int) (value, bool) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	c := value{v.decoder, node, key, path, line, v.depth + 1}
	if v.values > maxValues {
		return c, false
	}
	if v.values++; v.values > maxValues || c.depth > maxDepth {
		v.values = maxValues + 1
		c.path = ""
		c.fail("nested too deeply or too large once aliases are expanded; does an alias refer to itself?")
		return c, false
	}
	return c, c.check()
}

// check refuses foreign tags, which the parser would pass on as plain text.
func (v value) check() bool {
	switch v.node.Tag {
	case "!!map", "!!seq", "!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!merge":
		return true
	}
	v.fail("the tag %s is not supported, and nothing is evaluated; write the value itself", v.node.Tag)
	return false
}

func (v value) isNull() bool { return v.node.Tag == "!!null" }

func (v value) mismatch(want string) {
	found := v.node.Value
	switch v.node.Tag {
	case "!!map":
		found = "a mapping"
	case "!!seq":
		found = "a list"
	case "!!null":
		found = "nothing"
	case "!!str":
		found = fmt.Sprintf("the text %.60q", found)
	}
	v.fail("expected %s, found %s", want, found)
}

// entries returns a mapping's values in file order, with merge keys expanded.
func (v value) entries() []value {
	if v.node.Kind != yaml.MappingNode {
		if !v.isNull() {
			v.mismatch("a mapping (key: value)")
		}
		return nil
	}
	// Keys written here win over merged ones, wherever the merge key stands.
	written := map[string]*yaml.Node{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		if written[pair[0].Value] == nil {
			written[pair[0].Value] = pair[0]
		}
	}
	var all []value
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := pair[0]
		entry, ok := v.child(pair[1], key.Value, join(v.path, key.Value), key.Line)
		switch first := written[key.Value]; {
		case !ok:
		case key.Kind != yaml.ScalarNode:
			entry.fail("a key must be plain text")
		case key.Tag == "!!merge":
			entry.path = v.path
			for _, merged := range entry.merged() {
				if written[merged.key] == nil {
					written[merged.key] = key
					all = append(all, merged)
				}
			}
		case first != key:
			entry.fail("duplicate key, first given on line %d; keep one", first.Line)
		default:
			all = append(all, entry)
		}
	}
	return all
}

// merged returns the entries that a merge key brings in, the strongest first.
func (v value) merged() []value {
	if v.node.Kind != yaml.SequenceNode {
		return v.entries()
	}
	var all []value
	for _, source := range v.items() {
		source.path = v.path
		all = append(all, source.entries()...)
	}
	return all
}

func (v value) items() []value {
	if v.node.Kind != yaml.SequenceNode {
		v.mismatch("a list, such as [a, b]")
		return nil
	}
	var all []value
	for i, node := range v.node.Content {
		if item, ok := v.child(node, "", fmt.Sprintf("%s[%d]", v.path, i), node.Line); ok {
			all = append(all, item)
		}
	}
	return all
}

// keys says how to read each key of a mapping.
type keys map[string]func(value)

// fields reads a mapping with known keys, and returns the line of each. A null
// counts as left out.
func (v value) fields(known keys) map[string]int {
	lines := map[string]int{}
	for _, entry := range v.entries() {
		read := known[entry.key]
		if read == nil {
			entry.fail("unknown key; %s", suggest(entry.key, slices.Sorted(maps.Keys(known))))
			continue
		}
		lines[entry.key] = entry.line
		if !entry.isNull() {
			read(entry)
		}
	}
	return lines
}

// text takes a number or a boolean as it was written, so 1.10 stays 1.10. A
// lone ~ is null to YAML, but in a path or an argument the user means the sign.
func (v value) text() string {
	if !v.isText() {
		v.mismatch("text")
		return ""
	}
	return v.node.Value
}

func (v value) isText() bool {
	return v.node.Kind == yaml.ScalarNode && (!v.isNull() || v.node.Value == "~")
}

// word is text that is not blank.
func (v value) word() string {
	text := v.text()
	if v.isText() && strings.TrimSpace(text) == "" {
		v.fail("must not be blank")
		return ""
	}
	return text
}

func (v value) boolean() (b bool) {
	if v.node.Decode(&b) != nil {
		v.mismatch("true or false")
	}
	return b
}

func number[T int | int64](target *T, least, most T) func(value) {
	return func(v value) {
		var n float64
		if v.node.Decode(&n) != nil || n != math.Trunc(n) || n < float64(least) || n > float64(most) {
			v.mismatch(fmt.Sprintf("a whole number from %d to %d", least, most))
			return
		}
		*target = T(n)
	}
}

func list(target *[]string, read func(value) string) func(value) {
	return func(v value) {
		*target = []string{}
		for _, item := range v.items() {
			*target = append(*target, read(item))
		}
	}
}

// json returns a free-form value in the types that JSON can hold.
func (v value) json() any {
	switch v.node.Tag {
	case "!!null":
		return nil
	case "!!map":
		return v.jsonObject()
	case "!!seq":
		all := []any{}
		for _, item := range v.items() {
			all = append(all, item.json())
		}
		return all
	case "!!bool":
		return v.boolean()
	case "!!int", "!!float":
		var whole int64
		if v.node.Tag == "!!int" && v.node.Decode(&whole) == nil {
			return whole
		}
		var n float64
		if v.node.Decode(&n) != nil || math.IsInf(n, 0) || math.IsNaN(n) {
			v.mismatch("a finite number")
		}
		return n
	}
	return v.text()
}

func (v value) jsonObject() map[string]any {
	object := map[string]any{}
	for _, entry := range v.entries() {
		object[entry.key] = entry.json()
	}
	return object
}
