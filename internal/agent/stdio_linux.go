package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// chunkBytes is the most that one Output carries, and all that a slow reader makes us hold.
const chunkBytes = 256 << 10

var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// stdio is our end of a command's pipes or terminal. What is nil is not connected.
type stdio struct {
	in, out, err, terminal *os.File
	// far are the command's descriptors. Those of ours are polled, and these must block.
	far   []int
	pumps sync.WaitGroup
}

func openStdio(request *messages.ShellRunRequest) (s *stdio, err error) {
	s = &stdio{}
	if size := request.GetTerminal(); size != nil {
		err = s.openTerminal(size)
	} else {
		err = s.openPipes(request.GetStream(), len(request.GetStdin()) > 0)
	}
	if err != nil {
		s.closeTheirs()
		s.closeOurs()
	}
	return s, err
}

func (s *stdio) openPipes(stream, input bool) error {
	for i, ours := range []**os.File{&s.in, &s.out, &s.err} {
		if i == 0 && !stream && !input {
			null, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
			if s.far = append(s.far, null); err != nil {
				return err
			}
			continue
		}
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			return err
		}
		if stream && i == 1 {
			_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, chunkBytes) // only for speed
		}
		*ours, s.far = polled(ends[max(1-i, 0)]), append(s.far, ends[min(i, 1)])
	}
	return nil
}

func (s *stdio) openTerminal(size *messages.TerminalSize) error {
	master, slave, err := pty.Open()
	if err != nil {
		return err
	}
	defer master.Close()
	defer slave.Close()
	near, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	s.terminal = polled(near)
	s.in, s.out = s.terminal, s.terminal
	far, err := unix.FcntlInt(slave.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	s.far = []int{far}
	s.resize(size)
	return err
}

func polled(fd int) *os.File {
	_ = unix.SetNonblock(fd, true) // it fails only for a bad descriptor
	return os.NewFile(uintptr(fd), "stdio")
}

// control is for system calls on a polled file, whose Fd would make it block.
func control(file *os.File, f func(fd int)) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { f(int(fd)) })
	}
}

func (s *stdio) resize(size *messages.TerminalSize) {
	window := &unix.Winsize{Row: uint16(cmp.Or(size.GetRows(), 24)), Col: uint16(cmp.Or(size.GetColumns(), 80))}
	control(s.terminal, func(fd int) { _ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, window) })
}

func (s *stdio) theirs() []uintptr {
	last := len(s.far) - 1
	return []uintptr{uintptr(s.far[0]), uintptr(s.far[min(1, last)]), uintptr(s.far[last])}
}

func (s *stdio) closeTheirs() {
	for _, fd := range s.far {
		unix.Close(fd)
	}
}

func (s *stdio) closeOurs() {
	for _, file := range []*os.File{s.in, s.out, s.err} {
		file.Close()
	}
}

// finish is called when the command has exited, and returns when what it wrote has been passed on.
func (s *stdio) finish() {
	for _, file := range []*os.File{s.out, s.err} {
		_ = file.SetReadDeadline(time.Unix(1, 0)) // it may be nil, or closed by now
	}
	s.pumps.Wait()
	if s.terminal == nil {
		s.in.Close()
	}
}

// pump passes on a file's data until its end, or until finish. After that it
// discards, so that a process left in the background is not killed for writing.
func (s *stdio) pump(file *os.File, sink func([]byte)) {
	if file == nil {
		return
	}
	s.pumps.Add(1)
	go func() {
		defer file.Close()
		ended := pass(file, sink)
		s.pumps.Done()
		if !ended && file.SetReadDeadline(time.Time{}) == nil {
			_, _ = io.Copy(io.Discard, file)
		}
	}()
}

// maxBuffered is the largest pipe that an ordinary user can make.
const maxBuffered = 1 << 20

func pass(file *os.File, sink func([]byte)) (ended bool) {
	chunk := chunks.Get().(*[chunkBytes]byte)
	defer chunks.Put(chunk)
	for {
		n, err := file.Read(chunk[:])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		} else if err != nil { // a terminal ends with EIO
			return true
		}
		sink(chunk[:n])
	}
	for left := maxBuffered; left > 0; {
		var n int
		var err error
		control(file, func(fd int) { n, err = unix.Read(fd, chunk[:]) })
		if n <= 0 {
			return !errors.Is(err, unix.EAGAIN)
		}
		sink(chunk[:n])
		left -= n
	}
	return false
}

// collect keeps the output for the result.
func (cmd *command) collect(stdin []byte) {
	cmd.stdio.pump(cmd.stdio.out, cmd.stdout.add)
	cmd.stdio.pump(cmd.stdio.err, cmd.stderr.add)
	if in := cmd.stdio.in; in != nil {
		go func() {
			_, _ = in.Write(stdin) // a command need not read it
			in.Close()
		}()
	}
}

// stream connects the command to its caller, and abandons it if that caller fails.
func (cmd *command) stream(ctx context.Context, abandon func()) {
	send := func(output *messages.Output) {
		if _, err := callback.Call[*messages.Done](ctx, output); err != nil {
			abandon()
		}
	}
	cmd.stdio.pump(cmd.stdio.out, func(chunk []byte) {
		cmd.stdout.add(chunk)
		send(&messages.Output{Stdout: chunk})
	})
	cmd.stdio.pump(cmd.stdio.err, func(chunk []byte) {
		cmd.stderr.add(chunk)
		send(&messages.Output{Stderr: chunk})
	})
	go func() {
		for {
			input, err := callback.Call[*messages.Input](ctx, &messages.InputRequest{Pid: int32(cmd.pid)})
			if err != nil {
				cmd.take(&messages.Input{End: cmd.stdio.terminal == nil})
				return
			}
			cmd.take(input)
		}
	}()
}

// endOfText is how a terminal's input ends.
const endOfText = "\x04"

func (cmd *command) take(input *messages.Input) {
	s := cmd.stdio
	if input.GetResize() != nil && s.terminal != nil {
		s.resize(input.GetResize())
	}
	if len(input.GetData()) > 0 {
		_, _ = s.in.Write(input.GetData()) // a command need not read it
	}
	if input.GetEnd() && s.terminal != nil {
		_, _ = s.in.WriteString(endOfText)
	} else if input.GetEnd() {
		s.in.Close()
	}
	if signal := unix.SignalNum(input.GetSignal()); signal != 0 && !closed(cmd.exited) {
		group := cmd.pid
		control(s.terminal, func(fd int) {
			if foreground, err := unix.IoctlGetUint32(fd, unix.TIOCGPGRP); err == nil && foreground > 1 {
				group = int(foreground)
			}
		})
		_ = syscall.Kill(-group, signal) // it may just have exited
	}
}
