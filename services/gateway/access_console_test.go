package gateway

import (
	"cmp"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/houston/houston/internal/domain/directory"
)

const (
	orgPage     = "/console/orgs/{org}"
	agentPage   = orgPage + "/agents/{agent}"
	missionPage = agentPage + "/missions/{mission}"

	noAgentPage = "404 Agent not found"
	echoForm    = "name=New&runs=program:echo"
)

var _ = addRows(
	row{route: "GET /{$}", open: true, ok: "303 /console/"},
	row{route: "GET /console/static/{file}", path: "/console/static/console.js", open: true, ok: "200 sendForms"},
	row{route: "GET /console/sign-in", open: true, ok: "200 Sign in"},
	row{route: "POST /console/sign-in", ok: "200 /console/", sign: signInForm, expect: func(caller who, key bool) string {
		switch {
		case caller == nobody:
			return "400 paste an account token"
		case caller == revoked:
			return "401 invalid or expired token"
		case key:
			return "403 that is an API key"
		}
		return "200 /console/"
	}},
	// These name no organization, so the intruder is at home.
	inConsole(row{route: "GET /console/{$}", may: anyUser | intruder, ok: "303 /console/orgs/"}),
	inConsole(row{route: "POST /console/sign-out", may: anyUser | intruder, ok: "200 sign-in"}),
	inConsole(row{route: "POST /console/orgs", body: "name=New", may: anyUser | intruder, ok: "200 /console/orgs/"}),

	inConsole(row{route: "GET " + orgPage, may: seers, ok: "200 {mission}", refused: "200 No agents yet"}),
	inConsole(row{route: "GET " + orgPage, path: orgPage + "?agent={agent}", may: seers, ok: "200 {mission}", hidden: noAgentPage}),
	inConsole(row{route: "GET " + orgPage + "/live", may: seers, ok: "200 {mission}", refused: "200 No missions yet"}),
	inConsole(row{route: "GET " + orgPage + "/frame/live", may: seers, ok: "200 Confidant", refused: "200 roster"}),
	inConsole(row{route: "GET " + orgPage + "/agents/live", may: seers, ok: "200 Confidant", refused: "200 tiles"}),
	inConsole(row{route: "GET " + agentPage + "/live", may: seers, ok: "200 {mission}", hidden: noAgent}),
	inConsole(row{route: "GET " + orgPage + "/settings", may: anyUser, ok: "200 {org}"}),
	inConsole(row{route: "POST " + orgPage + "/keys", body: "name=New", may: anyUser, ok: "200 not shown again"}),
	inConsole(row{route: "POST " + orgPage + "/keys/{id}/revoke", may: owner, ok: "200 is revoked", refused: "200 no longer among yours"}),
	inConsole(row{route: "POST " + orgPage + "/members", path: "/console/orgs/{team}/members", body: "user={user}&role=user", may: owner, ok: "200", refused: "403"}),
	inConsole(row{route: "POST " + orgPage + "/members/{user}/role", path: "/console/orgs/{team}/members/{user}/role", body: "role=admin&shown=user", may: owner, ok: "200", refused: "403"}),
	inConsole(row{route: "POST " + orgPage + "/members/{user}/remove", path: "/console/orgs/{team}/members/{user}/remove", may: owner, ok: "200", refused: "403"}),

	inConsole(row{route: "GET " + orgPage + "/agents", may: seers, ok: "200 Confidant", refused: "200 No agents yet"}),
	inConsole(row{route: "GET " + orgPage + "/agents/new", may: anyUser, ok: "200 Program echo"}),
	inConsole(row{route: "POST " + orgPage + "/agents", body: echoForm, may: anyUser &^ (unassignedMember | assignedMember), ok: "200 {org}", refused: notOwner}),
	inConsole(row{route: "GET " + agentPage, may: seers, ok: "200 {mission}", hidden: noAgentPage}),
	inConsole(row{route: "GET " + agentPage + "/settings", may: seers, ok: "200 Confidant", hidden: noAgentPage}),
	inConsole(row{route: "POST " + agentPage + "/settings", body: echoForm, may: managers, ok: "200 {agent}", refused: notManager, hidden: noAgent}),
	inConsole(row{route: "POST " + agentPage + "/assignments", body: "assign={owner}", may: managers, ok: "200 {owner}", refused: notManager, hidden: noAgent}),
	inConsole(row{route: "POST " + agentPage + "/pause", may: managers, ok: "200", refused: notOwner, hidden: noAgent}),
	inConsole(row{route: "POST " + agentPage + "/resume", prepare: (*scene).pause, may: managers, ok: "200", refused: notOwner, hidden: noAgent}),
	inConsole(row{route: "POST " + agentPage + "/remove", may: managers, ok: "200", refused: notManager, hidden: noAgent}),
	inConsole(row{route: "GET " + agentPage + "/api", may: seers, ok: "200 /a2a/{team}/{agent}", hidden: noAgentPage}),
	inConsole(row{route: "GET " + agentPage + "/files", may: seers, ok: "200 a.txt", hidden: noAgentPage}),
	inConsole(row{route: "GET " + agentPage + "/files", path: agentPage + "/files?mission={mission}", may: seers, ok: "200 No files here", hidden: noAgentPage}),
	inConsole(row{route: "GET " + agentPage + "/files/{path...}", may: seers, ok: "200 contents", hidden: noAgentPage}),

	inConsole(row{route: "POST " + agentPage + "/missions", body: "input=go", may: seers, ok: "200 /missions/", hidden: noAgent}),
	inConsole(row{route: "GET " + missionPage, may: seers, ok: "200 Canceled", hidden: noAgentPage}),
	inConsole(row{route: "GET " + missionPage + "/live", may: seers, ok: "200 Turn 1", hidden: noAgent}),
	inConsole(row{route: "GET " + missionPage + "/live", prepare: (*scene).queueMission, may: seers, ok: "200 Queued until", hidden: noAgent}),
	inConsole(row{route: "POST " + missionPage + "/messages", body: "input=go", may: seers, ok: "200", hidden: noAgent}),
	inConsole(row{route: "POST " + missionPage + "/cancel", prepare: (*scene).startMission, may: seers, ok: "200", hidden: noAgent}),
	inConsole(row{route: "POST " + missionPage + "/delete", may: managers, ok: "200 {agent}", refused: notOwner, hidden: noAgent}),
	inConsole(row{route: "POST " + missionPage + "/resend", body: "turn=1&attempt=1000", may: seers, ok: "200", hidden: noAgent}),
	inConsole(row{route: "GET " + missionPage + "/files/{path...}", may: seers, ok: "404 File not found", hidden: noAgentPage}),

	// No one's session serves another site's form, and no API takes a session.
	fromAnotherSite("Sec-Fetch-Site", "cross-site"),
	fromAnotherSite("Sec-Fetch-Site", "same-site"),
	fromAnotherSite("Origin", "https://elsewhere.example"),
	row{route: "GET /agents", prepare: (*scene).openSessions, sign: signWithCookie, expect: func(who, bool) string { return "401 missing bearer token" }},
)

