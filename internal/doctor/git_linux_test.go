package doctor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// This is the real git, made to take a repository for another user's, as it takes a distro's on Windows.
func TestGitTrustsARepositoryOnlyWithConsent(t *testing.T) {
	git, err := exec.LookPath("git")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	home := t.TempDir()
	// Here there is no share, so one repository stands for it wherever it is named.
	wrapper := fmt.Sprintf("#!/bin/sh\nif [ $1 = -C ]; then shift 2; set -- -C \"$HOME/app\" \"$@\"; fi\n"+
		"if [ \"$5\" = '%%(prefix)///wsl$/Ubuntu/app' ]; then set -- $1 $2 $3 $4 \"$HOME/app\"; fi\nexec %s \"$@\"\n", git)
	for name, value := range map[string]string{"HOME": home, "XDG_CONFIG_HOME": home, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "0", "GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"} {
		t.Setenv(name, value)
	}
	if out, err := exec.Command("/bin/sh", "-c", `git init -q "$HOME/app" && printf %s "$0" >"$HOME/git" && chmod +x "$HOME/git"`, wrapper).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Setenv("PATH", home)

	p := &place{exam: &exam{}, workspace: `\\wsl$\Ubuntu\app`, findings: &messages.DoctorFindings{}}
	for _, step := range []struct {
		consent bool
		after   string
	}{{false, StatusWarn}, {true, StatusOK}} {
		ailing := check[*place]{}.report(p.gitSafe(t.Context()))
		ctx := callback.With(t.Context(), func(context.Context, proto.Message) (proto.Message, error) {
			return &messages.DoctorConsent{Given: step.consent}, nil
		})
		err := p.repair(ctx, ailing[0].GetRepair(), ailing)
		if got := p.gitSafe(ctx); got.status != step.after || (err == nil) != step.consent {
			t.Fatalf("with consent %v, %v became %q: %v", step.consent, ailing, got.detail.en, err)
		}
	}
}
