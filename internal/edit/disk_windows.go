package edit

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// syncFileFlag has the write access that FlushFileBuffers needs.
const syncFileFlag = os.O_WRONLY

// syncFolder does nothing: package os cannot open a folder for flushing.
func syncFolder(string) error { return nil }

// mayWrite leaves access lists to the rename, which obeys them.
func mayWrite(string) bool { return true }

func hardLinks(path string, _ fs.FileInfo) int {
	file, err := os.Open(path)
	if err != nil {
		return 1
	}
	defer file.Close()
	var info windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info) != nil {
		return 1
	}
	return int(info.NumberOfLinks)
}

// adoptOwner does nothing: a new file inherits its folder's access list.
func adoptOwner(*os.File, fs.FileInfo) {}
