package wake_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/internal/security/egress"
	"github.com/houston/houston/internal/store/keyring"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/erase"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// pusher sets one agent's push configs, with a guard that allows loopback. No webhooker runs.
type pusher struct {
	scene
	agent   rig.Agent
	service *missions.Service
	keys    *keyring.Keys
	url     string
}

func newPusher(t *testing.T) pusher {
	s, receiver := newScene(t), httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(receiver.Close)
	keys, guard := rig.Must(s.Log.Keys(t.Context(), natstest.Key(t))), rig.Must(egress.New([]string{"127.0.0.1"}))
	return pusher{s, s.NewAgent(), missions.New(s.Log, s.Index, s.Directory, s.Streams, s.Desk, keys, guard), keys, receiver.URL}
}

func (p pusher) set(missionID, id string) error {
	return second(p.service.SetPush(p.t.Context(), p.Owner, p.agent.ID, missionID, missions.Push{ID: id, URL: p.url}))
}

func (p pusher) send(request missions.Request, id string) (missions.Started, error) {
	request.Push = &missions.Push{ID: id, URL: p.url}
	return p.service.Start(p.t.Context(), p.Owner, p.agent.ID, request)
}

// opened waits for a gateway's chores after so many legs, and lists what a webhooker would send.
func (p pusher) opened(r *rig.Rig, missionID string, legs int) string {
	p.agent.Via(r).Until(missionID, func(row index.Mission) bool { return len(row.Turns) == legs && !row.Runs() && len(row.PushChores) == 0 })
	var sent []string
	for _, record := range p.records(missionID) {
		if record.GetDelivery().GetDueAt() != nil && p.destination(record) != "" {
			var mission api.Mission
			rig.Check(json.Unmarshal(rig.Must(p.Log.Blobs.Get(p.t.Context(), record.GetBody())), &mission))
			sent = append(sent, fmt.Sprint(mission.Turn, ":", mission.Status))
		}
	}
	slices.Sort(sent)
	return strings.Join(sent, " ")
}

// destination is the URL of a delivery's next attempt, or empty if there will be none.
func (p pusher) destination(record *webhooksv1.Record) string {
	webhook, err := deliveries.Destination(p.t.Context(), p.Log, record)
	if errors.Is(err, deliveries.ErrConfigDeleted) {
		return ""
	}
	rig.Check(err)
	url, _, err := p.keys.Reveal(p.t.Context(), webhook, record.GetDelivery().GetMissionId())
	return rig.Must(url, err)
}

func (p pusher) records(missionID string) (records []*webhooksv1.Record) {
	rig.Must(deliveries.Scan(p.t.Context(), p.Log, deliveries.Key{Mission: missionID}, time.Time{}, deliveries.Span{}, func(entry deliveries.Entry) (bool, error) {
		records = append(records, entry.Record)
		return true, nil
	}))
	return records
}

func TestPushIsOpenedOnceForEachLaterEnding(t *testing.T) {
	p := newPusher(t)
	p.Another()
	p.Another()
	id := p.agent.Run("before any config")
	turn := p.agent.Claim(rig.Must(p.send(rig.Message(id, "ask"), "a")))
	turn.Suspend(signal("go"))
	rig.Check(p.set(id, "b"))
	rig.Check(p.signal(p.agent, id, "go", "", ""))
	p.agent.Resume(id).Complete("May I?", rig.Approval("x"))
	equal(t, "after a wait and a question", p.opened(p.Rig, id, 3), "2:completed 2:completed")

	rig.Check(p.set(id, "b"))
	rig.Must(p.Missions.Cancel(t.Context(), p.Owner, p.agent.ID, id))
	equal(t, "after a cancel", p.opened(p.Rig, id, 4), "2:completed 2:completed 3:canceled 3:canceled")
	rig.Check(p.service.DeletePush(t.Context(), p.Owner, p.agent.ID, id, "b"))
	equal(t, "after a delete", p.opened(p.Rig, id, 4), "2:completed 3:canceled")
	rig.Check(p.set(id, "b"))
	p.agent.Begin(rig.Message(id, "more")).Complete("done")
	equal(t, "after the id is used again", p.opened(p.Rig, id, 5), "2:completed 3:canceled 4:completed 4:completed")
	p.idle(time.Now().Add(time.Hour))
}

func TestPushOutlastsItsGatewayAPauseAndRetention(t *testing.T) {
	p := newPusher(t)
	p.StopTimers()
	turn := p.agent.Claim(rig.Must(p.send(rig.Input("work"), "kept")))
	rig.Check(p.set(turn.ID, "deleted"))
	rig.Check(p.Missions.Pause(t.Context(), p.Owner, p.agent.ID, true))
	turn.Complete("done")
	rig.Check(p.set(turn.ID, "kept"))
	rig.Check(p.set(turn.ID, "late"))
	expire := func() {
		rig.Check(p.Index.Sync(t.Context(), p.agent.Agent))
		rig.Check(erase.New(p.Log, p.Index, p.Desk).Expire(t.Context(), time.Now().Add(time.Hour)))
	}
	expire()
	rig.Check(p.service.DeletePush(t.Context(), p.Owner, p.agent.ID, turn.ID, "deleted"))
	equal(t, "by a gateway with a new index", p.opened(p.Another(), turn.ID, 1), "1:completed")
	expire()
	rig.Refused(t, "once it is notified", second(p.Missions.Get(t.Context(), p.Owner, p.agent.ID, turn.ID)), http.StatusNotFound)
}

