package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// attach runs a command on our own streams. Its bytes pass as they are, even to a terminal.
func (a *app) attach(ctx context.Context, session session, request *messages.ShellRunRequest) (*messages.ShellRunResult, error) {
	starting, done := a.stderr.showProgress(ctx, "starting the scope")
	_, err := session.Do(starting, &messages.ScopeInfoRequest{})
	if done(); err != nil {
		return nil, err
	}
	signals, inputs := make(chan os.Signal, 1), make(chan *messages.Input)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	go func() {
		forwardSignal(ctx, signals, inputs)
		cancel()
	}()
	if stdin := int(os.Stdin.Fd()); request.GetTerminal() != nil && term.IsTerminal(stdin) {
		cooked, err := term.MakeRaw(stdin)
		if err != nil {
			return nil, err
		}
		defer term.Restore(stdin, cooked) //nolint:errcheck // there is nothing more to try
		go followResizes(ctx, inputs)
	}
	go feed(ctx, a.stdin, inputs)
	return messages.Expect[*messages.ShellRunResult](session.Do(toolkeeper.WithCallback(ctx, func(ctx context.Context, request proto.Message) (proto.Message, error) {
		if output, isOutput := request.(*messages.Output); isOutput {
			return &messages.Done{}, errors.Join(a.stdout.write(output.GetStdout()), a.stderr.write(output.GetStderr()))
		}
		select {
		case input := <-inputs:
			return input, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}), request))
}

// signalPatience is for a command whose unread input holds a signal up.
const signalPatience = 2 * time.Second

// forwardSignal passes the first one on. It returns at the second, or if that cannot be done.
func forwardSignal(ctx context.Context, signals <-chan os.Signal, inputs chan<- *messages.Input) {
	select {
	case first := <-signals:
		limited, cancel := context.WithTimeout(ctx, signalPatience)
		defer cancel()
		if !offer(limited, inputs, &messages.Input{Signal: map[bool]string{true: "SIGINT", false: "SIGTERM"}[first == os.Interrupt]}) {
			return
		}
	case <-ctx.Done():
	}
	select {
	case <-signals:
	case <-ctx.Done():
	}
}

// feed may outlast the command, since a read of stdin cannot be cancelled.
func feed(ctx context.Context, stdin io.Reader, inputs chan<- *messages.Input) {
	for buffer := make([]byte, 256<<10); ; {
		n, err := stdin.Read(buffer)
		if !offer(ctx, inputs, &messages.Input{Data: bytes.Clone(buffer[:n]), End: err != nil}) || err != nil {
			return
		}
	}
}

func offer(ctx context.Context, inputs chan<- *messages.Input, input *messages.Input) bool {
	select {
	case inputs <- input:
		return true
	case <-ctx.Done():
		return false
	}
}

// terminalSize is zero, which stands for the usual, if there is no terminal.
func terminalSize() *messages.TerminalSize {
	columns, rows, _ := term.GetSize(int(os.Stdout.Fd()))
	return &messages.TerminalSize{Rows: uint32(max(rows, 0)), Columns: uint32(max(columns, 0))}
}

func followResizes(ctx context.Context, inputs chan<- *messages.Input) {
	size := &messages.TerminalSize{}
	for range resizes(ctx) {
		if now := terminalSize(); !proto.Equal(now, size) {
			size = now
			offer(ctx, inputs, &messages.Input{Resize: now})
		}
	}
}
