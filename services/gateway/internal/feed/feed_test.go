package feed_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/erase"
	"github.com/houston/houston/services/gateway/internal/feed"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

type frame struct {
	id string
	api.Event
}

// tail is a client. Its frames are closed when the stream ends.
type tail struct {
	t         *testing.T
	frames    chan frame
	bookmarks chan string
	stop      func()
}

func (c tail) Write(id string, data jsonline.Line) {
	var sent bytes.Buffer
	f := frame{id: id}
	rig.Check(errors.Join(data.Send(&sent), json.Unmarshal(sent.Bytes(), &f.Event)))
	c.frames <- f
}

func (c tail) Bookmark(id string) { c.bookmarks <- id }
func (c tail) Flush() error       { return nil }

func open(t *testing.T, r *rig.Rig, caller directory.Caller, query feed.Query) (*feed.Tail, error) {
	return feed.New(r.Log, r.Index, r.Directory, r.Streams, r.Spending).Open(t.Context(), caller, query)
}

func follow(t *testing.T, r *rig.Rig, caller directory.Caller, query feed.Query) tail {
	return send(t, rig.Must(open(t, r, caller, query)))
}

func send(t *testing.T, opened *feed.Tail) tail {
	ctx, stop := context.WithCancel(t.Context())
	c := tail{t: t, frames: make(chan frame, 1000), bookmarks: make(chan string, 100), stop: stop}
	go func() {
		defer close(c.frames)
		_ = opened.Send(ctx, c)
	}()
	return c
}

// expect takes the next frames, each given as its type and its title or id, and returns them.
func (c tail) expect(want ...string) (frames []frame) {
	c.t.Helper()
	for _, next := range want {
		f := <-c.frames
		if got := strings.TrimPrefix(string(f.Type), "mission.") + " " + cmp.Or(f.Mission.Title, f.Mission.ID); got != next {
			c.t.Fatalf("after %d frames got %q, want %q", len(frames), got, next)
		}
		frames = append(frames, f)
	}
	return frames
}

// expireAll returns once the gateway's index has the erasure.
func expireAll(t *testing.T, r *rig.Rig, agent rig.Agent) {
	rig.Check(r.Index.Sync(t.Context(), agent.Agent))
	rig.Check(erase.New(r.Log, r.Index, r.Desk).Expire(t.Context(), time.Now().Add(time.Hour)))
	rig.Check(r.Index.Sync(t.Context(), agent.Agent))
}

func TestEveryChangeIsToldOnceAndResumesOnAnotherGateway(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgentWith(&eventsv1.Settings{WhenBusy: "queue"})
	agent.Run("earlier")
	live := follow(t, r, r.Owner, feed.Query{})
	began := <-live.bookmarks

	a := agent.Begin(rig.Input("a"))
	b, c := agent.Send(rig.Input("b")), agent.Send(rig.Input("c"))
	rig.Must(r.Missions.Cancel(t.Context(), r.Owner, agent.ID, c.Mission.ID))
	a.Suspend(&eventsv1.Wait{Kind: api.WaitSignal, CallId: "call", Signal: "paid"})
	agent.Claim(b).End(events.End{Status: eventsv1.Status_STATUS_FAILED, Error: "no"})
	rig.Must(r.Missions.Signal(t.Context(), r.Owner, agent.ID, a.ID, missions.Signal{Name: "paid"}))
	woken := agent.Resume(a.ID)
	again := agent.Send(rig.Message(b.Mission.ID, "again"))
	woken.Complete("may I?", rig.Approval("call"))
	agent.Claim(again).Complete(strings.Repeat("large ", 60_000))
	want := []string{
		"started a", "queued b", "queued c", "canceled c", "waiting a", "started b", "failed b",
		"started a", "queued b", "completed a", "waiting a", "started b", "completed b",
	}
	frames := live.expect(want...)
	if m := frames[8].Mission; m.Status != api.Queued || m.Turn != 2 || m.Error != "" || frames[6].Mission.Error != "no" || frames[4].Mission.Waiting == nil {
		t.Errorf("the frames do not show missions as they then were: %+v", frames[4:9])
	}

	other := r.Another()
	follow(t, other, r.Owner, feed.Query{After: "0"}).expect(append([]string{"started earlier", "completed earlier"}, want...)...)
	var resumed []tail
	for i, from := range append([]frame{{id: began}}, frames...) {
		resumed = append(resumed, follow(t, other, r.Owner, feed.Query{After: from.id}))
		if got := resumed[i].expect(want[i:]...); i < len(want) && got[0].id != frames[i].id {
			t.Errorf("one frame has the ids %s and %s", got[0].id, frames[i].id)
		}
	}
	rig.Check(r.Missions.Delete(t.Context(), r.Owner, agent.ID, b.Mission.ID))
	for _, client := range append(resumed, live) {
		client.expect("erased " + b.Mission.ID)
	}
}

