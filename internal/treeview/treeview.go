// Package treeview shows a supervision tree to people as plain text, and finds
// the children that they name. What children wrote is passed on unchanged, so a
// caller that writes to a terminal must escape it.
package treeview

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// Summary counts children by state, as in "2 ready, 1 failed".
func Summary(children []*messages.ChildStatus) string {
	counts := map[messages.ChildState]int{}
	for _, child := range children {
		counts[child.GetState()]++
	}
	var parts []string
	for state := range messages.ChildState(len(messages.ChildState_name)) {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], supervisor.StateLabel(state)))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing is running")
}

// Heading says what a tree is, and sums it up.
func Heading(tree *messages.SiteStatus, now time.Time) string {
	if tree.GetPid() == 0 {
		return "a tree that does not answer"
	}
	return fmt.Sprintf("%s (pid %d, %s), up %s, sessions %d: %s", tree.GetRole(), tree.GetPid(), tree.GetRelease(),
		now.Sub(tree.GetStarted().AsTime()).Round(time.Second), tree.GetSessions(), Summary(tree.GetChildren()))
}

// Draw returns a line for each kind and each child, given in the order of Status.
func Draw(children []*messages.ChildStatus, now time.Time) string {
	var out strings.Builder
	for i, child := range children {
		if i == 0 || children[i-1].GetKind() != child.GetKind() {
			fmt.Fprintln(&out, child.GetKind())
		}
		twig, stem := "├─ ", "│    "
		if i == len(children)-1 || children[i+1].GetKind() != child.GetKind() {
			twig, stem = "└─ ", "     "
		}
		fmt.Fprintf(&out, "%s%s: %s\n", twig, Label(child), strings.Join(Facts(child, now), ", "))
		if failure := child.GetLastFailure(); failure != "" {
			fmt.Fprintf(&out, "%slast failure: %s\n", stem, strings.ReplaceAll(failure, "\n", "\n"+stem))
			if remedy := Remedy(child); remedy != "" {
				fmt.Fprintf(&out, "%sremedy: %s\n", stem, remedy)
			}
		}
	}
	return out.String()
}

// Remedy says what to do about a child that is down, unless its failure has a code, and so says that itself.
func Remedy(child *messages.ChildStatus) string {
	code, _, _ := strings.Cut(child.GetLastFailure(), ": ")
	down := child.GetState() == messages.ChildState_CHILD_STATE_FAILED || child.GetState() == messages.ChildState_CHILD_STATE_BACKOFF
	if !down || strings.Contains(code, "_") && code == strings.ToUpper(code) {
		return ""
	}
	return fmt.Sprintf(`see why with "toolkeeper logs %[1]s", mend that, then "toolkeeper restart %[1]s"`, child.GetName())
}

// Label tells a child from others of its name.
func Label(child *messages.ChildStatus) string {
	return strings.TrimSpace(child.GetName() + " " + child.GetDetail())
}

// Facts returns a child's state, and then what else is known of it.
func Facts(child *messages.ChildStatus, now time.Time) []string {
	facts := []string{supervisor.StateLabel(child.GetState())}
	add := func(known bool, format string, args ...any) {
		if known {
			facts = append(facts, fmt.Sprintf(format, args...))
		}
	}
	progress := child.GetProgress()
	add(progress != nil, "%s", progress.GetMessage())
	add(progress != nil && progress.Percent != nil, "%d%%", progress.GetPercent())
	add(child.GetPid() != 0, "pid %d", child.GetPid())
	add(child.GetStarted() != nil, "up %s", now.Sub(child.GetStarted().AsTime()).Round(time.Second))
	add(child.GetMemoryBytes() > 0, "%d MB", child.GetMemoryBytes()>>20)
	add(child.GetRestarts() > 0, "restarts %d", child.GetRestarts())
	add(child.GetPending() > 0, "calls %d", child.GetPending())
	add(child.GetNextAttempt() != nil, "next attempt in %s", child.GetNextAttempt().AsTime().Sub(now).Round(time.Second))
	return facts
}

// Select returns the children with this name, Label or process id.
func Select(children []*messages.ChildStatus, wanted string) ([]*messages.ChildStatus, error) {
	var selected []*messages.ChildStatus
	var names []string
	for _, child := range children {
		if wanted == child.GetName() || wanted == Label(child) || child.GetPid() != 0 && wanted == strconv.Itoa(int(child.GetPid())) {
			selected = append(selected, child)
		}
		names = append(names, child.GetName())
	}
	if len(selected) == 0 {
		slices.Sort(names)
		return nil, messages.InvalidArgument.Errorf("there is no child %.100q; the tree has %s",
			wanted, cmp.Or(strings.Join(slices.Compact(names), ", "), "none"))
	}
	return selected, nil
}

// Logs returns the end of each child's standard error, under its Label.
func Logs(children []*messages.ChildStatus) string {
	var out strings.Builder
	for _, child := range children {
		fmt.Fprintf(&out, "%s:\n%s\n", Label(child), cmp.Or(strings.TrimSpace(child.GetStderrTail()), "(it has written nothing to standard error)"))
	}
	return out.String()
}
