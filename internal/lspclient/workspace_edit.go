package lspclient

import (
	"maps"
	"slices"

	"go.lsp.dev/protocol"
)

// TextEdit is [protocol.TextEdit]. Unlike a diagnostic's, its range is decoded
// strictly enough to be missed: a guess would damage a file.
type TextEdit struct {
	Range   *Range  `json:"range"`
	NewText *string `json:"newText"`
}

// TextEdits converts edits. It reports false if one lacks its range or text, as
// a snippet edit does.
func TextEdits(edits []TextEdit) ([]protocol.TextEdit, bool) {
	converted := make([]protocol.TextEdit, len(edits))
	for i, e := range edits {
		if e.Range == nil || e.NewText == nil {
			return nil, false
		}
		converted[i] = protocol.TextEdit{Range: e.Range.Protocol(), NewText: *e.NewText}
	}
	return converted, true
}

// WorkspaceEdit is [protocol.WorkspaceEdit].
type WorkspaceEdit struct {
	Changes         map[File][]TextEdit `json:"changes"`
	DocumentChanges []Step              `json:"documentChanges"`
}

// Step edits one document's text or, where Kind is set, is a "create",
// "rename" or "delete" of a file.
type Step struct {
	Document struct {
		File File `json:"uri"`
	} `json:"textDocument"`
	Edits []TextEdit `json:"edits"`

	Kind    string `json:"kind"`
	File    File   `json:"uri"`
	From    File   `json:"oldUri"`
	To      File   `json:"newUri"`
	Options struct {
		Overwrite         bool `json:"overwrite"`
		IgnoreIfExists    bool `json:"ignoreIfExists"`
		Recursive         bool `json:"recursive"`
		IgnoreIfNotExists bool `json:"ignoreIfNotExists"`
	} `json:"options"`
}

// EditOf returns the step that makes these edits to a file.
func EditOf(path string, edits []TextEdit) Step {
	step := Step{Edits: edits}
	step.Document.File = File(path)
	return step
}

// Steps returns the edit in order, from whichever of its two forms is in use.
func (e WorkspaceEdit) Steps() []Step {
	if len(e.DocumentChanges) > 0 {
		return e.DocumentChanges
	}
	var steps []Step
	for _, file := range slices.Sorted(maps.Keys(e.Changes)) {
		steps = append(steps, EditOf(string(file), e.Changes[file]))
	}
	return steps
}

// EditedFiles returns the files whose text the edit changes, sorted.
func (e WorkspaceEdit) EditedFiles() []string {
	var files []string
	for _, step := range e.Steps() {
		if len(step.Edits) > 0 {
			files = append(files, string(step.Document.File))
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}
