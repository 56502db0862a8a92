package lockdown

import (
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// abi is one way of making system calls. A 64-bit kernel also takes those of its
// 32-bit ancestor, under other numbers.
type abi struct{ arch, socket, ioctl, socketcall uint32 }

var abis = []abi{
	{arch: unix.AUDIT_ARCH_X86_64, socket: 41, ioctl: 16},
	{arch: unix.AUDIT_ARCH_AARCH64, socket: 198, ioctl: 29},
	{arch: unix.AUDIT_ARCH_I386, socket: 359, ioctl: 54, socketcall: 102},
	{arch: unix.AUDIT_ARCH_ARM, socket: 281, ioctl: 54},
}

const (
	// Offsets in struct seccomp_data. An argument's low half comes first, and the
	// kernel reads no more of these two.
	atNumber, atArch, atFirst, atSecond = 0, 4, 16, 24

	ioURingSetup = 425
	x32Calls     = 0x40000000
	// socketcallSocket hides its family behind a pointer, so it is refused whole.
	socketcallSocket = 1

	allowed = unix.SECCOMP_RET_ALLOW
	denied  = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	absent  = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
)

type program = []bpf.Instruction

func (r Rules) filter() program {
	all := program{load(atArch)}
	for _, a := range abis {
		calls := program{load(atNumber), bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: x32Calls, SkipFalse: 1}, bpf.RetConstant{Val: absent}}
		if r.Vsock {
			calls = append(calls, when(a.socket, deny(atFirst, unix.AF_VSOCK))...)
			// io_uring can make a socket with no system call. Its users fall back when it is absent.
			calls = append(calls, when(ioURingSetup, program{bpf.RetConstant{Val: absent}})...)
			if a.socketcall != 0 {
				calls = append(calls, when(a.socketcall, deny(atFirst, socketcallSocket))...)
			}
		}
		if r.TerminalInput {
			calls = append(calls, when(a.ioctl, deny(atSecond, unix.TIOCSTI, unix.TIOCLINUX))...)
		}
		all = append(all, when(a.arch, append(calls, bpf.RetConstant{Val: allowed}))...)
	}
	return append(all, bpf.RetConstant{Val: absent})
}

func load(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }

// when runs body, which must return, if what was last loaded is value.
func when(value uint32, body program) program {
	return append(program{bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipFalse: uint8(len(body))}}, body...)
}

func deny(argument uint32, values ...uint32) program {
	body := program{load(argument)}
	for _, value := range values {
		body = append(body, when(value, program{bpf.RetConstant{Val: denied}})...)
	}
	return append(body, bpf.RetConstant{Val: allowed})
}

func (r Rules) applyFilter() error {
	raw, err := bpf.Assemble(r.filter())
	if err != nil {
		return err
	}
	// A RawInstruction is laid out as a SockFilter is.
	filter := unix.SockFprog{Len: uint16(len(raw)), Filter: (*unix.SockFilter)(unsafe.Pointer(&raw[0]))}
	// Without that flag, older kernels slow every filtered process to mitigate speculation.
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&filter)))
	return failure(errno)
}
