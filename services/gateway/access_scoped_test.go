package gateway

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/throttle"
)

const closedToTokens = `403 {"error":"a scoped token is limited to the REST routes of its scope's missions","code":"api_key_scope"}`

// mint makes a token with the owner's key.
func (s *scene) mint(request api.TokenRequest) string {
	key := client.Client{URL: s.server.URL, Token: s.people[owner].key, Org: s.manager.OrgID}
	return must(key.MintToken(s.t.Context(), s.agent, request)).Token
}

// holding sends a request with a scoped token, and names no organization.
func (s *scene) holding(token, route, body string) answer {
	method, path, _ := strings.Cut(s.fill(route, owner), " ")
	return s.send(s.request(method, path, body, token, ""))
}

// startHolding makes the scene's mission a running one of a token's scope.
func (s *scene) startHolding(token string) {
	var mission api.Mission
	check(json.Unmarshal([]byte(s.holding(token, "POST /v1/agents/{agent}/missions", `{"input": "go"}`).body), &mission))
	s.mission = mission.ID
}

func (a answer) require(t *testing.T, what, want string) {
	t.Helper()
	if !a.is(want) {
		t.Errorf("%s: got %d %.300s, want %s", what, a.status, a.body, want)
	}
}

func TestAScopedTokenOpensOnlyTheRoutesOfMissions(t *testing.T) {
	t.Parallel()
	s := newRig(t).newScene()
	token, opened := s.mint(api.TokenRequest{Scope: "ann"}), map[string]bool{}
	s.startHolding(token)
	s.holding("", "GET "+missionPath+"/events?token="+token, "").require(t, "a token in the URL", `200 "type":"user"`)
	elsewhere := *s
	elsewhere.agent = must(s.directory.CreateAgent(t.Context(), s.manager, "", echoAgent, false)).Log.ID
	for _, step := range [][2]string{
		{"GET /v1/agents/{agent}/missions", "200 {mission}"},
		{"GET " + missionPath, "200 running"},
		{"GET " + missionPath + "/events", `200 "type":"user"`},
		{"GET " + missionPath + "/messages", `200 "role":"user"`},
		{"POST /v1/agents/{agent}/uploads", "201 expiresAt"},
		{"POST " + missionPath + "/cancel", "200 canceled"},
		{"GET " + missionPath + "/files/{path...}", "404 file not found"},
		{"POST " + missionPath + "/retry", "409 not_retryable"},
		{"POST " + missionPath + "/messages", "202 running"},
		{"POST " + missionPath + "/fork", "409 agent_busy"},
		{"POST /v1/agents/{agent}/missions", "409 agent_busy"},
	} {
		route, body := step[0], ""
		if opened[route] = true; strings.HasPrefix(route, "POST") {
			body = `{"input": "go"}`
		}
		s.holding(token, route, body).require(t, route, s.fill(step[1], owner))
		elsewhere.holding(token, route, body).require(t, route+" of another agent", noAgent)
	}
	for _, route := range []string{"GET /v1/missions", "GET /v1/events"} {
		opened[route] = true
		s.holding(token, route+"?after=0", "").require(t, route, s.fill("200 {mission}", owner))
		elsewhere.holding(token, route+"?agent={agent}", "").require(t, route+" of another agent", noAgent)
	}
	before := s.stored()
	for _, route := range s.router.Routes() {
		if route.Scope == web.Worker {
			s.holding(token, route.Pattern, "{}").require(t, route.Pattern, "401 unauthenticated")
		} else if route.Scope != web.Open && !opened[route.Pattern] {
			s.holding(token, route.Pattern, "{}").require(t, route.Pattern, closedToTokens)
		}
	}
	s.holding("", "POST /console/sign-in", "secret="+token).require(t, "signing in", strings.TrimSuffix(closedToTokens, "}")) // The console adds its own words.
	page := s.request(http.MethodGet, s.fill(agentPage, owner), "", token, "")
	signWithCookie(page, token, "")
	s.send(page).require(t, "a token as the console's cookie", "303 /console/sign-in")
	if s.stored() != before {
		t.Error("a refused request stored something")
	}
}

func TestAScopedTokenRetriesAndForksOnlyInItsScope(t *testing.T) {
	t.Parallel()
	s := newRig(t).newScene()
	ann, bob := s.mint(api.TokenRequest{Scope: "ann"}), s.mint(api.TokenRequest{Scope: "bob"})
	s.startHolding(ann)
	s.failTurn()
	const retry, fork, queued = "POST " + missionPath + "/retry", "POST " + missionPath + "/fork", `{"input": "go", "whenBusy": "queue"}`
	s.holding(bob, retry, "").require(t, "another scope's retry", "404 mission not found")
	s.holding(bob, fork, queued).require(t, "another scope's fork", "404 mission not found")
	s.holding(ann, fork, `{"input": "go", "model": "dear"}`).require(t, "a fork onto another model", "403 api_key_scope")
	s.holding(ann, retry, "").require(t, "its own retry", "202 running")
	s.holding(ann, fork, queued).require(t, "its own fork", `202 "scope":"ann"`)
}

func TestTheStreamOfAScopedTokenEndsWithIt(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	for cause, seconds := range map[string]int{"expiry": 3, "revocation": 3600} {
		s := g.newScene()
		s.startHolding(s.mint(api.TokenRequest{Scope: "ann"}))
		token := s.mint(api.TokenRequest{Scope: "ann", ExpiresIn: &seconds})
		response, err := s.server.Client().Do(s.request(http.MethodGet, s.fill(missionPath+"/events", owner), "", token, ""))
		check(err)
		if cause == "revocation" {
			check(s.directory.RevokeCredential(t.Context(), s.manager, directory.Keyring{}, s.signIn(s.people[owner].key, "").CredentialID))
		} else {
			s.holding(token, "GET "+missionPath+"?wait=50", "").require(t, "a wait past the expiry", "401 invalid or expired token")
		}
		if frames, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(frames), `"type":"user"`) {
			t.Errorf("%s: the stream had %q, and ended with %v", cause, frames, err)
		}
		check(response.Body.Close())
		s.holding(token, "GET "+missionPath+"/events", "").require(t, cause, "401 invalid or expired token")
	}
}

func TestMintingAgainGainsAScopeNothing(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.router.Throttle = throttle.New(config.Limits{RequestsPerSecond: 1000, OpenStreams: 10, ScopeRequestsPerSecond: 3, ScopeOpenStreams: 1})
	s, ann := g.newScene(), api.TokenRequest{Scope: "ann"}
	s.startHolding(s.mint(ann))
	response, err := s.server.Client().Do(s.request(http.MethodGet, s.fill(missionPath+"/events", owner), "", s.mint(ann), ""))
	check(err)
	defer response.Body.Close()
	s.holding(s.mint(ann), "GET "+missionPath+"/events", "").require(t, "a second stream", "429 the tokens of one scope may hold 1")

	const list = "GET /v1/agents/{agent}/missions"
	var last answer
	for tries := 0; tries < 200 && last.status != http.StatusTooManyRequests; tries++ {
		last = s.holding(s.mint(ann), list, "")
	}
	last.require(t, "a new token for each request", "429 the tokens of one scope may send 3 a second")
	s.holding(s.mint(api.TokenRequest{Scope: "bob"}), list, "").require(t, "another scope", "200")
	s.send(s.request(http.MethodGet, s.fill(missionPath+"/events", owner), "", s.people[owner].key, s.manager.OrgID)).require(t, "the key's own stream", "200")
}
