package config

import (
	"maps"

	"go.yaml.in/yaml/v3"
)

// RowFile stands for the harness's patch files in mistakes. The harness does not
// say which of them a row came from, nor from which line.
const RowFile = "cordis.patch.yml"

// ParseLSPRow reads the evaluated config of the harness's lsp row, as JSON. It
// has the keys of the lsp section, and trustedWorkspaces.
func ParseLSPRow(data []byte) (*Config, error) {
	config := Default()
	err := readRow("lsp", data, func(v value) {
		known := lspKeys(&config.LSP)
		maps.Copy(known, trustKeys(config))
		v.fields(known)
	})
	if err != nil {
		return nil, err
	}
	return config, nil
}

// RowKeys returns the keys that are set in a row's config, which is JSON.
func RowKeys(id string, data []byte) (set []string, err error) {
	err = readRow(id, data, func(v value) {
		for _, entry := range v.entries() {
			set = append(set, entry.key)
		}
	})
	return set, err
}

func readRow(id string, data []byte, read func(value)) error {
	if len(data) > maxFileBytes {
		return mistake{file: RowFile, key: id, problem: "larger than 1 MiB; keep only settings in it"}
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return mistake{file: RowFile, key: id, problem: "cannot be read: " + err.Error()}
	}
	d := &decoder{file: RowFile, folderless: true}
	for _, node := range document.Content {
		forgetLines(node)
		read(value{decoder: d, node: node, path: id})
	}
	return d.err()
}

func forgetLines(node *yaml.Node) {
	node.Line = 0
	for _, child := range node.Content {
		forgetLines(child)
	}
}