// inConsole sends a row with the session of the caller's token. An API key in its place opens nothing.
func inConsole(r row) row {
	r.hidden = strings.TrimSuffix(r.hidden, "}") // The console adds its own words to the API's refusal.
	rules, prepare := r, r.prepare
	signedOut := "401 invalid or expired token"
	if strings.HasPrefix(r.route, "GET") && !strings.HasSuffix(r.route, "/live") {
		signedOut = "303 /console/sign-in?next="
	}
	r.sign = signWithCookie
	r.prepare = func(s *scene) {
		if s.openSessions(); prepare != nil {
			prepare(s)
		}
	}
	r.expect = func(caller who, key bool) string {
		switch {
		case key || caller&(nobody|revoked) != 0:
			return signedOut
		case caller&r.may != 0:
			return r.ok
		case caller == intruder:
			return "403 ot a member"
		}
		return rules.want(caller, false)
	}
	return r
}

func fromAnotherSite(header, value string) row {
	r := inConsole(row{route: "POST " + orgPage + "/keys", body: "name=New"})
	r.expect = func(who, bool) string { return "403 another site" }
	r.sign = func(r *http.Request, secret, org string) {
		signWithCookie(r, secret, org)
		r.Header.Set(header, value)
	}
	return r
}

// sessions maps a token to the secret of its session.
var sessions sync.Map

func (s *scene) openSessions() {
	ctx, dir := s.t.Context(), s.directory
	if _, open := sessions.Load(s.people[owner].token); open {
		return
	}
	for caller, person := range s.people {
		if caller&anyUser != 0 {
			sessions.Store(person.token, must(dir.SignIn(ctx, person.token)).Secret)
		}
	}
	tokens := directory.Keyring{Tokens: true}
	spent, secret, err := dir.CreateCredential(ctx, s.manager, tokens, "spent")
	sessions.Store(s.people[revoked].token, must(dir.SignIn(ctx, secret)).Secret)
	check(err, dir.RevokeCredential(ctx, s.manager, tokens, spent.ID))
	s.built = s.directoryHead()
}

func signWithCookie(r *http.Request, secret, _ string) {
	stored, _ := sessions.Load(secret)
	session, _ := stored.(string)
	if secret != "" {
		r.AddCookie(&http.Cookie{Name: "houston_session", Value: cmp.Or(session, secret)})
	}
}

func signInForm(r *http.Request, secret, _ string) {
	form := "secret=" + secret
	r.Body, r.ContentLength = io.NopCloser(strings.NewReader(form)), int64(len(form))
}
