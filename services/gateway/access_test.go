package gateway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

// row says how one request is answered for each caller. Answers are written as [answer.is] takes
// them, and all its texts may have the placeholders of [scene.fill].
type row struct {
	// route is the router's pattern, which is also the path unless that is given.
	route, path, body string
	// open needs no credential, and keys takes an API key as well as an account token.
	open, keys bool
	// Those who may get ok, and other users get refused.
	may         who
	ok, refused string
	// hidden is for users who cannot see the agent. It must be just what an absent agent gives.
	hidden string
	// outside is for the outsider, where it is not refused.
	outside string

	// prepare changes a scene that is this row's alone.
	prepare func(*scene)
	// sign and expect replace the bearer header and the rules above, for a route with its own gate.
	sign   func(r *http.Request, secret, org string)
	expect func(caller who, key bool) string
}

// table has every route. A file adds its rows with `var _ = addRows(…)`.
var table []row

func addRows(rows ...row) bool {
	table = append(table, rows...)
	return true
}

func (r row) want(caller who, key bool) string {
	switch {
	case r.expect != nil:
		return r.expect(caller, key)
	case r.open:
		return r.ok
	case caller == nobody:
		return `401 {"error":"missing bearer token"}`
	case caller == revoked:
		return `401 {"error":"invalid or expired token"}`
	case caller == intruder:
		return `403 {"error":"not a member","code":"not_member"}`
	case key && !r.keys:
		return `403 {"error":"api keys are limited to the public API","code":"api_key_scope"}`
	case caller&r.may != 0:
		return r.ok
	case caller&seers == 0 && r.hidden != "":
		return r.hidden
	case caller == outsider && r.outside != "":
		return r.outside
	}
	return r.refused
}

func (s *scene) ask(r row, caller who, key bool) answer {
	method, path, _ := strings.Cut(r.route, " ")
	secret, org := s.people[caller].token, s.people[caller].org
	if key {
		secret = s.people[caller].key
	}
	path, body := s.fill(cmp.Or(r.path, path), caller), s.fill(r.body, caller)
	request := s.request(method, path, body, secret, org)
	if r.sign != nil {
		request = s.request(method, path, body, "", "")
		r.sign(request, secret, org)
	}
	if _, matched := s.patterns.Handler(request); matched != r.route {
		s.t.Errorf("%s goes to %q, and not to its row's route %q", path, matched, r.route)
	}
	return s.send(request)
}

func TestEveryRouteAsEveryCaller(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	for _, route := range g.router.Routes() {
		if !slices.ContainsFunc(table, func(r row) bool { return r.route == route.Pattern }) {
			t.Errorf("%s is in no row: say who may use it, with addRows", route.Pattern)
		}
	}
	s, used := g.newScene(), false
	for _, r := range table {
		t.Run(r.route, func(t *testing.T) {
			used = used || r.prepare != nil
			for _, caller := range slices.Sorted(maps.Keys(callerNames)) {
				for _, key := range []bool{true, false} {
					if used {
						if s = s.renew(); r.prepare != nil {
							r.prepare(s)
						}
					}
					used = s.try(t, r, caller, key)
				}
			}
			used = used || r.prepare != nil
		})
	}
}

// try checks one answer, and reports whether the request stored anything.
func (s *scene) try(t *testing.T, r row, caller who, key bool) (changed bool) {
	before, want := s.stored(), r.want(caller, key)
	got, as := s.ask(r, caller, key), fmt.Sprintf("%s (key: %t) with %s", callerNames[caller], key, cmp.Or(r.body, r.path))
	if !got.is(s.fill(want, caller)) {
		t.Errorf("%s: got %d %.300s, want %s", as, got.status, got.body, want)
	}
	if changed = s.stored() != before; changed && want != r.ok {
		t.Errorf("%s: a refused request stored something", as)
	}
	if want == r.hidden {
		absent := *s
		absent.agent, absent.mission = ids.New(ids.Short), ids.New(ids.Long)
		rename := strings.NewReplacer(absent.agent, s.agent, absent.mission, s.mission)
		if other := rename.Replace(fmt.Sprint(absent.ask(r, caller, key))); other != fmt.Sprint(got) {
			t.Errorf("%s: a hidden agent gives %v, and an absent one %s", as, got, other)
		}
	}
	return changed
}

func TestOpenAPIHasEveryRESTRoute(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	var document struct {
		Paths map[string]map[string]json.RawMessage
	}
	check(json.Unmarshal([]byte(g.send(g.request(http.MethodGet, "/openapi.json", "", "", "")).body), &document))
	// What an operation that has the document's own security says is nothing.
	security := map[web.Scope]string{
		web.Open: `[]`, web.Public: ``, web.Account: `[{"accountToken":[]}]`,
		web.Scoped:       `[{"apiKey":[]},{"accountToken":[]},{"scopedToken":[]}]`,
		web.ScopedStream: `[{"apiKey":[]},{"accountToken":[]},{"scopedToken":[]},{"queryToken":[]}]`,
	}
	for _, route := range g.router.Routes() {
		method, path, _ := strings.Cut(strings.ReplaceAll(route.Pattern, "...", ""), " ")
		method = strings.ToLower(method)
		var operation struct {
			Security   json.RawMessage
			Parameters []struct{ Name, In string }
		}
		switch documented := document.Paths[path][method]; {
		case documented != nil:
			if check(json.Unmarshal(documented, &operation)); string(operation.Security) != security[route.Scope] {
				t.Errorf("%s has the security %s, want %s", route.Pattern, operation.Security, security[route.Scope])
			}
			var inQuery []string
			if route.Scope == web.ScopedStream {
				inQuery = []string{"token"} // The document has it as a security scheme.
			}
			for _, parameter := range operation.Parameters {
				if parameter.In == "query" {
					inQuery = append(inQuery, parameter.Name)
				}
			}
			if slices.Sort(inQuery); !slices.Equal(inQuery, slices.Sorted(slices.Values(route.Parameters))) {
				t.Errorf("%s reads the parameters %s, and the document has %s", route.Pattern, route.Parameters, inQuery)
			}
		case strings.HasPrefix(path, "/v1/") || strings.HasPrefix(path, "/agents"):
			t.Errorf("%s is missing from internal/api/rest/openapi.yaml", route.Pattern)
		}
		delete(document.Paths[path], method)
	}
	for path, left := range document.Paths {
		if delete(left, "parameters"); len(left) > 0 {
			t.Errorf("%s %s is documented, and not served", slices.Collect(maps.Keys(left)), path)
		}
	}
}
