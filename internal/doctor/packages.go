package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/internal/runonce"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// packages are those that mend a check. Every manager below has them by these names.
var packages = map[string]string{"sandbox.bwrap": "bubblewrap", "tools.rg": "ripgrep", "tools.git": "git"}

var installers = map[string]string{
	"apt-get": "apt-get update && apt-get install -y",
	"dnf":     "dnf install -y",
	"pacman":  "pacman -S --needed --noconfirm",
	"zypper":  "zypper --non-interactive install",
	"apk":     "apk add",
}

func installLine(manager string, names []string) (string, error) {
	known := slices.Collect(maps.Values(packages))
	if installers[manager] == "" || slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known, name) }) {
		return "", fmt.Errorf("we know no way to install %q there", names)
	}
	return installers[manager] + " " + strings.Join(names, " "), nil
}

func (s *Site) packageManager() string {
	for _, manager := range []string{"apt-get", "dnf", "pacman", "zypper", "apk"} {
		if s.program(manager) != "" {
			return manager
		}
	}
	return ""
}

// installable adds the remedy for a check whose package is missing.
func (s *Site) installable(f finding, id string) finding {
	line, err := installLine(s.packageManager(), []string{packages[id]})
	if err != nil {
		return f.advise("install %s with the system's package manager", "请用系统的包管理器安装 %s", packages[id])
	}
	return f.advise("install it, or run the doctor with --install:", "请安装，或运行诊断时加上 --install：").
		paste(asRoot(s.visit.GetDistro(), `sh -c "`+line+`"`)).mendedBy(messages.DoctorRepair_DOCTOR_REPAIR_PACKAGES)
}

// install has no terminal on which sudo could ask for a password.
func (s *Site) install(ctx context.Context, names []string) error {
	line, err := installLine(s.packageManager(), names)
	if err != nil {
		return err
	}
	argv := []string{"/usr/bin/sudo", "-n", "/bin/sh", "-c", line}
	if os.Geteuid() == 0 {
		argv = argv[2:]
	}
	return failureOf(runonce.Output(ctx, proc.Spec{Path: argv[0], Args: argv[1:], Env: s.Env.Variables()}))
}

// failureOf puts a program's last words to its error.
func failureOf(out runonce.Printed, err error) error {
	if lines := strings.Split(strings.TrimSpace(out.Stderr), "\n"); err != nil && lines[0] != "" {
		return errors.Join(err, errors.New(lines[len(lines)-1]))
	}
	return err
}

func (s *Site) ripgrep(context.Context) finding {
	if path := s.program("rg"); path != "" {
		return ok("%s", "%s", path)
	}
	return s.installable(warn("it is missing, so searches are slower", "未安装，搜索会变慢"), "tools.rg")
}

func (s *Site) git(context.Context) finding {
	if path := s.program("git"); path != "" {
		return ok("%s", "%s", path)
	}
	return s.installable(warn("it is missing, so changes cannot be shown or committed", "未安装，无法查看或提交更改"), "tools.git")
}
