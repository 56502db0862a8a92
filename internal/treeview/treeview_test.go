package treeview

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

var (
	now      = time.Unix(1e9, 0)
	children = []*messages.ChildStatus{
		{
			Kind: "lsp", Name: "gopls", Detail: "/a", State: messages.ChildState_CHILD_STATE_FAILED, Restarts: 5,
			LastFailure: "exit status 2\nsee its log", NextAttempt: timestamppb.New(now.Add(time.Minute)), StderrTail: "panic\n",
		},
		{
			Kind: "lsp", Name: "gopls", Detail: "/b c", State: messages.ChildState_CHILD_STATE_WARMING, Pid: 7, Pending: 1,
			Started: timestamppb.New(now.Add(-3 * time.Second)), Progress: &messages.Progress{Message: "Loading", Percent: new(uint32(40))},
		},
	}
)

func TestTheTreeShowsStateFailureAndLogs(t *testing.T) {
	want := `1 warming, 1 failed
lsp
├─ gopls /a: failed, restarts 5, next attempt in 1m0s
│    last failure: exit status 2
│    see its log
│    remedy: see why with "toolkeeper logs gopls", mend that, then "toolkeeper restart gopls"
└─ gopls /b c: warming, Loading, 40%, pid 7, up 3s, calls 1
gopls /a:
panic
`
	if diff := cmp.Diff(want, Summary(children)+"\n"+Draw(children, now)+Logs(children[:1])); diff != "" {
		t.Error(diff)
	}
}

func TestChildrenAreSelectedByNameLabelOrProcess(t *testing.T) {
	for wanted, count := range map[string]int{"gopls": 2, "gopls /b c": 1, "7": 1, "0": 0, "go": 0} {
		if got, err := Select(children, wanted); len(got) != count || (err != nil) != (count == 0) {
			t.Errorf("%q: got %d, %v", wanted, len(got), err)
		}
	}
}
