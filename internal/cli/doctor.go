package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/internal/doctor"
	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

type doctorCommand struct {
	Request                                     messages.DoctorRequest
	Sections                                    []string
	JSON, Fix, FixOwned, Install, Yes, ReadOnly bool
	Bundle, WSL                                 string
	Session                                     sessionFlags
}

func (a *app) doctorCommand() *cobra.Command {
	var c doctorCommand
	command := &cobra.Command{
		Use:   "doctor [DISTRO]",
		Short: "Check that sessions can work here, and say what to do if not.",
		Long: "Checks this machine and the workspace's scope, or a WSL distro. A stopped distro is started only if it is named or holds the workspace. " +
			"Exits with 0 if the verdict is ready, 1 if it is blocked, and 2 if the flags are refused.",
		Example: "  toolkeeper doctor --quick\n  toolkeeper doctor Ubuntu --install",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			c.Request.Distro = strings.Join(args, "")
			return c.run(command.Context(), a)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&c.Request.All, "all", false, "check every distro that is running")
	flags.BoolVar(&c.Request.Quick, "quick", false, "run only the sections host, sandbox and session")
	flags.StringArrayVar(&c.Sections, "sections", nil, "run only the sections in `LIST`: "+strings.Join(doctor.Sections, ","))
	flags.BoolVar(&c.JSON, "json", false, "print the report as JSON, in English")
	flags.BoolVar(&c.FixOwned, "fix-owned", false, "mend toolkeeper's own state: stale scopes and the agent cache")
	flags.BoolVar(&c.Fix, "fix", false, "as --fix-owned, and after asking, Windows git's safe.directory")
	flags.BoolVar(&c.Install, "install", false, "as --fix, and after asking, install missing packages")
	flags.BoolVar(&c.Yes, "yes", false, "agree to every question")
	flags.BoolVar(&c.ReadOnly, "read-only", false, "refuse any repair, and store no result")
	flags.StringVar(&c.Bundle, "bundle", "", "also write the report and versions to `FILE`, for a bug report")
	flags.BoolVar(&c.Request.Redact, "redact", false, "hide home folders and the workspace")
	flags.StringVar(&c.Request.Locale, "locale", "", "report in the language `TAG`, en or zh (default: $DSH_WSL_DOCTOR_LOCALE, else the system's)")
	flags.StringVar(&c.Request.Resolve, "resolve", "", "test DNS by looking up `NAME`")
	flags.StringVar(&c.WSL, "wsl", "", "use `PROGRAM` as wsl.exe")
	completeFlag(command, "sections", words(doctor.Sections...))
	completeFlag(command, "bundle", files)
	completeFlag(command, "wsl", files)
	c.Session.addForOwnTree(command)
	return command
}

func (c *doctorCommand) complete() error {
	r := &c.Request
	switch {
	case c.ReadOnly && (c.Fix || c.FixOwned || c.Install):
		return errors.New("--read-only forbids --fix, --fix-owned and --install; give one or the other")
	case c.FixOwned && c.Install:
		return errors.New("--fix-owned forbids --install; give one or the other")
	case c.FixOwned:
		r.Repair = messages.DoctorRepair_DOCTOR_REPAIR_OWNED
	case c.Install:
		r.Repair = messages.DoctorRepair_DOCTOR_REPAIR_PACKAGES
	case c.Fix:
		r.Repair = messages.DoctorRepair_DOCTOR_REPAIR_SETTINGS
	}
	r.Sections, r.Locale = strings.Join(c.Sections, ","), cmp.Or(r.GetLocale(), doctor.UserLocale())
	if c.JSON {
		r.Locale = doctor.English
	}
	if !c.ReadOnly {
		r.Source = "command-line"
	}
	return doctor.Validate(r)
}

func (c *doctorCommand) run(ctx context.Context, a *app) error {
	if err := c.complete(); err != nil {
		return err
	}
	options, sessionOptions, err := a.options(c.Session, true)
	if err != nil {
		return err
	}
	checking, done := a.stderr.showProgress(callback.With(ctx, c.consent(a)), "doctor")
	report, err := toolkeeper.Doctor(checking, toolkeeper.DoctorOptions{Options: options, Session: sessionOptions, WSLPath: c.WSL}, &c.Request)
	done()
	if ctx.Err() != nil {
		return exitInterrupted
	} else if err != nil {
		return err
	}
	if err := cmp.Or(c.print(a.stdout, report), c.writeBundle(report)); err != nil {
		return err
	}
	if report.GetVerdict() != doctor.Ready {
		return exitFailed
	}
	return nil
}

// consent asks on stderr, and takes anything but a yes on stdin for a no.
func (c *doctorCommand) consent(a *app) callback.Func {
	answers := bufio.NewReader(a.stdin)
	return func(ctx context.Context, request proto.Message) (proto.Message, error) {
		question, err := messages.Expect[*messages.DoctorQuestion](request, nil)
		if err != nil || c.Yes {
			fmt.Fprintln(a.stderr, question.GetText())
			return &messages.DoctorConsent{Given: true}, err
		}
		fmt.Fprint(a.stderr, question.GetText(), " [y/N] ")
		line, _ := awaitRead(ctx, func() (string, error) { return answers.ReadString('\n') })
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		fmt.Fprintln(a.stderr)
		return &messages.DoctorConsent{Given: slices.Contains([]string{"y", "yes", "是"}, strings.ToLower(strings.Trim(line, "\uFEFF \t\r\n")))}, nil
	}
}

func (c *doctorCommand) print(out *stream, report *messages.DoctorResult) error {
	if !c.JSON {
		return out.printStyled(tools.DoctorText(report, out.style(c.Session.workspace())))
	}
	encoded, err := doctor.JSON(report)
	if err != nil {
		return err
	}
	return out.printJSON(encoded)
}

func (c *doctorCommand) writeBundle(report *messages.DoctorResult) error {
	if c.Bundle == "" {
		return nil
	}
	bundle, err := doctor.Bundle(report)
	if err == nil {
		err = os.WriteFile(c.Bundle, bundle, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot write the bundle: %w", err)
	}
	return nil
}
