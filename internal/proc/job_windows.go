package proc

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// killedExitCode marks a process that we ended. No program exits with it by chance.
const killedExitCode = 0x20746b09

var (
	ntResumeProcess      = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")
	getProcessMemoryInfo = windows.NewLazySystemDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")
)

// job is a job object. The system ends its processes when its one handle
// closes, however the owner died.
type job struct {
	mu     sync.Mutex
	handle windows.Handle // zero once closed
}

func newJob() (*job, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("create a job: %w", err)
	}
	if err := killOnClose(handle); err != nil {
		windows.CloseHandle(handle)
		return nil, fmt.Errorf("limit a job: %w", err)
	}
	return &job{handle: handle}, nil
}

func (j *job) adoptAndResume(pid int) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process)
	if err := windows.AssignProcessToJobObject(j.handle, process); err != nil {
		return err
	}
	// The os package closes the handle that ResumeThread would need.
	if status, _, _ := ntResumeProcess.Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (j *job) kill() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.handle != 0 {
		_ = windows.TerminateJobObject(j.handle, killedExitCode)
	}
}

// close ends the job's processes and waits until they have let go of their files.
func (j *job) close() {
	j.mu.Lock()
	handle := j.handle
	j.handle = 0
	j.mu.Unlock()
	defer windows.CloseHandle(handle)

	// The first list is for those that leave the job before they are quite gone.
	members := openMembers(handle)
	err := windows.TerminateJobObject(handle, killedExitCode)
	for _, process := range append(members, openMembers(handle)...) {
		if err == nil {
			_, _ = windows.WaitForSingleObject(process, windows.INFINITE)
		}
		windows.CloseHandle(process)
	}
}

func (j *job) usage() (Usage, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		user, kernel int64 // in 100 ns
		_            [2]int64
		_            [4]uint32
	}
	if j.handle == 0 || query(j.handle, windows.JobObjectBasicAccountingInformation, &accounting) != nil {
		return Usage{}, false
	}
	sum := Usage{CPU: time.Duration(accounting.user+accounting.kernel) * 100}
	for _, process := range openMembers(j.handle) {
		var memory struct { // PROCESS_MEMORY_COUNTERS
			_             [2]uint32
			_, workingSet uintptr
			_             [6]uintptr
		}
		if ok, _, _ := getProcessMemoryInfo.Call(uintptr(process), uintptr(unsafe.Pointer(&memory)), unsafe.Sizeof(memory)); ok != 0 {
			sum.RSS += int64(memory.workingSet)
		}
		windows.CloseHandle(process)
	}
	return sum, true
}

// openMembers returns handles, which the caller closes, to a job's processes.
func openMembers(job windows.Handle) []windows.Handle {
	var list struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST
		_, listed uint32
		pids      [4096]uintptr
	}
	if err := query(job, windows.JobObjectBasicProcessIdList, &list); err != nil && !errors.Is(err, windows.ERROR_MORE_DATA) {
		return nil
	}
	var members []windows.Handle
	for _, pid := range list.pids[:list.listed] {
		if process, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid)); err == nil {
			members = append(members, process)
		}
	}
	return members
}

// The wrappers below take an address as an integer, so what it points to is
// pinned: it must not sit on a stack that can move.

func killOnClose(job windows.Handle) error {
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	var pinner runtime.Pinner
	pinner.Pin(limits)
	defer pinner.Unpin()
	_, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits)))
	return err
}

func query[T any](job windows.Handle, class int32, info *T) error {
	var pinner runtime.Pinner
	pinner.Pin(info)
	defer pinner.Unpin()
	return windows.QueryInformationJobObject(job, class, uintptr(unsafe.Pointer(info)), uint32(unsafe.Sizeof(*info)), nil)
}
