package lockdown

import (
	"encoding/binary"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// verdict evaluates the filter. The machine of package bpf loads words big-endian.
func verdict(t *testing.T, rules Rules, arch, number, first, second uint32) uint32 {
	machine, err := bpf.NewVM(rules.filter())
	if err != nil {
		t.Fatal(err)
	}
	data := make([]byte, 64)
	for offset, word := range map[int]uint32{atNumber: number, atArch: arch, atFirst: first, atSecond: second, atFirst + 4: 1, atSecond + 4: 1} {
		binary.BigEndian.PutUint32(data[offset:], word)
	}
	got, err := machine.Run(data)
	if err != nil {
		t.Fatal(err)
	}
	return uint32(got)
}

func TestTheFilterClosesVsockAndTerminalInputInEveryABI(t *testing.T) {
	const x64, arm64, x86, arm = unix.AUDIT_ARCH_X86_64, unix.AUDIT_ARCH_AARCH64, unix.AUDIT_ARCH_I386, unix.AUDIT_ARCH_ARM
	for _, c := range []struct {
		name                              string
		arch, number, first, second, want uint32
	}{
		{"vsock", x64, 41, unix.AF_VSOCK, 0, denied},
		{"vsock", arm64, 198, unix.AF_VSOCK, 0, denied},
		{"vsock", x86, 359, unix.AF_VSOCK, 0, denied},
		{"vsock", arm, 281, unix.AF_VSOCK, 0, denied},
		{"socketcall(socket)", x86, 102, 1, 0, denied},
		{"io_uring", x64, 425, 0, 0, absent},
		{"io_uring", arm, 425, 0, 0, absent},
		{"TIOCSTI", x64, 16, 0, unix.TIOCSTI, denied},
		{"TIOCSTI", x86, 54, 0, unix.TIOCSTI, denied},
		{"TIOCLINUX", arm64, 29, 0, unix.TIOCLINUX, denied},
		{"TCP", x64, 41, unix.AF_INET, 0, allowed},
		{"a unix socket", arm64, 198, unix.AF_UNIX, 0, allowed},
		{"socketcall(connect)", x86, 102, 3, 0, allowed},
		{"a terminal's size", x64, 16, 0, unix.TIOCGWINSZ, allowed},
		{"getuid", x64, 102, 1, 0, allowed},
		{"read from descriptor 40", x64, 0, unix.AF_VSOCK, 0, allowed},
	} {
		if got := verdict(t, Rules{Vsock: true, TerminalInput: true}, c.arch, c.number, c.first, c.second); got != c.want {
			t.Errorf("%s on %#x: got %#x, want %#x", c.name, c.arch, got, c.want)
		}
		if got := verdict(t, Rules{}, c.arch, c.number, c.first, c.second); got != allowed {
			t.Errorf("%s on %#x, when granted: got %#x", c.name, c.arch, got)
		}
	}
	for _, foreign := range [][2]uint32{{x64, x32Calls | 41}, {unix.AUDIT_ARCH_MIPS, 1}} {
		if got := verdict(t, Rules{Vsock: true}, foreign[0], foreign[1], unix.AF_VSOCK, 0); got != absent {
			t.Errorf("call %#x on %#x: got %#x", foreign[1], foreign[0], got)
		}
	}
}
