package gateway

import (
	"bufio"
	"cmp"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestWithNoWorkerUpMissionsWaitAndSaySo(t *testing.T) {
	t.Parallel()
	s := newSleeper(t)
	s.Agent = s.core.NewAgentWith(&eventsv1.Settings{Worker: "refunds", WhenBusy: "queue"})
	pool := pools.Pool{Org: s.Org, Name: "refunds"}
	until := func(down bool) {
		for deadline := time.Now().Add(patience); s.roster.Down(pool) != down; pace.Pause(t.Context(), 10*time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the pool's being down never became %t", down)
			}
		}
	}
	until(true)
	const waits = `"waiting":{"kind":"worker","name":"refunds"}`
	start := func(body string) (mission api.Mission) {
		check(json.Unmarshal([]byte(s.ask("POST …/missions", body).body), &mission))
		return mission
	}
	running, queued, later := start(`{"input": "go"}`), start(`{"input": "go"}`), start(`{"input": "go", "startAt": "2090-01-01T08:00:00Z"}`)
	if running.Waiting == nil || queued.Waiting == nil || queued.Status != api.Queued || later.Waiting != nil {
		t.Errorf("the starts were answered with %+v, %+v and %+v", running, queued, later)
	}
	read, task := "GET …/missions/"+running.ID, `{"id": "`+running.ID+`"}`
	s.ask(read, "").require(t, "a read", "200 "+waits)
	if list := s.ask("GET /v1/missions", "").body; strings.Count(list, waits) != 2 {
		t.Errorf("the list is %s", list)
	}
	const advice = "200 houston worker token --pool refunds"
	s.ask("POST /mcp", toolCall("get_mission", `"missionId": "`+running.ID+`"`)).require(t, "MCP", advice)
	s.ask("POST {a2a}", a2aBody("GetTask", task)).require(t, "A2A", advice)
	stream := s.open(s.requestFor("POST {a2a}", a2aBody("SubscribeToTask", task)))

	// A running turn stays on its pool.
	s.Change(func(settings *eventsv1.Settings) { settings.Worker = "other" })
	s.ask(read, "").require(t, "a running turn", "200 "+waits)
	s.ask("GET …/missions/"+queued.ID, "").require(t, "a queued one", `200 "name":"other"`)

	// A pause holds what is queued, whatever workers come, and lets what runs go on.
	check(s.missions.Pause(t.Context(), s.core.Owner, s.ID, true))
	s.ask(read, "").require(t, "a paused agent's running turn", "200 "+waits)
	if got, fresh := s.Get(queued.ID), start(`{"input": "go"}`); got.Waiting != nil || fresh.Waiting != nil {
		t.Errorf("a paused agent's queued missions wait for %v and %v", got.Waiting, fresh.Waiting)
	}
	check(s.missions.Pause(t.Context(), s.core.Owner, s.ID, false))

	check(pools.Announce(s.log.Conn, pool, &workerv1.HeartbeatRequest{WorkerId: "w1", Name: "laptop", Capacity: 8}))
	until(false)
	if got := s.Get(running.ID); got.Waiting != nil {
		t.Errorf("with a worker up, it waits for %v", got.Waiting)
	}
	list := s.send(s.request("POST", "/houston.manage.v1.PoolService/ListWorkers", "{}", s.operator.AccountToken, ""))
	list.require(t, "the workers", "200 laptop")
	team := must(s.directory.CreateOrg(t.Context(), s.core.Owner, "", "Team"))
	s.send(s.request("POST", "/houston.manage.v1.PoolService/ListWorkers", "{}", s.operator.AccountToken, team.ID)).require(t, "another's workers", "200 []")

	turn := s.Resume(running.ID)
	turn.Store(&eventsv1.Event{Body: &eventsv1.Event_AwaitsWorker{AwaitsWorker: "refunds"}})
	turn.Say("Here.")
	if before := readUpTo(stream, "Here."); strings.Contains(before, `"waiting":null`) {
		t.Errorf("the stream told of a worker before one wrote: %s", before)
	}
	readUpTo(stream, `"waiting":null`)
}

// readUpTo returns the lines before the first that has a text.
func readUpTo(stream *bufio.Reader, text string) string {
	var before strings.Builder
	for line := ""; !strings.Contains(line, text); line = must(stream.ReadString('\n')) {
		before.WriteString(line)
	}
	return before.String()
}

func TestEveryOtherRouteSaysThatAWorkerTokenIsOne(t *testing.T) {
	t.Parallel()
	s := newSleeper(t)
	_, secret, err := s.directory.CreateCredential(t.Context(), s.core.Owner, directory.Keyring{Workers: true, Pool: "refunds"}, "")
	check(err)
	scene := s.newScene()
	for _, r := range table {
		if method, path, _ := strings.Cut(r.route, " "); !r.open && r.expect == nil {
			s.send(s.request(method, scene.fill(cmp.Or(r.path, path), owner), "{}", secret, "")).require(t, r.route, "403 this is a worker token")
		}
	}
}
