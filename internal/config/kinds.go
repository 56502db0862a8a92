package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

type schema = jsonschema.Schema

// kind is a type of value: how it is read, and how a JSON Schema says the same.
type kind[T any] struct {
	read   func(value) T
	schema func() *schema
}

// key reads a value into its place. Its schema is only built when it is asked for.
type key struct {
	read   func(value)
	schema func() *schema
	// takesTilde is set where a lone ~, which is null to YAML, means the home folder.
	takesTilde bool
}

// keys are those of one mapping.
type keys map[string]key

// into returns the key whose default is what target holds now.
func (k kind[T]) into(target *T) key {
	return key{read: func(v value) { *target = k.read(v) }, schema: func() *schema {
		s := k.schema()
		if held := reflect.ValueOf(target).Elem(); !held.IsZero() || held.Kind() == reflect.Bool || held.CanInt() {
			s.Default, _ = json.Marshal(*target) // it is plain data
		}
		return s
	}}
}

// then returns the key that hands its value to use.
func (k kind[T]) then(use func(value, T)) key {
	return key{read: func(v value) { use(v, k.read(v)) }, schema: k.schema}
}

// judged is a key for a value that is checked, and changes nothing.
func (k kind[T]) judged() key { return k.then(func(value, T) {}) }

// with adds to a key's schema what its kind does not say.
func (k key) with(add func(*schema)) key {
	inner := k.schema
	k.schema = func() *schema {
		s := inner()
		add(s)
		return s
	}
	return k
}

func (k key) about(description string) key {
	return k.with(func(s *schema) { s.Description = description })
}

func (k key) orHome() key {
	k.takesTilde = true
	return k
}

// rowKey is one that only the harness's rows have, and so no schema.
func rowKey(read func(value)) key { return key{read: read} }

// section is the key of a nested mapping.
func section(known keys) key {
	return key{read: func(v value) { v.fields(known) }, schema: known.schema}
}

// schema lets the mapping and each of its values be null, which counts as left out.
func (known keys) schema() *schema {
	s := &schema{Types: []string{"object", "null"}, Properties: map[string]*schema{}, AdditionalProperties: &schema{Not: &schema{}}}
	for name, k := range known {
		s.Properties[name] = orNull(k.schema())
	}
	return s
}

func orNull(s *schema) *schema {
	if s.Enum != nil {
		s.Enum = append(s.Enum, nil)
	}
	if s.Types != nil && !slices.Contains(s.Types, "null") {
		s.Types = append(s.Types, "null")
	}
	return s
}

// fields reads a mapping with known keys, and returns the line of each. A null
// counts as left out.
func (v value) fields(known keys) map[string]int {
	lines := map[string]int{}
	for _, entry := range v.entries() {
		k, isKnown := known[entry.key]
		if !isKnown {
			if strings.Contains(entry.key, "\u00a0") {
				entry.fail(noBreakSpace)
			} else if !v.hasEnoughMistakes() {
				entry.fail("unknown key; %s", suggest(entry.key, slices.Sorted(maps.Keys(known))))
			}
			continue
		}
		lines[entry.key] = entry.line
		if !entry.isNull() || k.takesTilde && entry.isText() {
			k.read(entry)
		}
	}
	return lines
}

func merge(all ...keys) keys {
	merged := keys{}
	for _, some := range all {
		maps.Copy(merged, some)
	}
	return merged
}

func typed(types ...string) func() *schema {
	return func() *schema { return &schema{Types: slices.Clone(types)} }
}

func boolean() kind[bool] { return kind[bool]{value.boolean, typed("boolean")} }

func flag(target *bool) key { return boolean().into(target) }

func number[T int | int64](target *T, least, most T) key {
	return kind[T]{
		read: func(v value) T {
			n, err := strconv.ParseFloat(v.node.Value, 64) // the parser would take 0100 for octal
			if err != nil || v.node.Tag != "!!int" {
				err = v.node.Decode(&n)
			}
			if v.node.Kind != yaml.ScalarNode || err != nil || n != math.Trunc(n) || n < float64(least) || n > float64(most) {
				v.mismatch(fmt.Sprintf("a whole number from %d to %d", least, most))
				return *target
			}
			return T(n)
		},
		schema: func() *schema {
			return &schema{Types: []string{"integer"}, Minimum: new(float64(least)), Maximum: new(float64(most))}
		},
	}.into(target)
}

// textual is text, or a number or boolean as it was written. The pattern may be "".
func textual(read func(value) string, pattern string) kind[string] {
	return kind[string]{read, func() *schema { return &schema{Types: []string{"string", "number", "boolean"}, Pattern: pattern} }}
}

func anyText() kind[string] { return textual(value.text, "") }

func word() kind[string] { return textual(value.word, `\S`) }

// pathLike is text that no number or boolean can be.
func pathLike(read func(value) string, pattern string) kind[string] {
	return kind[string]{read, func() *schema { return &schema{Types: []string{"string"}, Pattern: pattern} }}
}

func choice(choices ...string) kind[string] {
	return kind[string]{
		read: func(v value) string {
			text := strings.ToLower(v.text())
			if yes := false; v.isText() && slices.Contains(choices, "true") && v.node.Decode(&yes) == nil {
				text = strconv.FormatBool(yes)
			}
			switch {
			case !v.isText() || slices.Contains(choices, text):
			case len(choices) <= 2:
				v.mismatch(strings.Join(choices, " or "))
			default:
				v.mismatch("one of " + strings.Join(choices, ", "))
			}
			return text
		},
		schema: func() *schema {
			s := &schema{}
			for _, name := range choices {
				if s.Enum = append(s.Enum, name); name == "true" || name == "false" {
					s.Enum = append(s.Enum, name == "true")
				}
			}
			return s
		},
	}
}

func listOf[T any](item kind[T]) kind[[]T] {
	return kind[[]T]{
		read: func(v value) []T {
			all := []T{}
			for _, one := range v.items() {
				all = append(all, item.read(one))
			}
			return all
		},
		schema: func() *schema { return &schema{Types: []string{"array"}, Items: item.schema()} },
	}
}

// orHome is for the items of a list of folders, where an editor takes a lone ~ for null.
func (k kind[T]) orHome() kind[T] {
	return kind[T]{k.read, func() *schema { return orNull(k.schema()) }}
}

// mapping has names of the user's choice, which match a pattern unless that is "".
func mapping[T any](read func(value) T, names string, entry func() *schema) kind[T] {
	return kind[T]{read, func() *schema {
		s := &schema{Types: []string{"object"}, AdditionalProperties: entry()}
		if names != "" {
			s.PropertyNames = &schema{Pattern: names}
		}
		return s
	}}
}
