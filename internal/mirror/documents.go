package mirror

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/toolkeeper-dev/toolkeeper/internal/textfile"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// maxOpenDocuments bounds the documents kept open between calls.
const maxOpenDocuments = 64

// Document is one version of an open file. It never changes.
type Document struct {
	*Text
	Path string
	URI  uri.URI
	// Version is 0 if the file was only peeked at.
	Version int32
	// Sent is when this version was sent, and PushesBefore the client's PushCount then.
	Sent         time.Time
	PushesBefore int
}

// Identifier names the document in a request.
func (d *Document) Identifier() protocol.TextDocumentIdentifier {
	return protocol.TextDocumentIdentifier{URI: d.URI}
}

// entry is what we know of an open document.
type entry struct {
	*Document
	lastUsed int
	visitors int
	// outdated is set when another file has changed since this one was opened.
	outdated bool
}

// Read returns a file's text on disk.
func (m *Mirror) Read(ctx context.Context, path string) (*Text, error) {
	raw, err := m.options.Env.ReadFile(ctx, path, m.options.MaxDocumentBytes)
	if err != nil {
		return nil, err
	}
	file, err := textfile.Decode(m.name(path), raw)
	if err != nil {
		return nil, err
	}
	if line := m.rules.strayCR(file.Text); line > 0 {
		return nil, messages.FSNotText.Errorf("line %d of %s ends in a lone CR, which its language server misreads; save the file with LF or CRLF line ends", line, m.name(path))
	}
	return newText(file, m.Dialect()), nil
}

// load makes the server's copy of a file equal to the disk. A file that cannot
// be read as text is closed, which leaves the server to read it itself.
func (m *Mirror) load(ctx context.Context, path string) (*entry, error) {
	text, err := m.Read(ctx, path)
	if err != nil {
		m.close(path)
		return nil, err
	}
	return m.show(path, text), nil
}

// show opens a document with this text, or changes it to this text.
func (m *Mirror) show(path string, text *Text) *entry {
	e := m.documents[path]
	switch {
	case e == nil:
		e = &entry{}
		m.documents[path] = e
		m.sendOpen(e, path, text)
	case e.File != text.File:
		m.epoch++
		m.noteChange(path)
		if m.rules.Reopens {
			m.sendClose(e)
			m.sendOpen(e, path, text)
		} else {
			m.sendChange(e, text)
		}
	}
	m.clock++
	e.lastUsed = m.clock
	return e
}

// Nudge opens a file, and shows the server a text added to it and taken away again. It reports
// false if the file cannot be read.
func (m *Mirror) Nudge(ctx context.Context, path, addition string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	e, err := m.load(ctx, path)
	if err != nil {
		return false
	}
	text, longer := e.Text, e.File
	longer.Text += addition
	m.sendChange(e, newText(longer, m.Dialect()))
	m.sendChange(e, text)
	return true
}

// nextVersion never repeats a number, even for a document that was closed, so
// that a late push cannot be taken for a newer text's.
func (m *Mirror) nextVersion(path string, text *Text) *Document {
	m.version++
	return &Document{Text: text, Path: path, URI: uri.File(path), Version: m.version, Sent: time.Now(), PushesBefore: m.options.Client.PushCount()}
}

func (m *Mirror) sendOpen(e *entry, path string, text *Text) {
	e.Document, e.outdated = m.nextVersion(path, text), false
	language := cmp.Or(m.options.Languages[strings.ToLower(filepath.Ext(path))], m.options.FallbackLanguage)
	m.options.Client.Notify(protocol.MethodTextDocumentDidOpen, &protocol.DidOpenTextDocumentParams{
		TextDocument: protocol.TextDocumentItem{URI: e.URI, LanguageID: protocol.LanguageKind(language), Version: e.Version, Text: text.Text},
	})
	m.sendSave(e)
}

// didChangeParams is the protocol's, with clangd's extension.
type didChangeParams struct {
	TextDocument    protocol.VersionedTextDocumentIdentifier `json:"textDocument"`
	ContentChanges  [1]contentChange                         `json:"contentChanges"`
	WantDiagnostics bool                                     `json:"wantDiagnostics,omitzero"`
	ForceRebuild    bool                                     `json:"forceRebuild,omitzero"`
}

func (m *Mirror) sendChange(e *entry, text *Text) {
	change := contentChange{Text: text.Text}
	if m.options.Client.TakesRanges() {
		if hasOddBreaks(e.Text.Text) || hasOddBreaks(text.Text) {
			m.sendClose(e)
			m.sendOpen(e, e.Path, text)
			return
		}
		change = changedLines(e.Text, text.Text)
	}
	sameText := e.Text.Text == text.Text // only the byte order mark differs
	e.Document = m.nextVersion(e.Path, text)
	m.options.Client.Notify(protocol.MethodTextDocumentDidChange, &didChangeParams{
		TextDocument:    protocol.VersionedTextDocumentIdentifier{TextDocumentIdentifier: e.Identifier(), Version: e.Version},
		ContentChanges:  [1]contentChange{change},
		WantDiagnostics: m.rules.WantDiagnostics,
		ForceRebuild:    m.rules.WantDiagnostics && sameText,
	})
	m.sendSave(e)
}

func (m *Mirror) sendSave(e *entry) {
	save, withText := m.rules.Saves == SaveWithText, true
	if m.rules.Saves == SaveIfAsked {
		save, withText = m.options.Client.WantsSaves()
	}
	if !save {
		return
	}
	params := &protocol.DidSaveTextDocumentParams{TextDocument: e.Identifier()}
	if withText {
		params.Text = &e.Text.Text
	}
	m.options.Client.Notify(protocol.MethodTextDocumentDidSave, params)
}

func (m *Mirror) sendClose(e *entry) {
	m.options.Client.Notify(protocol.MethodTextDocumentDidClose, &protocol.DidCloseTextDocumentParams{TextDocument: e.Identifier()})
}

func (m *Mirror) close(path string) {
	if e := m.documents[path]; e != nil {
		delete(m.documents, path)
		m.sendClose(e)
	}
}

// byAge returns the open documents, least recently used first.
func (m *Mirror) byAge() []*entry {
	return slices.SortedFunc(maps.Values(m.documents), func(a, b *entry) int { return a.lastUsed - b.lastUsed })
}

// trim closes the least recently used documents that no call is using, down to keep.
func (m *Mirror) trim(keep int) {
	if len(m.documents) <= keep {
		return
	}
	var events []protocol.FileEvent
	for _, e := range m.byAge() {
		if len(m.documents) > keep && e.visitors == 0 {
			m.close(e.Path)
			// What the server cached from the disk may predate the text that we sent.
			events = append(events, protocol.FileEvent{URI: e.URI, Type: protocol.FileChangeTypeChanged})
		}
	}
	m.announce(events...)
}

// Recent returns up to n of the open files, the most recently used last.
func (m *Mirror) Recent(n int) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var recent []string
	for _, e := range m.byAge() {
		recent = append(recent, e.Path)
	}
	return recent[max(0, len(recent)-n):]
}

// IsOpen reports whether the server has a file's text from us.
func (m *Mirror) IsOpen(path string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.documents[path] != nil
}
