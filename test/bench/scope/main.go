//go:build linux

// Command scope times a scope's commands and reads beside their floors and peers.
// The sides take turns, so that other work on the machine falls on all alike.
//
//	make servers && go run ./test/bench/scope
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

var (
	rounds = flag.Int("rounds", 300, "samples of each side")
	only   = flag.String("only", "", "run only the comparisons whose title has this text")
	reader = flag.String("reader", "", "serve reads on stdio as raw or json; the benchmark starts this itself")
)

func main() {
	flag.Parse()
	run := compareAll
	if *reader != "" {
		run = serveReads
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// side is one way to do a thing. It returns an error for a wrong answer.
type side struct {
	name string
	do   func() error
}

// bench is a workspace with a scope open through two of our interfaces.
type bench struct {
	*rig.Rig
	dir     string
	session *toolkeeper.Session
	client  *rig.Client
}

func compareAll() (err error) {
	b := &bench{}
	if b.Rig, err = rig.Enter(); err != nil {
		return err
	}
	defer b.Close()
	b.dir = filepath.Join(b.Dir, "workspace")
	if err := errors.Join(os.Mkdir(b.dir, 0o755), exec.Command("git", "init", "-q", b.dir).Run(), os.Setenv("SHELL", "/bin/bash")); err != nil {
		return err
	}
	keeper, err := toolkeeper.New(toolkeeper.Options{})
	if err != nil {
		return err
	}
	defer keeper.Close(context.Background())
	if b.session, err = keeper.Session(toolkeeper.SessionOptions{Workspace: b.dir, Scope: "local", Brief: true}); err != nil {
		return err
	}
	if b.client, err = rig.Connect(context.Background(), exec.Command(b.Binary, "mcp", "--scope=local", "--workspace", b.dir), nil); err != nil {
		return err
	}
	defer b.client.Close()
	return errors.Join(b.commands(), b.reads(4<<10), b.reads(1<<20), b.streams(), b.searches())
}

// compare prints each side's median, and its ratio to the first side's.
func compare(title string, rounds, burst int, sides ...side) error {
	if !strings.Contains(title, *only) {
		return nil
	}
	times := make([][]time.Duration, len(sides))
	for range max(rounds/burst, 3) {
		for i, s := range sides {
			// The first of a turn wakes the side's processes, and is not counted.
			for n := range burst + 1 {
				began := time.Now()
				if err := s.do(); err != nil {
					return fmt.Errorf("%s, %s: %w", title, s.name, err)
				}
				if n > 0 {
					times[i] = append(times[i], time.Since(began))
				}
			}
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(times[i]))[len(times[i])/2].Seconds() * 1000 }
	fmt.Fprintf(os.Stdout, "\n%s (n=%d)\n", title, len(times[0]))
	for i, s := range sides {
		fmt.Fprintf(os.Stdout, "  %-36s %9.3f ms %7.2f ×\n", s.name, median(i), median(i)/median(0))
	}
	return nil
}

func do[Result proto.Message](b *bench, request proto.Message) (Result, error) {
	return messages.Expect[Result](b.session.Do(context.Background(), request))
}

func (b *bench) overMCP(tool string, args rig.Args, want string) side {
	return side{"toolkeeper over MCP", func() error {
		reply, err := b.client.Call(context.Background(), tool, args)
		return errors.Join(err, has(reply.Text, want))
	}}
}

func has(text, want string) error {
	if !strings.Contains(text, want) {
		return fmt.Errorf("%q is missing from %.300q", want, text)
	}
	return nil
}

// spawn runs a program to its end, reading both of its streams as we do.
func (b *bench) spawn(name, want string, argv ...string) side {
	return side{name, func() error {
		command := exec.Command(argv[0], argv[1:]...)
		command.Dir = b.dir
		out, err := command.Output()
		return errors.Join(err, has(string(out), want))
	}}
}
