package profile

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/watch"
)

// goplsLoads mends what gopls learns from a "go list" that ran while files changed.
// It reads the files itself afterwards, and lists a package again only if a later change
// shows against that reading. So a file that was missing or half saved at the moment
// of the listing, as during a checkout, would stay out of its package for good.
type goplsLoads struct {
	*Server

	mu sync.Mutex
	// loaded is set by the end of the first listing. gopls holds changes back until then.
	loaded bool
	// ending counts the listings that have ended, and whose folders are not in doubted yet.
	ending  int
	doubted map[string]bool
	// sent has the time of each folder's last change that was sent with no listing asked for.
	sent map[string]time.Time
	// stirred are the files that have changed since gopls started.
	stirred map[string]bool
	// mended counts the folders in sent that were listed again. An answer from across one may rest on the bad listing.
	mended atomic.Int64
}

func newGoplsLoads(s *Server) *goplsLoads {
	return &goplsLoads{Server: s, doubted: map[string]bool{}, sent: map[string]time.Time{}, stirred: map[string]bool{}}
}

var listingEnd = regexp.MustCompile(`go/packages\.Load #.*\\tduration=([\d.a-zµ]+)`)

// observe takes a log message. gopls's own tests rely on the one that ends a listing.
func (l *goplsLoads) observe(message []byte) {
	end := listingEnd.FindSubmatch(message)
	if end == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// Changes that were sent while it ran may have reached gopls only after it.
	took, _ := time.ParseDuration(string(end[1])) // 0 if it cannot be read
	for folder, at := range l.sent {
		if time.Since(at) < took {
			l.relist(folder)
			l.mended.Add(1)
		}
	}
	clear(l.sent)
	l.loaded = true
	l.ending++
	go func() {
		changes := l.Mirror.Undelivered(context.Background())
		l.mu.Lock()
		defer l.mu.Unlock()
		l.ending--
		for _, change := range changes {
			if l.Mirror.IsSource(change.Path) {
				l.doubted[filepath.Dir(change.Path)] = true
			}
		}
	}()
}

// changed has gopls list again the packages whose changes may have met a listing.
func (l *goplsLoads) changed(changes []mirror.Change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	again := map[string]bool{}
	for _, change := range changes {
		if folder := filepath.Dir(change.Path); l.Mirror.IsSource(change.Path) {
			if l.stirred[change.Path] = true; change.Op == watch.Deleted {
				delete(l.stirred, change.Path)
			}
			// gopls may have read a file that a listing lacked before it hears of it.
			lacked := change.Op == watch.Created || change.WasAbsent
			again[folder] = again[folder] || lacked || !l.loaded || l.ending > 0 || l.doubted[folder]
		}
	}
	for folder, doubted := range again {
		if delete(l.doubted, folder); doubted {
			l.relist(folder)
		} else {
			l.sent[folder] = time.Now()
		}
	}
}

// mend is for a file that gopls found in no listing. It then lists nothing for that file's
// sake until it sees the file's imports or directives change, as its own pattern takes this comment to.
func (l *goplsLoads) mend(refusal *lspclient.Refusal) bool {
	_, named, _ := strings.Cut(refusal.Message, "no package metadata for file ")
	document, err := uri.Parse(named)
	if err != nil || !document.IsFile() {
		return false
	}
	path := paths.Canonical(document.FsPath())
	l.mu.Lock()
	stirred := l.stirred[path]
	l.mu.Unlock()
	return stirred && l.Mirror.Nudge(context.Background(), path, "\n//go:embedded\n")
}

// relist shows gopls a new file for a moment. The go command ignores one of this name.
func (l *goplsLoads) relist(folder string) {
	passing := uri.File(filepath.Join(folder, "_toolkeeper.go"))
	l.Notify(protocol.MethodTextDocumentDidOpen, &protocol.DidOpenTextDocumentParams{
		TextDocument: protocol.TextDocumentItem{URI: passing, LanguageID: "go", Version: 1, Text: "package p\n"},
	})
	l.Notify(protocol.MethodTextDocumentDidClose, &protocol.DidCloseTextDocumentParams{TextDocument: protocol.TextDocumentIdentifier{URI: passing}})
}
