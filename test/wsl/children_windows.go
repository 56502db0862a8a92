package main

import (
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// children returns the ids of a process's own that run a program.
func children(parent int, program string) (ids []int, err error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(snapshot)
	born, known := startOf(uint32(parent))
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for end := windows.Process32First(snapshot, &entry); known && end == nil; end = windows.Process32Next(snapshot, &entry) {
		if int(entry.ParentProcessID) != parent || !strings.EqualFold(windows.UTF16ToString(entry.ExeFile[:]), program) {
			continue
		}
		// An older process names an earlier owner of the parent's id.
		if started, known := startOf(entry.ProcessID); known && started >= born {
			ids = append(ids, int(entry.ProcessID))
		}
	}
	return ids, nil
}

func startOf(id uint32) (nanoseconds int64, known bool) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, id)
	if err != nil {
		return 0, false
	}
	defer windows.CloseHandle(process)
	var started, unused windows.Filetime
	err = windows.GetProcessTimes(process, &started, &unused, &unused, &unused)
	return started.Nanoseconds(), err == nil
}
