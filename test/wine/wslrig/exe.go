//go:build linux

package wslrig

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/test/wine/relay"
)

// ownFailure is the status with which wsl.exe reports a failure of its own.
const ownFailure = -1

// Launch is a program that was started in a distro.
type Launch struct {
	Distro, User string
	Argv         []string
	// HostDir is the folder in which wsl.exe ran.
	HostDir string

	process *proc.Process
}

// Done is closed when the program and all that it started have ended.
func (l *Launch) Done() <-chan struct{} { return l.process.Done() }

// run is one run of wsl.exe.
type run struct {
	*WSL
	*relay.Start
	conn *relay.Conn
}

func (w *WSL) serve(conn *relay.Conn) {
	defer conn.Close()
	first, err := conn.Receive()
	if err != nil || first.Start == nil || first.Start.Secret != w.secret {
		return
	}
	// Input is read to its end, since closing a socket with some unread loses what was sent.
	input, feed := io.Pipe()
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		defer feed.Close()
		for {
			frame, err := conn.Receive()
			if err != nil {
				return
			}
			if _, _ = feed.Write(frame.Stdin); frame.EndOfStdin {
				feed.Close()
			}
		}
	}()
	code := run{w, first.Start, conn}.dispatch(input)
	input.Close()
	_ = conn.Send(relay.Frame{Exit: &relay.Exit{Code: code}}) // the stand-in may have been killed
	<-drained
}

func (r run) dispatch(input io.Reader) int {
	r.mu.Lock()
	distros := slices.Clone(r.distros)
	r.mu.Unlock()
	switch line := strings.Join(r.Args, " "); line {
	case "-l -q", "-l -q --running":
		for _, d := range distros {
			if !d.Stopped || line == "-l -q" {
				r.say(d.Name + "\n")
			}
		}
	case "-l -v":
		return r.table(distros)
	case "--version":
		if r.old {
			return r.fail("")
		}
		r.say("WSL 版本: 2.6.1.0\n内核版本: 6.6.87.2-1\n")
	default:
		return r.launch(distros, input)
	}
	return 0
}

func (r run) table(distros []Distro) int {
	if len(distros) == 0 {
		return r.fail("")
	}
	states := map[bool]string{false: "Running", true: "Stopped"}
	if r.old {
		states = map[bool]string{false: "Wird ausgeführt", true: "Beendet"}
	}
	r.say("  NAME                STATE           VERSION\n")
	star := "*"
	for _, d := range distros {
		r.say(fmt.Sprintf("%s %-20s%-16s%d\n", star, d.Name, states[d.Stopped], map[bool]int{true: 1, false: 2}[d.WSL1]))
		star = " "
	}
	return 0
}

// say prints wsl.exe's own text, which goes to stdout even for a failure.
func (r run) say(text string) {
	data := []byte(strings.ReplaceAll(text, "\n", "\r\n"))
	if r.old || r.UTF8 != "1" {
		data, _ = binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(string(data))))
	}
	_ = r.conn.Send(relay.Frame{Stdout: data})
}

func (r run) fail(token string) int {
	r.say("操作失败。\n")
	if token != "" {
		r.say("错误代码: " + token + "\n")
	}
	return ownFailure
}

func (r run) launch(distros []Distro, input io.Reader) int {
	options, args := map[string]string{}, r.Args
	for len(args) > 1 && slices.Contains([]string{"-d", "-u", "--cd"}, args[0]) {
		options[args[0]], args = args[1], args[2:]
	}
	i := slices.IndexFunc(distros, func(d Distro) bool { return strings.EqualFold(d.Name, cmp.Or(options["-d"], d.Name)) })
	switch {
	case i < 0:
		return r.fail("Wsl/Service/WSL_E_DISTRO_NOT_FOUND")
	case distros[i].Token != "":
		return r.fail(distros[i].Token)
	case len(args) < 2:
		return r.fail("Wsl/E_INVALIDARG")
	case args[0] == "--exec" || args[0] == "-e":
		args = args[1:]
	default: // even after --, a shell reads the line
		args = []string{"/bin/sh", "-c", strings.TrimPrefix(strings.Join(args, " "), "-- ")}
	}
	time.Sleep(distros[i].Delay)
	l := &Launch{Distro: distros[i].Name, User: options["-u"], Argv: args, HostDir: r.Dir}
	if err := r.start(l, distros[i], options["--cd"]); err != nil {
		_ = r.conn.Send(relay.Frame{Stderr: fmt.Appendf(nil, "<3>WSL (9 - Relay) ERROR: CreateProcessCommon:640: execvpe(%s) failed: %v\n", args[0], err)})
		return 1
	}
	defer l.process.Close()
	// If wsl.exe is killed, the program learns of it only by the end of its input.
	go func() {
		_, _ = io.Copy(l.process.Stdin(), input)
		l.process.Stdin().Close()
	}()
	_, _ = io.Copy(r.conn.Writer(func(data []byte) relay.Frame { return relay.Frame{Stdout: data} }), l.process.Stdout())
	_, _ = io.Copy(io.Discard, l.process.Stdout())
	<-l.Done()
	_ = r.conn.Send(relay.Frame{Stderr: []byte(l.process.StderrTail())})
	code := 0
	if err := l.process.Err(); err != nil {
		code = 9 // for a signal, wsl.exe gives the raw wait status
		_, _ = fmt.Sscanf(err.Error(), "exit status %d", &code)
	}
	return code
}

func (w *WSL) start(l *Launch, d Distro, dir string) (err error) {
	if dir == "~" {
		dir = w.Home(d.Name)
	} else if _, err := os.Stat(dir); err != nil {
		dir = "/" // a missing folder does not stop the command
	}
	program, found := proc.LookPath(l.Argv[0], filepath.SplitList(w.path(d)))
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(w.distros, func(other Distro) bool { return other.Name == d.Name })
	if !found || i < 0 {
		return errors.New("no such file or directory")
	}
	l.process, err = proc.Start(proc.Spec{Path: program, Args: l.Argv[1:], Dir: dir, Env: []string{
		"HOME=" + w.Home(d.Name), "PATH=" + w.path(d), "SHELL=/bin/sh", "WSL_DISTRO_NAME=" + d.Name, "GOPROXY=off", "GOTOOLCHAIN=local",
	}})
	if err == nil {
		w.distros[i].Stopped = false
		w.launches = append(w.launches, l)
	}
	return err
}

func (w *WSL) path(d Distro) string { return w.Bin(d.Name) + ":" + cmp.Or(d.Path, os.Getenv("PATH")) }
