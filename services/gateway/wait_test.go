package gateway

import (
	"net/http"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/services/gateway/internal/throttle"
)

func TestAReadThatWaits(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.router.Throttle = throttle.New(config.Limits{RequestsPerSecond: 1000, OpenStreams: 1})
	read := func(s *scene, wait string) answer {
		return s.send(s.request(http.MethodGet, s.fill(missionPath, owner)+"?wait="+wait, "", s.people[owner].key, s.manager.OrgID))
	}
	// Of two that wait at once, one is refused, which shows that the other is waiting.
	interrupt := func(want string, meanwhile func(*scene)) {
		t.Helper()
		s, answers := g.newScene(), make(chan answer, 2)
		s.startMission()
		for range cap(answers) {
			go func() { answers <- read(s, "3600") }()
		}
		if got := <-answers; !got.is("429 rate_limited") {
			t.Fatalf("the second wait got %v", got)
		}
		meanwhile(s)
		if got := <-answers; !got.is(want) {
			t.Errorf("got %v, want %s", got, want)
		}
	}

	s := g.newScene()
	if got := read(s, "50"); !got.is("200 canceled") {
		t.Errorf("an ended mission got %v", got)
	}
	s.startMission()
	for wait, want := range map[string]string{"": "200 running", "0": "200 running", "%201": "200 running", "30s": "400 wait", "-1": "400 wait"} {
		if got := read(s, wait); !got.is(want) {
			t.Errorf("wait=%s got %v, want %s", wait, got, want)
		}
	}
	interrupt(`200 "status":"canceled"`, func(s *scene) { must(s.missions.Cancel(t.Context(), s.manager, s.agent, s.mission)) })
	interrupt("401", func(s *scene) {
		keyring, key := directory.Keyring{UserID: s.people[owner].id}, g.signIn(s.people[owner].key, "")
		check(s.directory.RevokeCredential(t.Context(), s.manager, keyring, key.CredentialID))
	})
	interrupt(`200 "status":"running"`, func(s *scene) { s.streams.Close() })
}
