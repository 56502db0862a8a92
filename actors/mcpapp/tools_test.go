package mcpapp

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestPublicNamesAreSafeAndKeepToolsApart(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	safe := regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	names := rapid.OneOf(rapid.String(), rapid.StringMatching(`a{50,60}[._/]?`))
	rapid.Check(t, func(t *rapid.T) {
		server, a, b := rapid.StringMatching(`[a-z_-]{1,32}`).Draw(t, "server"), names.Draw(t, "a"), names.Draw(t, "b")
		name := publicName(server, a)
		if !safe.MatchString(name) || !strings.HasPrefix(name, namePrefix(server)) || a != b && name == publicName(server, b) {
			t.Fatalf("got %q", name)
		}
	})
}

func TestAPublicNameBelongsToTheFirstServerThatHasIt(t *testing.T) {
	offer := func(server string, names ...string) *messages.AppServer {
		s := &messages.AppServer{Name: server}
		for _, name := range names {
			s.Tools = append(s.Tools, &messages.AppTool{Name: name, PublicName: publicName(server, name)})
		}
		return s
	}
	owners, second := map[string]string{}, offer("a__b", "c", "d")
	first, left := withoutTaken(offer("a", "b__c"), owners), withoutTaken(second, owners)
	if len(first.GetTools()) != 1 || len(second.GetTools()) != 2 || len(left.GetTools()) != 1 || left.GetTools()[0].GetName() != "d" || len(left.GetProblems()) != 1 {
		t.Errorf("got %v and %v", first, left)
	}
}
