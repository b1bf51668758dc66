package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/houston/houston/pkg/api"
)

type everyShape struct {
	api.StartRequest
	Approvals []api.Approval `json:"approvals"`
	Hidden    string         `json:"-"`
	Untagged  string
}

func TestUnknownFieldsAreNamedByTheirPaths(t *testing.T) {
	for body, want := range map[string]string{
		``:     "",
		`null`: "",
		`{"INPUT": "a", "\u0074itle": "b", "untagged": "", "webhook": null, "approvals": []}`:  "",
		`{"metadata": {"a": 1}, "outputSchema": {"b": [{"c": {}}]}, "webhook": {}}`:            "",
		`{"inptu": {"input": [1, {"x": []}], "y": {}}, "Hidden": [[], {}], "inptu": 1, "": 0}`: `inptu, Hidden, ""`,
		`{"webhook": {"url": "u", "secert": "s"}, "z": null}`:                                  "webhook.secert, z",
		`{"approvals": [{"id": "a"}, null, {"why": {"a": [1]}, "id": "b", "or": 1}], "z": 1}`:  "approvals[2].why, approvals[2].or, z",
		`{"a, b\r\nSet-Cookie: é*": 1}`:                                                        "a%2C%20b%0D%0ASet-Cookie%3A%20%C3%A9%2A",
	} {
		w := httptest.NewRecorder()
		_, err := ReadJSON[everyShape](w, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		if got := w.Header().Get(api.HeaderIgnored); err != nil || got != want {
			t.Errorf("%s: got %q, %v, want %q", body, got, err, want)
		}
	}
}

func TestUnknownParametersAreNamed(t *testing.T) {
	w := httptest.NewRecorder()
	r := httptest.NewRequest(http.MethodGet, "/?limit=1&&Limit=2&metadata.a=b&metadata%2Ec=d&metadata=e&x&x=1&q=100%&scope=a;b", nil)
	ignoreParameters(w, r, []string{"limit", "metadata.", "q", "scope"})
	if got := w.Header().Get(api.HeaderIgnored); got != "Limit, metadata, q, scope, x" {
		t.Errorf("got %q", got)
	}
}

func TestTheHeaderIsShortAndSafeWhateverTheNames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fields := map[string]int{}
		for i := range rapid.IntRange(1, 40).Draw(t, "count") {
			fields[fmt.Sprint(i, strings.Repeat(rapid.String().Draw(t, "name"), 9))] = i
		}
		body, _ := json.Marshal(fields)
		w := httptest.NewRecorder()
		IgnoreUnknown[everyShape](w, "", body)
		Ignore(w, "last")
		header := w.Header().Get(api.HeaderIgnored)
		names := strings.Split(header, ", ")
		if len(header) > 2100 || len(names) != min(len(fields), maxIgnored)+1 || (names[len(names)-1] == andMore) != (len(fields) >= maxIgnored) {
			t.Fatalf("%d fields gave %q", len(fields), header)
		}
		for _, name := range names {
			if _, err := url.PathUnescape(name); err != nil || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || r == ',' }) {
				t.Fatalf("the name %q: %v", name, err)
			}
		}
	})
}
