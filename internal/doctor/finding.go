package doctor

import (
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// The statuses of a check. Only a failure blocks.
const (
	StatusFail    = "fail"
	StatusWarn    = "warn"
	StatusUnknown = "unknown"
	StatusOK      = "ok"
	StatusInfo    = "info"
	StatusSkipped = "skipped"
)

// Statuses lists them from the most pressing.
var Statuses = []string{StatusFail, StatusWarn, StatusUnknown, StatusOK, StatusInfo, StatusSkipped}

// finding is a check's outcome.
type finding struct {
	status         string
	detail, remedy text
	command        string
	repair         messages.DoctorRepair
	// parts, if there are any, stand in its place: one for each server, say.
	parts []finding
	// name tells a part from the others.
	name string
}

func found(status string) func(en, zh string, args ...any) finding {
	return func(en, zh string, args ...any) finding { return finding{status: status, detail: say(en, zh, args...)} }
}

var ok, warn, fail, info, skip, unknown = found(StatusOK), found(StatusWarn), found(StatusFail), found(StatusInfo), found(StatusSkipped), found(StatusUnknown)

// failIf fails where the configuration needs the thing, and else warns.
func failIf(needed bool) func(en, zh string, args ...any) finding {
	if needed {
		return fail
	}
	return warn
}

func (f finding) advise(en, zh string, args ...any) finding {
	f.remedy = say(en, zh, args...)
	return f
}

func (f finding) paste(command string) finding {
	f.command = strings.ToValidUTF8(command, "\uFFFD")
	return f
}

func (f finding) mendedBy(repair messages.DoctorRepair) finding {
	f.repair = repair
	return f
}

func (f finding) named(name string) finding {
	f.name = name
	return f
}

// each is the parts, or otherwise if there are none.
func each(parts []finding, otherwise finding) finding {
	otherwise.parts = parts
	return otherwise
}

// cause is an error's text without its code.
func cause(err error) string { return messages.AsError(err).GetMessage() }
