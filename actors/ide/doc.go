// Package ide tells sessions what the user has open and selected, and lets them
// use the user's IDE. It speaks the Claude Code IDE protocol: an IDE writes
// PORT.lock into a known folder, and serves MCP over a WebSocket on that port.
//
// The [Service] knows an editor for each live lock. A bridge, which is a child of
// the supervisor, holds one editor's connection for all sessions. A session's
// [Handler] chooses the editor, and shows only what belongs to its workspace.
//
// Every request lists the lock folders anew, so no answer waits for an event.
// They are also watched, to tell of tools that come and go.
package ide
