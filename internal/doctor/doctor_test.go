package doctor

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// examineRemote runs the quick checks on a machine whose visits end as answer says.
func examineRemote(t *testing.T, answer func(context.Context) (*messages.DoctorFindings, error)) (*messages.DoctorResult, Store) {
	h := &Host{Config: config.Default(), CacheDir: t.TempDir(), Caller: &messages.Caller{Scope: "box", Workspace: "/work"}}
	h.Visit = func(ctx context.Context, _ *messages.Caller, _ *messages.DoctorVisit) (*messages.DoctorFindings, error) {
		return answer(ctx)
	}
	report, err := h.Run(t.Context(), &messages.DoctorRequest{Quick: true, Source: "panel"})
	if err != nil {
		t.Fatal(err)
	}
	return report, Store{h.CacheDir}
}

func statusOf(report *messages.DoctorResult, id string) string {
	if i := slices.IndexFunc(report.GetChecks(), func(c *messages.DoctorCheck) bool { return c.GetId() == id }); i >= 0 {
		return report.GetChecks()[i].GetStatus()
	}
	return ""
}

func TestAMachineThatHangsIsTriedTwiceAndIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		visits := 0
		report, _ := examineRemote(t, func(ctx context.Context) (*messages.DoctorFindings, error) {
			visits++
			<-ctx.Done()
			return nil, ctx.Err()
		})
		if visits != 2 || statusOf(report, idReachable) != StatusUnknown || statusOf(report, "sandbox.bwrap") != StatusSkipped ||
			report.GetDistroVerdicts()["box"] != StatusUnknown || !strings.HasSuffix(report.GetHeadline(), "not examined: box") {
			t.Errorf("after %d visits: %v", visits, report)
		}
	})
}

func TestAWrongClockAndAnotherVersionAreWarnedOf(t *testing.T) {
	report, _ := examineRemote(t, func(context.Context) (*messages.DoctorFindings, error) {
		return &messages.DoctorFindings{Time: timestamppb.New(time.Now().Add(-time.Hour)), Version: "v0.0.1"}, nil
	})
	if statusOf(report, "distro.clock") != StatusWarn || statusOf(report, "peers.versions") != StatusWarn || report.GetVerdict() != Ready {
		t.Error(report)
	}
}

func TestAStoredResultIsShownInEitherLanguageAndOthersAreIgnored(t *testing.T) {
	_, store := examineRemote(t, func(context.Context) (*messages.DoctorFindings, error) {
		return nil, messages.ScopeUnreachable.Errorf("no route")
	})
	if err := store.save(&messages.DoctorRecord{Version: recordVersion + 1, Scope: "later", Report: &messages.DoctorResult{}}); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(store.path("torn"), []byte("\xff\xff"), 0o600); err != nil {
		t.Fatal(err)
	}
	records := store.Records()
	for locale, want := range map[string]string{"en": "blocked by distro.reachable", "zh-CN": "受阻于 distro.reachable"} {
		if got := Localize(records["box"].GetReport(), locale).GetHeadline(); !strings.HasPrefix(got, want) || len(records) != 1 {
			t.Errorf("of %d records, box has %q", len(records), got)
		}
	}
	if err := store.Forget(""); err != nil || len(store.Records()) > 0 {
		t.Errorf("after %v, there are %v", err, store.Records())
	}
}

func TestADiskIsJudgedByShareAndSize(t *testing.T) {
	for space, want := range map[[2]uint64]string{
		{gib / 2, 100 * gib}: StatusFail, {40 * gib, 2000 * gib}: StatusWarn, {4 * gib, 50 * gib}: StatusWarn,
		{80 * gib, 1000 * gib}: StatusOK, {gib / 2, gib}: StatusOK, {0, 0}: StatusOK,
	} {
		if got := judgeDisk("/", space[0], space[1], "du"); got.status != want {
			t.Errorf("%s: %s, want %s", got.detail.en, got.status, want)
		}
	}
}

func TestWslconfigIsReadAsNotepadSavesIt(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for content, want := range map[string]string{
		"\uFEFF[wsl2]\r\nnetworkingMode = Mirrored\r\nlocalhostForwarding=false\r\n": "mode is mirrored",
		"[wsl2]\nlocalhostForwarding=false":                                          "keeps a distro's ports",
		"[wsl2]\nswapfile=C:\\swap.vhdx":                                             "line 2",
	} {
		if err := os.WriteFile(filepath.Join(home, ".wslconfig"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := new(exam).wslconfig(t.Context()).detail.en; !strings.Contains(got, want) {
			t.Errorf("%q gave %q", content, got)
		}
	}
}

func TestGitIsToldOfOneRepositoryInItsOwnSpelling(t *testing.T) {
	for workspace, want := range map[string]string{
		`\\wsl$\Ubuntu\home\me\app\`: "%(prefix)///wsl$/Ubuntu/home/me/app",
		"/home/me/app":               "%(prefix)///wsl.localhost/Ubuntu/home/me/app",
	} {
		if got := (&place{workspace: workspace, distro: wsl.Distro{Name: "Ubuntu"}}).safeDirectory(); got != want {
			t.Errorf("for %s: %s", workspace, got)
		}
	}
}
