package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/internal/textfile"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	maxPaths     = 10_000
	maxMatches   = 2000
	maxLineBytes = 1000
	// bytesPerSearch of file names fit in one command line, and let a search with enough matches end early.
	bytesPerSearch = 256 << 10
)

// find lists the files below a folder that match a glob. One walk serves both
// ripgrep and its fallback, so that they see the same files.
func (c *cell) find(ctx context.Context, folder, pattern string) ([]string, error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, messages.InvalidArgument.Errorf("%.200q is not a valid glob; close every [ and {", pattern)
	}
	if _, err := c.files.ReadDir(ctx, folder); err != nil {
		return nil, err
	}
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	// Starting at the part with no wildcard also lets it name an ignored folder.
	base, pattern := doublestar.SplitPattern(pattern)
	folder = paths.Resolve(folder, base)
	files, err := c.files.Find(ctx, env.Query{Folder: folder})
	if code := messages.CodeOf(err); code == messages.FSNotFound || code == messages.FSNotDirectory {
		return nil, nil
	}
	return slices.DeleteFunc(files, func(path string) bool { return !doublestar.MatchUnvalidated(pattern, paths.Relative(folder, path)) }), err
}

func (c *cell) glob(ctx context.Context, folder string, request *messages.FsGlobRequest) (*messages.FsGlobResult, error) {
	if request.GetPattern() == "" {
		return nil, messages.InvalidArgument.Errorf("pattern is empty; give one such as **/*.go")
	}
	files, err := c.find(ctx, folder, request.GetPattern())
	result := &messages.FsGlobResult{Omitted: uint32(max(0, len(files)-maxPaths))}
	for _, path := range files[:min(len(files), maxPaths)] {
		result.Paths = append(result.Paths, c.name(path))
	}
	return result, err
}

func (c *cell) grep(ctx context.Context, path string, request *messages.FsGrepRequest) (*messages.FsGrepResult, error) {
	source := request.GetPattern()
	if request.GetIgnoreCase() {
		source = "(?i)" + source
	}
	pattern, err := regexp.Compile(source)
	if err != nil || request.GetPattern() == "" {
		return nil, messages.InvalidArgument.Errorf("the pattern %.200q is empty or no regular expression (%v); put \\ before a sign that is meant as it is", request.GetPattern(), err)
	}
	files := []string{path}
	info, err := c.files.Stat(ctx, path)
	if err == nil && !info.Mode().IsRegular() {
		files, err = c.find(ctx, path, cmp.Or(request.GetGlob(), "*"))
	}
	if err != nil {
		return nil, err
	}
	// Written out again, classes such as \w are plain ranges, which mean the same to ripgrep.
	parsed, _ := syntax.Parse(source, syntax.Perl&^syntax.OneLine)
	source = strings.NewReplacer(`\\`, `\\`, `\b`, `(?-u:\b)`, `\B`, `(?-u:\B)`).Replace(parsed.String())
	result := &messages.FsGrepResult{}
	longest := 0
	for _, path := range files {
		longest = max(longest, len(path))
	}
	for some := range slices.Chunk(files, bytesPerSearch/(longest+1)) {
		some = slices.DeleteFunc(some, func(path string) bool { // opening a pipe would wait for ever
			info, err := os.Stat(path)
			return err != nil || !info.Mode().IsRegular()
		})
		for _, path := range c.candidates(ctx, source, some) {
			if c.search(path, pattern, result); result.GetMore() || ctx.Err() != nil {
				return result, ctx.Err()
			}
		}
	}
	return result, ctx.Err()
}

// candidates has ripgrep, where it is installed, rule out the files with no match.
// The lines always come from search, so the answer is the same without it.
func (c *cell) candidates(ctx context.Context, pattern string, files []string) []string {
	rg, found := proc.LookPath("rg", filepath.SplitList(os.Getenv("PATH")))
	if !found || len(files) < 2 {
		return files
	}
	argv := []string{rg, "--no-config", "--files-with-matches", "--null", "--text", "--crlf", "--encoding=utf-8", "--no-messages", "--regexp", pattern}
	stdio, err := openStdio(&messages.ShellRunRequest{})
	if err != nil {
		return files
	}
	defer stdio.closeOurs()
	search, err := c.children.start(rg, slices.Concat(argv, []string{"--"}, files), &syscall.ProcAttr{Files: stdio.theirs()})
	stdio.closeTheirs()
	if err != nil {
		return files
	}
	defer context.AfterFunc(ctx, stdio.closeOurs)()
	listed, _ := io.ReadAll(stdio.out) // its status tells
	if <-search.exited; !search.status.Exited() || search.status.ExitStatus() > 1 {
		return files
	}
	return slices.Sorted(strings.FieldsFuncSeq(string(listed), func(r rune) bool { return r == 0 }))
}

func (c *cell) search(path string, pattern *regexp.Regexp, result *messages.FsGrepResult) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return // as grep goes on past a file that it cannot read
	}
	defer file.Close()
	reader := bufio.NewReaderSize(file, 8000)
	start, _ := reader.Peek(reader.Size())
	if _, err := textfile.Decode(path, start); err != nil {
		return
	}
	lines := bufio.NewScanner(reader)
	lines.Buffer(nil, int(c.settings.MaxFileBytes))
	for number := int32(1); lines.Scan(); number++ {
		line := lines.Bytes()
		if number == 1 {
			line = bytes.TrimPrefix(line, []byte(textfile.BOM))
		}
		found := pattern.FindIndex(line)
		if found == nil {
			continue
		}
		if result.More = len(result.GetMatches()) == maxMatches; result.GetMore() {
			return
		}
		result.Matches = append(result.Matches, &messages.Match{Path: c.name(path), Line: number, Text: around(line, found[0])})
	}
}

// around cuts a long line, such as minified code, to the part near an offset.
func around(line []byte, offset int) string {
	if len(line) <= maxLineBytes {
		return string(line)
	}
	start := max(0, offset-maxLineBytes/4)
	part := line[start:min(len(line), start+maxLineBytes)]
	return "[from byte " + strconv.Itoa(start+1) + "] " + strings.ToValidUTF8(string(part), "") + "…"
}
