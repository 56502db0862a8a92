package messages

// Codes for MCP App servers and their Views.
const (
	AppServerFailed   Code = "APP_SERVER_FAILED"
	AppServerError    Code = "APP_SERVER_ERROR"
	AppToolError      Code = "APP_TOOL_ERROR"
	AppTimeout        Code = "APP_TIMEOUT"
	AppNoTool         Code = "APP_NO_TOOL"
	AppTooLarge       Code = "APP_TOO_LARGE"
	AppBadView        Code = "APP_BAD_VIEW"
	AppViewExpired    Code = "APP_VIEW_EXPIRED"
	AppApprovalNeeded Code = "APP_APPROVAL_NEEDED"
	AppDenied         Code = "APP_DENIED"
)
