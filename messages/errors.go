// Package messages holds the protobuf types that calls, results and events are
// made of, and the error codes. The *.pb.go files are generated from proto/.
package messages

import (
	"errors"
	"fmt"
)

// Code names a kind of failure. Codes are stable; the text after them is not.
type Code string

// Codes that any call can end with.
const (
	InvalidArgument Code = "INVALID_ARGUMENT"
	Overloaded      Code = "OVERLOADED"
	OutcomeUnknown  Code = "OUTCOME_UNKNOWN"
	ChildFailed     Code = "CHILD_FAILED"
	Closed          Code = "CLOSED"
	Internal        Code = "INTERNAL"
)

// Codes for files.
const (
	FSNotFound       Code = "FS_NOT_FOUND"
	FSNotRegularFile Code = "FS_NOT_REGULAR_FILE"
	FSNotDirectory   Code = "FS_NOT_DIRECTORY"
	FSNotText        Code = "FS_NOT_TEXT"
	FSTooLarge       Code = "FS_TOO_LARGE"
	FSSandboxDenied  Code = "FS_SANDBOX_DENIED"
	FSIOError        Code = "FS_IO_ERROR"
)

// Codes for language servers.
const (
	LSPNoServer         Code = "LSP_NO_SERVER"
	LSPCommandNotFound  Code = "LSP_COMMAND_NOT_FOUND"
	LSPServerFailed     Code = "LSP_SERVER_FAILED"
	LSPServerError      Code = "LSP_SERVER_ERROR"
	LSPTimeout          Code = "LSP_TIMEOUT"
	LSPRequestCancelled Code = "LSP_REQUEST_CANCELLED"
	LSPUnsupported      Code = "LSP_UNSUPPORTED"
	LSPAmbiguousSymbol  Code = "LSP_AMBIGUOUS_SYMBOL"
	LSPWriteConflict    Code = "LSP_WRITE_CONFLICT"
)

// Errorf returns an *Error with this code. The text should name the cause,
// then the remedy.
func (c Code) Errorf(format string, args ...any) error {
	return &Error{Code: string(c), Message: fmt.Sprintf(format, args...)}
}

// Error returns the text that a model or a person sees: the code comes first.
func (e *Error) Error() string { return e.GetCode() + ": " + e.GetMessage() }

// AsError returns the *Error in err's chain. An error without one is a fault
// of ours, and gets the code INTERNAL.
func AsError(err error) *Error {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded
	}
	return &Error{Code: string(Internal), Message: err.Error()}
}

// CodeOf returns the code in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	coded, _ := errors.AsType[*Error](err)
	return Code(coded.GetCode())
}
