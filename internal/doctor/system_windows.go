package doctor

import "golang.org/x/sys/windows"

func diskSpace(dir string) (free, total uint64, err error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, &total, nil)
	}
	return free, total, err
}

func windowsBuild() int { return int(windows.RtlGetVersion().BuildNumber) }

func systemLocale() string {
	if tags, _ := windows.GetUserPreferredUILanguages(windows.MUI_LANGUAGE_NAME); len(tags) > 0 {
		return tags[0]
	}
	return ""
}