func TestACursorOutlivesTheDeleteOfItsMission(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	gone := agent.Run("gone")
	cursor := follow(t, r, r.Owner, feed.Query{After: "0"}).expect("started gone")[0]
	agent.Run("kept")
	// This client has read its page of the index, and finds the events freed.
	slow := rig.Must(open(t, r, r.Owner, feed.Query{After: "0"}))
	rig.Check(r.Missions.Delete(t.Context(), r.Owner, agent.ID, gone))
	freeing(t, r)
	awaitFreed(t, r, agent, cursor)
	rest := []string{"started kept", "completed kept", "erased " + gone}
	send(t, slow).expect(rest...)
	for _, gateway := range []*rig.Rig{r, r.Another()} {
		follow(t, gateway, r.Owner, feed.Query{After: cursor.id}).expect(rest...)
	}
}

func freeing(t *testing.T, r *rig.Rig) {
	var running sync.WaitGroup
	running.Go(func() { erase.New(r.Log, r.Index, r.Desk).Run(t.Context(), r.Directory, 0) })
	t.Cleanup(running.Wait)
}

func awaitFreed(t *testing.T, r *rig.Rig, agent rig.Agent, f frame) {
	position, _, _ := strings.Cut(f.id, "-")
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if _, err := r.Log.Partition(agent.Partition).At(t.Context(), rig.Must(strconv.ParseUint(position, 10, 64))); err != nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the event of %s is still stored", f.id)
		}
	}
}

func TestRetentionRefusesOnlyTheCursorsThatItOvertook(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, quiet := r.NewAgent(), r.NewAgent()
	empty := <-follow(t, r, r.Owner, feed.Query{}).bookmarks
	asking := agent.Begin(rig.Input("spared"))
	asking.Complete("may I?", rig.Approval("call"))
	first, second := agent.Run("first"), agent.Run("second")
	live := follow(t, r, r.Owner, feed.Query{After: "0"})
	frames := live.expect("started spared", "completed spared", "waiting spared", "started first", "completed first", "started second", "completed second")
	slow := rig.Must(open(t, r, r.Owner, feed.Query{After: "0"}))
	expireAll(t, r, agent)
	erased := live.expect("erased "+first, "erased "+second)
	freeing(t, r)
	awaitFreed(t, r, agent, frames[6])

	for f := range send(t, slow).frames {
		if f.Mission.Title != "spared" {
			t.Errorf("a client that was overtaken went on to %+v", f)
		}
	}
	for _, gateway := range []*rig.Rig{r, r.Another()} {
		for _, behind := range []string{empty, frames[0].id, frames[4].id, frames[5].id} {
			_, err := open(t, gateway, r.Owner, feed.Query{After: behind})
			rig.Refused(t, behind, err, http.StatusGone)
		}
		follow(t, gateway, r.Owner, feed.Query{After: frames[6].id}).expect("erased "+first, "erased "+second)
		follow(t, gateway, r.Owner, feed.Query{After: erased[0].id}).expect("erased " + second)
		rig.Must(open(t, gateway, r.Owner, feed.Query{After: empty, Query: missions.Query{Agent: quiet.ID}}))
		// Whoever begins after the erasure has missed nothing, even while they are behind it.
		late := follow(t, gateway, r.Owner, feed.Query{After: "0"}).expect("started spared")[0]
		follow(t, r, r.Owner, feed.Query{After: late.id}).expect("completed spared", "waiting spared", "erased "+first)
	}
}

func TestACursorOfAnotherHistoryIsRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.NewAgent().Run("a")
	id := follow(t, r, r.Owner, feed.Query{After: "0"}).expect("started a")[0].id
	for cursor, status := range map[string]int{id[:len(id)-4] + "beef": http.StatusGone, "9" + id: http.StatusGone, "7": http.StatusBadRequest, "now": http.StatusBadRequest} {
		_, err := open(t, r, r.Owner, feed.Query{After: cursor})
		rig.Refused(t, cursor, err, status)
	}
}

func TestFiltersAndAccessSelectTheFrames(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, member := r.Team()
	hidden, browser := r.NewAgent(), member
	browser.Grant = directory.Grant{AgentID: agent.ID, Scope: "ann", ExpiresAt: time.Now().Add(time.Hour)}
	ofMember, ofBrowser := follow(t, r, member, feed.Query{}), follow(t, r, browser, feed.Query{})
	hidden.Begin(rig.In("ann", "secret")).Complete("may I?", rig.Approval("call"))
	tagged := rig.Input("printer")
	tagged.Metadata = api.Metadata{"ticket": "7"}
	printer := agent.Begin(tagged)
	printer.End(events.End{Status: eventsv1.Status_STATUS_FAILED})
	own := agent.Begin(rig.In("ann", "own"))
	own.Complete("done")
	ofMember.expect("started printer", "failed printer", "started own", "completed own")
	ofBrowser.expect("started own", "completed own")

	for _, test := range []struct {
		query feed.Query
		want  []string
	}{
		{feed.Query{Query: missions.Query{Metadata: tagged.Metadata}}, []string{"started printer", "failed printer"}},
		{feed.Query{Query: missions.Query{Words: "OWN"}}, []string{"started own", "completed own"}},
		{feed.Query{Query: missions.Query{Agent: agent.ID, Scope: "ann"}}, []string{"started own"}},
		{feed.Query{Query: missions.Query{Status: "failed,waiting"}}, []string{"waiting secret", "failed printer"}},
		{feed.Query{Type: "mission.failed, Completed"}, []string{"completed secret", "failed printer", "completed own"}},
	} {
		test.query.After = "0"
		follow(t, r, r.Owner, test.query).expect(test.want...)
	}
	_, err := open(t, r, r.Owner, feed.Query{Type: "mission.done"})
	rig.Refused(t, "an unknown type", err, http.StatusBadRequest)

	for _, id := range []string{printer.ID, own.ID} {
		rig.Check(r.Missions.Delete(t.Context(), r.Owner, agent.ID, id))
	}
	ofBrowser.expect("erased " + own.ID)
	ofMember.expect("erased "+printer.ID, "erased "+own.ID)
	// The member's gateway may hear of the work before it hears of the assignment.
	other := r.Another()
	other.Owner = r.Owner
	rig.Must(other.Directory.Assign(t.Context(), r.Owner, hidden.ID, member.UserID))
	hidden.Via(other).Run("shared")
	ofMember.expect("started shared", "completed shared")
	rig.Check(r.Directory.RemoveMember(t.Context(), r.Owner, "", member.UserID))
	for _, client := range []tail{ofMember, ofBrowser} {
		if f, open := <-client.frames; open {
			t.Errorf("got %+v, want the end", f)
		}
	}
}

func TestClientsCostNoConsumers(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	consumers := func() int { return rig.Must(r.Cluster.Servers[0].NATS().Jsz(nil)).Consumers }
	agent.Run("first")
	before := consumers()
	for range 50 {
		follow(t, r, r.Owner, feed.Query{After: "0"}).expect("started first", "completed first")
	}
	if after := consumers(); after != before {
		t.Errorf("50 clients took the consumers from %d to %d", before, after)
	}
}
