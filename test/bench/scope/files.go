//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// serveReads is the least program that reads files for another: a path on each
// line in, and a length and the bytes out. As JSON, the bytes are in base64.
func serveReads() error {
	for paths := bufio.NewScanner(os.Stdin); paths.Scan(); {
		content, err := os.ReadFile(paths.Text())
		if err == nil && *reader == "json" {
			err = json.NewEncoder(os.Stdout).Encode(struct{ Data []byte }{content})
		} else if err == nil {
			_, err = os.Stdout.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), content...))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) reads(size int) error {
	content := bytes.Repeat([]byte("a line of some source file, sixty-four bytes with its line feed\n"), size/64)
	path := filepath.Join(b.dir, "file")
	self, err := os.Executable()
	if err := errors.Join(err, os.WriteFile(path, content, 0o644)); err != nil {
		return err
	}
	right := func(got []byte, err error) error {
		if err == nil && !bytes.Equal(got, content) {
			return fmt.Errorf("got %d bytes", len(got))
		}
		return err
	}
	rawIn, rawOut, stopRaw, rawErr := b.serve(self, "-reader=raw")
	jsonIn, jsonOut, stopJSON, jsonErr := b.serve(self, "-reader=json")
	if err := errors.Join(rawErr, jsonErr); err != nil {
		return err
	}
	defer stopRaw()
	defer stopJSON()
	decoder := json.NewDecoder(jsonOut)
	return compare(fmt.Sprintf("Reading %d KiB", size>>10), *rounds*min(10, 1<<20/size), 20,
		side{"a minimal program over a pipe", func() error {
			fmt.Fprintln(rawIn, path)
			var length uint32
			err := binary.Read(rawOut, binary.BigEndian, &length)
			got := make([]byte, length)
			_, readErr := io.ReadFull(rawOut, got)
			return right(got, errors.Join(err, readErr))
		}},
		side{"toolkeeper, Go API", func() error {
			result, err := do[*messages.FsReadResult](b, &messages.FsReadRequest{Path: path, Raw: true})
			return right(result.GetData(), err)
		}},
		side{"base64 in JSON", func() error {
			fmt.Fprintln(jsonIn, path)
			var reply struct{ Data []byte }
			err := decoder.Decode(&reply)
			return right(reply.Data, err)
		}},
		b.overMCP("fs_read", rig.Args{"path": "file"}, "1\ta line"),
	)
}

// searches use Go's own source, some 10,000 files.
func (b *bench) searches() error {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	source := filepath.Join(strings.TrimSpace(string(root)), "src")
	const pattern, found = `func \w+Pidfd\w*\(`, "pidfd_linux.go"
	return errors.Join(
		compare("Searching Go's source", 5, 1, b.spawn("rg", found, "rg", "-n", pattern, source), b.overMCP("fs_grep", rig.Args{"pattern": pattern, "path": source}, found)),
		compare("Listing Go's source", 5, 1, b.spawn("rg --files", found, "rg", "--files", "-g", "pidfd*", source), b.overMCP("fs_glob", rig.Args{"pattern": "pidfd*", "path": source}, found)),
	)
}
