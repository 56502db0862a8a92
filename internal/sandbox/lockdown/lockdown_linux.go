package lockdown

import (
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

func init() {
	if len(os.Args) < 2 || os.Args[1] != Marker {
		return
	}
	// Initialisers are locked to one thread: the one that is restricted, and survives the exec.
	if step, err := run(os.Args[2:]); err != nil {
		_, _ = os.Stderr.WriteString(step + ": " + err.Error() + "\n")
		syscall.Exit(126)
	}
	syscall.Exit(0)
}

func run(args []string) (step string, err error) {
	end := slices.Index(args, "--")
	if end < 0 {
		return "arguments", syscall.EINVAL
	}
	var rules Rules
	for _, word := range args[:end] {
		if on := rules.switches()[word]; on != nil {
			*on = true
		} else {
			rules.OpenSockets = append(rules.OpenSockets, word)
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return "no_new_privs", err
	}
	report, err := rules.applyLandlock()
	if err != nil {
		return "landlock", err
	}
	if err := rules.applyFilter(); err != nil {
		return "seccomp", err
	}
	if _, err := syscall.Write(syscall.Stdout, []byte{byte(report)}); err != nil {
		return "stdout", err
	}
	argv := args[end+1:]
	if len(argv) == 0 {
		return "", nil
	}
	return "exec " + argv[0], syscall.Exec(argv[0], argv, os.Environ())
}