func TestAnOpenedPushFollowsTheLastChangeOfItsConfig(t *testing.T) {
	p := newPusher(t)
	turn, base := p.agent.Claim(rig.Must(p.send(rig.Input("work"), "a"))), p.url
	turn.Complete("done")
	p.opened(p.Rig, turn.ID, 1)
	first := p.records(turn.ID)[0]

	p.url = base + "/by-message"
	p.agent.Claim(rig.Must(p.send(rig.Message(turn.ID, strings.Repeat("large ", 100_000)), "a"))).Complete("done")
	p.opened(p.Rig, turn.ID, 2)
	equal(t, "after a message", p.destination(first), p.url)

	p.StopTimers()
	p.url = base + "/set"
	rig.Check(p.set(turn.ID, "a"))
	equal(t, "as soon as a set has answered", p.destination(first), p.url)
	owed := p.agent.Until(turn.ID, func(row index.Mission) bool { return len(row.PushChores) == 1 }).PushChores[0]
	rig.Check(p.service.DeletePush(t.Context(), p.Owner, p.agent.ID, turn.ID, "a"))
	rig.Check(deliveries.MarkChange(t.Context(), p.Log, p.agent.Agent, turn.ID, owed.Config, owed.Position))
	equal(t, "after a delete, and a gateway that was slow with the set", p.destination(first), "")
}

func TestPushComesWithAnEntryAndLeavesItsDeadline(t *testing.T) {
	p := newPusher(t)
	first := p.agent.Begin(rig.Input("first"))
	queued := rig.Must(p.send(rig.When(api.Queue, rig.Input("second")), "a"))
	first.Complete("done")
	p.agent.Claim(queued).End(events.End{
		Status: eventsv1.Status_STATUS_COMPLETED, Pending: []*eventsv1.Interaction{rig.Approval("x")}, AnswerBy: timestamppb.New(time.Now().Add(time.Hour)),
	})
	equal(t, "the queued mission", p.opened(p.Rig, queued.Mission.ID, 1), "1:completed")
	equal(t, "its next chore", p.agent.Until(queued.Mission.ID, ended).Chore().Kind, index.Decline)
	equal(t, "notes, with none for the other", p.count(p.agent, func(event *eventsv1.Event) bool { return event.GetHandled() != nil }), 1)
	equal(t, "the other's deliveries", len(p.records(first.ID)), 0)
}

func TestPushConfigsAreCheckedAndLimited(t *testing.T) {
	p := newPusher(t)
	id := p.agent.Run("work")
	for name, bad := range map[string]missions.Push{
		"no URL":          {},
		"a long id":       {URL: p.url, ID: strings.Repeat("x", 257)},
		"a long token":    {URL: p.url, PushSecret: deliveries.PushSecret{Token: strings.Repeat("x", 8193)}},
		"a second header": {URL: p.url, PushSecret: deliveries.PushSecret{Token: "a\r\nHost: b"}},
		"no scheme":       {URL: p.url, PushSecret: deliveries.PushSecret{Credentials: "c"}},
	} {
		rig.Refused(t, name, second(p.service.SetPush(t.Context(), p.Owner, p.agent.ID, id, bad)), http.StatusBadRequest)
	}
	rig.Refused(t, "a private address", second(p.Missions.SetPush(t.Context(), p.Owner, p.agent.ID, id, missions.Push{URL: p.url})), http.StatusBadRequest)
	rig.Refused(t, "a stranger", second(p.service.Pushes(t.Context(), p.Stranger(), p.agent.ID, id)), http.StatusNotFound)
	for i := range 10 {
		rig.Check(p.set(id, fmt.Sprint(i)))
	}
	rig.Refused(t, "one more", p.set(id, "10"), http.StatusBadRequest)
	rig.Refused(t, "one more in a message", second(p.send(rig.Message(id, "more"), "10")), http.StatusBadRequest)
	equal(t, "a replacement", p.set(id, "3"), nil)
}

func TestPushTokenIsShownOnlyToItsUser(t *testing.T) {
	p := newPusher(t)
	agent, member := p.Team()
	request := rig.Input("work")
	request.Push = &missions.Push{URL: p.url, PushSecret: deliveries.PushSecret{Token: "t", Schemes: []string{"Bearer"}, Credentials: "c"}}
	id, owner := rig.Must(p.service.Start(t.Context(), member, agent.ID, request)).Mission.ID, p.Owner
	owner.OrgID = member.OrgID
	equal(t, "its user", rig.Must(p.service.Pushes(t.Context(), member, agent.ID, id))[0].Encode(), `{"token":"t","schemes":["Bearer"]}`)
	equal(t, "another", rig.Must(p.service.Pushes(t.Context(), owner, agent.ID, id))[0].Encode(), `{"schemes":["Bearer"]}`)
}
