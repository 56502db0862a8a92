//go:build linux || darwin

package guardian

import (
	"bufio"
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// Name is a guardian's whole command line. It has neither the program's name
// nor the owner's, so that killing those by name leaves it to clear up.
const Name = "tree-guardian"

const (
	lifelineFD = 3 + iota
	reportFD
	stdinFD
	stdoutFD
	stderrFD
)

// Order says what to run. Its fields are those of proc.Spec.
type Order struct {
	Path, Dir             string
	Args, Env, ScratchEnv []string
}

// Started answers an Order. Without a PID, it has one of the two failures.
type Started struct {
	PID            int
	Scratch        string
	Errno          syscall.Errno
	ScratchFailure string
}

func init() {
	if len(os.Args) == 1 && os.Args[0] == Name {
		// Initialisers are locked to the main thread, which lasts as long as the
		// process. The program's parent-death signal relies on that.
		run()
		// os.Exit would run the hooks of race and coverage builds.
		syscall.Exit(0)
	}
}

func run() {
	for fd := lifelineFD; fd <= stderrFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	exits, stops := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	signal.Notify(stops, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)

	lifeline := bufio.NewReader(os.NewFile(lifelineFD, "lifeline"))
	reports := gob.NewEncoder(os.NewFile(reportFD, "reports"))
	var order Order
	if gob.NewDecoder(lifeline).Decode(&order) != nil {
		return
	}
	started := start(order)
	// If the owner is gone, the lifeline tells.
	_ = reports.Encode(started)

	program := program{pid: started.PID}
	if program.pid != 0 {
		program.attend(requests(lifeline), exits, stops)
		program.killTree()
	}
	RemoveScratch(started.Scratch)
	_ = reports.Encode(program.status)
}

func start(order Order) Started {
	scratch, env, err := MakeScratch(order.Env, order.ScratchEnv)
	if err != nil {
		return Started{ScratchFailure: err.Error()}
	}
	pid, err := syscall.ForkExec(order.Path, append([]string{order.Path}, order.Args...), &syscall.ProcAttr{
		Dir:   order.Dir,
		Env:   env,
		Files: []uintptr{stdinFD, stdoutFD, stderrFD},
		Sys:   prepare(),
	})
	for fd := stdinFD; fd <= stderrFD; fd++ {
		syscall.Close(fd)
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return Started{PID: pid, Scratch: scratch, Errno: errno}
}

// requests yields once for each request to terminate, and closes with the lifeline.
func requests(lifeline *bufio.Reader) <-chan struct{} {
	terminate := make(chan struct{})
	go func() {
		defer close(terminate)
		for {
			if _, err := lifeline.ReadByte(); err != nil {
				return
			}
			terminate <- struct{}{}
		}
	}()
	return terminate
}

// program is the guardian's first child, and the leader of a process group.
type program struct {
	pid    int
	ended  bool
	status syscall.WaitStatus
}

// attend returns when the tree has to end.
func (p *program) attend(terminate <-chan struct{}, exits, stops <-chan os.Signal) {
	for !p.ended {
		select {
		case <-exits:
			for p.reap(-1, syscall.WNOHANG) {
			}
		case <-stops:
			return
		case _, ownerWaits := <-terminate:
			if !ownerWaits {
				return
			}
			members := Members(os.Getpid())
			signalAll(members, syscall.SIGTERM)
			signalAll(members, syscall.SIGCONT)
		}
	}
}

// reap collects one child, and reports whether there was one.
func (p *program) reap(pid, options int) bool {
	var status syscall.WaitStatus
	for {
		reaped, err := syscall.Wait4(pid, &status, options, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if reaped == p.pid && !p.ended {
			p.ended, p.status = true, status
		}
		return reaped > 0
	}
}

// signalAll returns those of pids that took the signal. One that became
// another user does not, and waiting for it would never end.
func signalAll(pids []int, signal syscall.Signal) (reached []int) {
	for _, pid := range pids {
		if syscall.Kill(pid, signal) == nil {
			reached = append(reached, pid)
		}
	}
	return reached
}
