package cli

import (
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"

	"go.lsp.dev/uri"

	"github.com/toolkeeper-dev/toolkeeper/internal/version"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	sarifRoot   = "WORKSPACE"
)

type object = map[string]any

// sarif writes a SARIF 2.1.0 log. Files that are not confirmed become
// notifications, since a file without results would pass for clean.
func sarif(result *messages.DiagnosticsResult, workspace string, complete bool) ([]byte, error) {
	root, err := filepath.Abs(workspace)
	if err != nil {
		return nil, err
	}
	rules, results, notifications := []object{}, []object{}, []object{}
	known := map[string]bool{}
	for _, file := range result.GetFiles() {
		if file.GetStatus() != messages.StatusConfirmed {
			notifications = append(notifications, sarifNotification(file))
		}
		for _, d := range file.GetDiagnostics() {
			rule := ruleID(file, d)
			if !known[rule] {
				known[rule] = true
				rules = append(rules, object{"id": rule})
			}
			results = append(results, object{
				"ruleId":    rule,
				"level":     sarifLevel(d),
				"message":   sarifMessage(d.GetMessage()),
				"locations": sarifLocations(file.GetPath(), d.GetRange()),
			})
		}
	}
	return json.Marshal(object{
		"$schema": sarifSchema,
		"version": "2.1.0",
		"runs": []object{{
			"tool":               object{"driver": object{"name": "toolkeeper", "version": version.String(), "rules": rules}},
			"originalUriBaseIds": object{sarifRoot: object{"uri": strings.TrimSuffix(string(uri.File(root)), "/") + "/"}},
			"columnKind":         "utf16CodeUnits",
			"invocations":        []object{{"executionSuccessful": complete, "toolExecutionNotifications": notifications}},
			"results":            results,
		}},
	})
}

// ruleID is SOURCE/CODE, since two checkers may use one code.
func ruleID(file *messages.FileDiagnostics, d *messages.Diagnostic) string {
	source := d.GetSource()
	if source == "" {
		source = strings.Join(file.GetServers(), "+")
	}
	return strings.Trim(source+"/"+d.GetCode(), "/")
}

// sarifMessage doubles braces, as the format requires: single ones mark placeholders.
func sarifMessage(text string) object {
	return object{"text": strings.ReplaceAll(strings.ReplaceAll(text, "{", "{{"), "}", "}}")}
}

func sarifLevel(d *messages.Diagnostic) string {
	switch d.GetSeverity() {
	case messages.SeverityWarning:
		return "warning"
	case messages.SeverityInformation, messages.SeverityHint:
		return "note"
	}
	return "error"
}

func sarifNotification(file *messages.FileDiagnostics) object {
	return object{
		"level":     "warning",
		"message":   sarifMessage(strings.ReplaceAll(file.GetStatus(), "_", " ") + ": " + file.GetReason()),
		"locations": sarifLocations(file.GetPath(), nil),
	}
}

func sarifLocations(path string, r *messages.Range) []object {
	artifact := object{"uri": (&url.URL{Path: path}).String(), "uriBaseId": sarifRoot}
	if filepath.IsAbs(path) {
		artifact = object{"uri": string(uri.File(path))}
	}
	physical := object{"artifactLocation": artifact}
	if r != nil {
		physical["region"] = object{
			"startLine": r.GetStart().GetLine(), "startColumn": r.GetStart().GetCharacter(),
			"endLine": r.GetEnd().GetLine(), "endColumn": r.GetEnd().GetCharacter(),
		}
	}
	return []object{{"physicalLocation": physical}}
}
