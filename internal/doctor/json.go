package doctor

import (
	"bytes"
	"encoding/json"
	"runtime"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/toolkeeper-dev/toolkeeper/internal/version"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const bundleVersion = 1

// JSON returns a report on one line, with its names in camel case.
func JSON(report *messages.DoctorResult) ([]byte, error) {
	encoded, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(report)
	var compact bytes.Buffer
	if err == nil {
		err = json.Compact(&compact, encoded)
	}
	return compact.Bytes(), err
}

// Bundle returns a file to attach to a bug report. It holds no file's content and no variable.
func Bundle(report *messages.DoctorResult) ([]byte, error) {
	encoded, err := JSON(report)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	out := json.NewEncoder(&file)
	out.SetEscapeHTML(false)
	out.SetIndent("", "  ")
	err = out.Encode(map[string]any{
		"bundleVersion": bundleVersion,
		"created":       time.Now().UTC().Format(time.RFC3339),
		"versions":      map[string]string{"toolkeeper": version.String(), "go": runtime.Version(), "platform": runtime.GOOS + "/" + runtime.GOARCH},
		"report":        json.RawMessage(encoded),
	})
	return file.Bytes(), err
}
