package gateway

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/budget"
)

// finish stands in for a runner: it streams some texts, and ends the scene's running mission.
func (s *scene) finish(result string, texts ...string) {
	ctx := s.t.Context()
	agent := must(s.directory.Agent(ctx, s.manager, s.agent)).Log
	check(s.index.Sync(ctx, agent))
	start := must(s.index.Inbox(agent)).Running[0].Start
	state, lease := s.log.Agent(agent).FromCommand(must(s.log.Agent(agent).At(ctx, start))), events.Lease{Start: start, Attempt: 1}
	must(state.Commit(ctx, events.Claim{Start: start, Seq: 1, RunnerID: "r"}))
	for _, text := range texts {
		must(state.Commit(ctx, events.Progress{Lease: lease, Step: &eventsv1.Event{Body: &eventsv1.Event_Text{Text: text}}}))
	}
	must(state.Commit(ctx, events.End{Lease: lease, Status: eventsv1.Status_STATUS_COMPLETED, Result: result}))
}

// share is an organization's share of a lane of medium loans.
type share struct {
	hold  func(context.Context, int64) error
	bytes int64
}

var ofReplies, ofBodies = share{budget.Hold, 16 << 20}, share{budget.HoldBody, 8 << 20}

// occupy takes all of the team's share, but for some bytes.
func (s *scene) occupy(of share, left int64) (isWanted func() bool, free func()) {
	const largest = 4 << 20
	var accounts []*budget.Account
	for rest := of.bytes - left; rest > 0; rest -= largest {
		ctx, account := s.router.Budget.Open(s.t.Context(), s.manager.OrgID)
		accounts = append(accounts, account)
		check(of.hold(ctx, min(rest, largest)))
	}
	return accounts[0].KeepsOthersWaiting, func() {
		for _, account := range accounts {
			account.Close()
		}
	}
}

func (s *scene) asOwner(method, path, body string) *http.Request {
	token := s.people[owner].token
	request := s.request(method, s.fill(path, owner), s.fill(body, owner), token, s.manager.OrgID)
	signWithCookie(request, token, "")
	return request
}

func TestEverySurfaceBorrowsForWhatIsLarge(t *testing.T) {
	t.Parallel()
	s := newRig(t).newScene()
	s.openSessions()
	large := strings.Repeat("x", 2*budget.Free)
	must(s.files.Upload(t.Context(), s.manager, s.agent, "a.txt", -1, func() ([]byte, error) { return []byte(large), nil }))
	small := s.fill(missionPath, owner)
	s.startMission()
	s.finish("short", strings.SplitAfter(strings.Repeat(strings.Repeat("y", 50_000)+" ", 4), " ")[:4]...)
	streamed := s.fill(missionPath, owner)
	s.startMission()
	s.finish(large)
	call := func(method, params string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	}
	const a2a, console = "/a2a/{org}/{agent}", "/console/orgs/{org}"
	for _, c := range []struct {
		share                    share
		method, path, body, want string
	}{
		{ofReplies, "GET", missionPath, "", large},
		{ofReplies, "GET", missionPath + "?wait=50", "", large},
		{ofReplies, "GET", "/v1/agents/{agent}/missions", "", large},
		{ofReplies, "GET", missionPath + "/events?after=1", "", large},
		{ofReplies, "GET", streamed + "/events", "", `"short"`},
		{ofReplies, "GET", "/v1/agents/{agent}/files/a.txt", "", large},
		{ofReplies, "POST", a2a, call("tasks/get", `{"id":"{mission}"}`), large},
		{ofReplies, "POST", a2a, call("ListTasks", `{"includeArtifacts":true}`), large},
		{ofReplies, "POST", a2a, call("tasks/resubscribe", `{"id":"{mission}"}`), "xxxx"},
		{ofReplies, "POST", "/mcp", call("tools/call", `{"name":"get_mission","arguments":{"missionId":"{mission}"}}`), large},
		{ofReplies, "GET", console + "/agents/{agent}/missions/{mission}", "", "</html>"},
		{ofReplies, "GET", console + "/agents/{agent}/missions/{mission}/live", "", "xxxx"},
		{ofBodies, "PUT", "/v1/agents/{agent}/files/b.txt", large, `"size":524288`},
		{ofBodies, "POST", "/v1/agents/{agent}/missions", `{"input":"` + large + `"}`, `"running"`},
	} {
		isWanted, free := s.occupy(c.share, 0)
		answered := make(chan bool, 1)
		go func() {
			response := must(s.server.Client().Do(s.asOwner(c.method, c.path, c.body))) //nolint:bodyclose // It is closed below.
			defer response.Body.Close()
			answered <- arrives(response.Body, c.want)
		}()
		for !isWanted() && len(answered) == 0 {
			time.Sleep(time.Millisecond) // Nothing announces a waiter.
		}
		if len(answered) > 0 {
			t.Errorf("%s %s %.60s did not wait for memory", c.method, c.path, c.body)
		}
		if got := s.send(s.asOwner("GET", small, "")); !got.is("200") {
			t.Errorf("meanwhile, a small request got %v", got)
		}
		if free(); !<-answered {
			t.Errorf("%s %s %.60s was not answered", c.method, c.path, c.body)
		}
	}
}

// arrives reads until a text has come.
func arrives(body io.Reader, want string) bool {
	var got strings.Builder
	for part := make([]byte, 1<<20); !strings.Contains(got.String(), want); {
		n, err := body.Read(part)
		if got.Write(part[:n]); err != nil {
			return strings.Contains(got.String(), want)
		}
	}
	return true
}

func TestAStalledClientIsCutOffForOneThatWaits(t *testing.T) {
	t.Parallel()
	s := newRig(t, func(server *http.Server) {
		server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
			check(conn.(*net.TCPConn).SetWriteBuffer(64 << 10)) // Or the kernel would take the whole reply.
			return ctx
		}
		server.ReadTimeout = 0
	}).newScene()
	s.router.Budget.Patience = 500 * time.Millisecond
	large := strings.Repeat("x", api.MaxBody)
	s.startMission()
	s.finish(large)
	// stall sends the beginning of a request, or all of it, and then does nothing.
	stall := func(request *http.Request, withheld int) {
		var wire strings.Builder
		conn := must(net.Dial("tcp", s.server.Listener.Addr().String()))
		t.Cleanup(func() { _ = conn.Close() })
		check(request.Write(&wire))
		must(io.WriteString(conn, wire.String()[:wire.Len()-withheld]))
	}
	for _, c := range []struct {
		share              share
		method, path, body string
		withheld           int
	}{
		{ofReplies, "GET", missionPath, "", 0},
		{ofBodies, "PUT", "/v1/agents/{agent}/files/b.txt", large, len(large) - budget.Free - 1000},
	} {
		isWanted, free := s.occupy(c.share, api.MaxBody*3/2)
		// There is room for one. Once the second waits, the first is known to hold it.
		stall(s.asOwner(c.method, c.path, c.body), c.withheld)
		stall(s.asOwner(c.method, c.path, c.body), c.withheld)
		for deadline := time.Now().Add(patience); !isWanted(); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("nobody waits")
			}
		}
		// A reply's own deadline would take longer than the client waits.
		if got := s.send(s.asOwner(c.method, c.path, c.body)); !got.is("200") {
			t.Errorf("behind two stalled clients, %s got %.200v", c.method, got)
		}
		free()
	}
}
