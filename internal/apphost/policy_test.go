package apphost

import (
	"encoding/json"
	"strings"
	"testing"
)

const page = "http://127.0.0.1:3080"

func TestEachListFeedsOnlyItsOwnDirectives(t *testing.T) {
	s, err := readSettings([]byte(`{"permissions": {"camera": {}, "clipboardWrite": {}, "usb": {}}, "csp": {
		"connectDomains": ["wss://live.test", "http://localhost:9"], "resourceDomains": ["https://*.CDN.test/"],
		"frameDomains": ["https://video.test"], "baseUriDomains": ["https://base.test:8443"]}}`), page)
	if err != nil {
		t.Fatal(err)
	}
	want := "default-src 'none'; script-src 'self' 'unsafe-inline' https://*.cdn.test; style-src 'self' 'unsafe-inline' https://*.cdn.test; " +
		"img-src 'self' data: blob: https://*.cdn.test; font-src 'self' data: https://*.cdn.test; media-src 'self' data: blob: https://*.cdn.test; " +
		"worker-src blob:; connect-src wss://live.test http://localhost:9; frame-src https://video.test; base-uri https://base.test:8443; " +
		"object-src 'none'; form-action 'none'; sandbox allow-scripts allow-same-origin allow-forms"
	if s.policy() != want || s.allow() != "camera; clipboard-write" {
		t.Errorf("got %s\nand %s", s.policy(), s.allow())
	}
}

func TestNothingDeclaredAllowsNoOrigin(t *testing.T) {
	for _, declared := range []string{"", "null", "{}", `{"csp": {"connectDomains": []}}`} {
		s, err := readSettings([]byte(declared), page)
		if err != nil || strings.Contains(s.policy(), "//") || !strings.Contains(s.policy(), "connect-src 'none'; frame-src 'none'") || s.allow() != "" {
			t.Errorf("%q: %+v, %v", declared, s, err)
		}
	}
}

func TestADeclarationThatIsNoBareOriginIsRefused(t *testing.T) {
	for _, entry := range []string{
		"", "*", "https:", "https://*", "https://*.com", "http://*.localhost", "'unsafe-eval'", "data:", "a.test", "ws://a.test",
		"https://a.test; script-src *", "https://a.test https://b.test", "https://a.test,b", "https://a.test\r\nX: y", "https://a.test/path",
		"https://user@a.test", "https://a.test:*", "https://a.*.test", "https://a.test?q",
		page, "http://localhost:3080", "http://x.localhost:03080",
	} {
		quoted, _ := json.Marshal(entry)
		if s, err := readSettings([]byte(`{"csp": {"frameDomains": [`+string(quoted)+`]}}`), page); err == nil {
			t.Errorf("%q gives %s", entry, s.policy())
		}
	}
	for _, declared := range []string{`{"csp": {"connectDomains": "https://a.test"}}`, `{"csp": {"resourceDomains": [` + strings.Repeat(`"https://a.test",`, 200) + `"https://a.test"]}}`} {
		if _, err := readSettings([]byte(declared), page); err == nil {
			t.Errorf("%.60s is taken", declared)
		}
	}
}

func TestOnlyAPageOnLoopbackGetsASocket(t *testing.T) {
	h := New(t.Context(), Options{})
	defer h.Close()
	for origin, admitted := range map[string]bool{
		page: true, "http://localhost:1": true, "http://[::1]:1": true,
		"http://192.0.2.1:3080": false, "http://127.0.0.1.example.test": false, "null": false, page + `/"><script>`: false,
	} {
		if _, err := h.Socket(origin); (err == nil) != admitted {
			t.Errorf("%s: %v", origin, err)
		}
	}
}
