package messages

// Codes for scopes.
const (
	ScopeUnreachable   Code = "SCOPE_UNREACHABLE"
	SandboxUnavailable Code = "SANDBOX_UNAVAILABLE"
	SandboxInvalidRoot Code = "SANDBOX_INVALID_ROOT"

	FSAborted       Code = "FS_ABORTED"
	FSNotObserved   Code = "FS_NOT_OBSERVED"
	FSStaleVersion  Code = "FS_STALE_VERSION"
	FSEditNotFound  Code = "FS_EDIT_NOT_FOUND"
	FSAmbiguousEdit Code = "FS_AMBIGUOUS_EDIT"
	FSSameTarget    Code = "FS_SAME_TARGET"
	FSOutsideDistro Code = "FS_OUTSIDE_DISTRO"
)
