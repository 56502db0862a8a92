package profile

import (
	"strings"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
)

// explainRemoteSchemas turns the failure to load a remote schema into a note,
// since the file is not at fault: the JSON and YAML servers are set to ask us for
// such a schema, and we refuse.
func explainRemoteSchemas(diagnostics []lspclient.Diagnostic) []lspclient.Diagnostic {
	for i, d := range diagnostics {
		if rest, failed := strings.CutPrefix(string(d.Message), "Unable to load schema from 'http"); failed {
			address, _, _ := strings.Cut(rest, "'")
			diagnostics[i].Severity = lspclient.Number(protocol.DiagnosticSeverityInformation)
			diagnostics[i].Message = lspclient.Text("not checked against http" + address + ", since schemas are not downloaded")
		}
	}
	return diagnostics
}
