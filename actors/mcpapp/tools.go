package mcpapp

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	viewScheme = "ui://"
	// Models' APIs take no longer name.
	maxNameLength = 64
	hashedLength  = 51
	// maxProblems bounds what one server can have the model told.
	maxProblems = 10
)

func namePrefix(server string) string { return "mcp__" + server + "__" }

// publicName is a name that every model's API takes, and that no other tool of the server has.
func publicName(server, tool string) string {
	name := namePrefix(server) + tool
	var safe strings.Builder
	for _, r := range name {
		switch {
		case r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z':
			safe.WriteRune(r)
		case r > 0xFFFF: // the rule counts UTF-16 units
			safe.WriteString("__")
		default:
			safe.WriteByte('_')
		}
	}
	if safe.String() == name && len(name) <= maxNameLength {
		return name
	}
	hash := sha256.Sum256([]byte(server + "\x00" + tool))
	return fmt.Sprintf("%.*s_%x", hashedLength, safe.String(), hash[:6])
}

// toolSet is one reading of a server's tools. It is never changed.
type toolSet struct {
	all                  []*messages.AppTool
	byName, byPublicName map[string]*messages.AppTool
	problems             []string
}

// newToolSet leaves out each tool that cannot be used, and says why.
func newToolSet(s settings, entries []json.RawMessage) *toolSet {
	set := &toolSet{byName: map[string]*messages.AppTool{}, byPublicName: map[string]*messages.AppTool{}}
	tools, failures, namesakes := make([]*messages.AppTool, len(entries)), make([]error, len(entries)), map[string]int{}
	for i, entry := range entries {
		tools[i], failures[i] = readTool(s, entry)
		namesakes[tools[i].GetPublicName()]++
	}
	for i, tool := range tools {
		// Neither is kept, since they may disagree on who can call them.
		if failures[i] == nil && namesakes[tool.GetPublicName()] > 1 {
			failures[i] = errors.New("another has the same name")
		}
		if failures[i] != nil {
			set.problems = append(set.problems, leftOut(s.Name, tool.GetName(), failures[i]))
			continue
		}
		set.all = append(set.all, tool)
		set.byName[tool.GetName()], set.byPublicName[tool.GetPublicName()] = tool, tool
	}
	if set.problems = slices.Compact(set.problems); len(set.problems) > maxProblems {
		set.problems = append(set.problems[:maxProblems], fmt.Sprintf("%d more tools of %s are left out", len(set.problems)-maxProblems, s.Name))
	}
	return set
}

func leftOut(server, tool string, why error) string {
	return fmt.Sprintf("the tool %.80q of the App server %s is left out: %v", tool, server, why)
}

func (set *toolSet) hasViews() bool {
	return slices.ContainsFunc(set.all, func(t *messages.AppTool) bool { return t.GetViewUri() != "" })
}

// readTool returns what it could read even with an error.
func readTool(s settings, entry json.RawMessage) (*messages.AppTool, error) {
	var d struct {
		Name, Title, Description string
		InputSchema              json.RawMessage
		Annotations              struct {
			Title                                         string
			ReadOnlyHint, DestructiveHint, IdempotentHint bool
		}
		Meta struct {
			UI struct {
				ResourceURI string
				Visibility  []string
			}
			FlatURI string `json:"ui/resourceUri"`
		} `json:"_meta"`
	}
	entry = json.RawMessage(validText(string(entry)))
	err := json.Unmarshal(entry, &d)
	hints, visibility := d.Annotations, d.Meta.UI.Visibility
	tool := &messages.AppTool{
		Server: s.Name, Name: d.Name, PublicName: publicName(s.Name, d.Name), Local: s.URL == "",
		Title: cmp.Or(d.Title, hints.Title, d.Name), Description: d.Description, InputSchema: d.InputSchema, Definition: entry,
		ForModel: visibility == nil || slices.Contains(visibility, "model"),
		ForViews: visibility == nil || slices.Contains(visibility, "app"),
		ReadOnly: hints.ReadOnlyHint, Destructive: hints.DestructiveHint && !hints.ReadOnlyHint, Idempotent: hints.IdempotentHint,
		ViewUri: cmp.Or(d.Meta.UI.ResourceURI, d.Meta.FlatURI),
	}
	var schema map[string]json.RawMessage
	switch {
	case err != nil:
		return tool, malformed(err)
	case d.Name == "":
		return tool, errors.New("it has no name")
	// A model's API would refuse every request that lists it.
	case json.Unmarshal(d.InputSchema, &schema) != nil || string(schema["type"]) != `"object"`:
		return tool, errors.New(`its inputSchema does not have the type "object"`)
	case !tool.GetForModel() && !tool.GetForViews():
		return tool, errors.New(`its visibility has neither "model" nor "app"`)
	case tool.GetViewUri() != "" && !strings.HasPrefix(tool.GetViewUri(), viewScheme):
		return tool, errors.New("its resourceUri does not start with " + viewScheme)
	}
	return tool, nil
}
