package survey_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/erase"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/survey"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

var large = strings.Repeat("x", 300<<10)

// requireAsks checks the count, and the pages in both orders.
func requireAsks(t *testing.T, r *rig.Rig, service *survey.Service, want ...string) {
	t.Helper()
	agents, count := rig.Must(service.Activities(t.Context(), r.Owner)), 0
	for _, agent := range agents {
		count += agent.Asks
	}
	for _, newestFirst := range []bool{false, true} {
		var got []string
		query := survey.AskQuery{NewestFirst: newestFirst, Limit: 2}
		for page := rig.Must(service.Asks(agents, query)); len(page) > 0; page = rig.Must(service.Asks(agents, query)) {
			for _, ask := range page {
				got, query.After = append(got, ask.MissionID), ask.Position
			}
		}
		if newestFirst {
			slices.Reverse(got)
		}
		if count != len(want) || !slices.Equal(got, want) {
			t.Fatalf("got %d and %v, want %v", count, got, want)
		}
	}
}

func TestAsksAreCountedExactly(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ctx, service, a, b := t.Context(), survey.New(r.Log, r.Index, r.Directory), r.NewAgent(), r.NewAgent()
	ask := func(agent rig.Agent, result string) string {
		turn := agent.Begin(rig.Input("go"))
		turn.Complete(result, rig.Approval("call"))
		return turn.ID
	}
	answered, canceled, deleted, delayed, huge := ask(a, ""), ask(b, ""), ask(a, ""), ask(b, ""), ask(a, large)
	a.Begin(rig.Input("asks nothing")).Complete(large)
	requireAsks(t, r, service, answered, canceled, deleted, delayed, huge)

	later := rig.Message(delayed, "later")
	later.StartAt.Time = time.Now().Add(24 * time.Hour)
	b.Send(later)
	busy := a.Begin(rig.Input("busy"))
	queued := a.Send(rig.When(api.Queue, rig.Message(answered, "no")))
	rig.Must(r.Missions.Cancel(ctx, r.Owner, b.ID, canceled))
	requireAsks(t, r, service, deleted, delayed, huge)

	busy.Complete("done")
	a.Claim(queued).Complete("and now?", rig.Approval("again"))
	rig.Check(r.Missions.Delete(ctx, r.Owner, a.ID, deleted))
	expiring := b.Begin(rig.Input("expires"))
	expiring.End(events.End{Status: eventsv1.Status_STATUS_COMPLETED, Pending: []*eventsv1.Interaction{rig.Approval("call")}, AnswerBy: timestamppb.Now()})
	b.Until(expiring.ID, func(row index.Mission) bool { return len(row.Turns) == 2 })
	b.Resume(expiring.ID).Complete("nobody answered")
	rig.Check(erase.New(r.Log, r.Index, r.Desk).Expire(ctx, time.Now().Add(time.Hour)))
	requireAsks(t, r, service, delayed, huge, answered)

	rebuilt := r.Another()
	requireAsks(t, rebuilt, survey.New(rebuilt.Log, rebuilt.Index, rebuilt.Directory), delayed, huge, answered)
}

func TestAChildAsksAndARehearsalDoesNot(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ctx, helper := t.Context(), r.NewAgent()
	boss := r.NewAgent()
	boss.Run("rehearsed")
	offer := directory.Offer{Providers: map[string]config.Orgs{"mock": {All: true}}, Programs: map[string]config.Orgs{"echo": {All: true}}}
	rig.Check(directory.PublishOffer(ctx, r.Log, offer, func(string, string) bool { return false }))
	request := missions.RehearsalRequest{RehearsalRequest: api.RehearsalRequest{Last: 1, Settings: []byte(`{"provider":"mock","model":"m"}`)}}
	rig.Must(missions.NewRehearsals(r.Missions).Start(ctx, r.Owner, boss.ID, request))
	var copies []index.Mission
	_, news, release := r.Streams.Org(ctx, r.Owner, events.Agent{Partition: boss.Partition, Org: boss.Org, ID: "*"})
	defer release()
	for {
		if copies = rig.Must(r.Index.Search(ctx, []events.Agent{boss.Twin()}, index.Criteria{}, math.MaxUint64, 1)); len(copies) > 0 && copies[0].Runs() {
			break
		}
		<-news
	}
	command := rig.Must(r.Reader().At(ctx, boss.Twin(), copies[0].Last().Start))
	asking := events.End{Lease: events.Lease{Start: command.Position}, Status: eventsv1.Status_STATUS_COMPLETED, Pending: []*eventsv1.Interaction{rig.Approval("call")}}
	rig.Must(r.Log.Agent(boss.Twin()).FromCommand(command).Commit(ctx, asking))

	parent, child := boss.Begin(rig.Input("delegates")), ids.Ordered(time.Now())
	parent.Suspend(&eventsv1.Wait{Kind: api.WaitChildren, Children: []*eventsv1.Child{{CallId: "call", Agent: helper.ID, Id: child, Input: "help"}}})
	boss.AwaitChildren(parent)
	helper.Resume(child).Complete("may I?", rig.Approval("call"))
	requireAsks(t, r, survey.New(r.Log, r.Index, r.Directory), child)
}

// endInFormat1 stores a large ending as format 1 did, whose outline says nothing of what is pending.
func endInFormat1(t *testing.T, r *rig.Rig, agent rig.Agent, pending ...*eventsv1.Interaction) string {
	ctx, id, log := t.Context(), ids.Ordered(time.Now()), r.Log.Agent(agent.Agent)
	fold := log.From(events.State{})
	rig.Check(fold.CatchUp(ctx, func(events.Record) {}))
	command := rig.Must(fold.Commit(ctx, events.Start{MissionID: id, Turn: 1, Started: &eventsv1.Started{Mission: &eventsv1.Mission{ConversationId: id}}}))
	whole := rig.Must(events.Decide(fold.State, events.End{Lease: events.Lease{Start: command.Position}, Status: eventsv1.Status_STATUS_COMPLETED, Result: large, Pending: pending}))
	outline := events.Outline(whole)
	outline.GetEnded().Pending, outline.Spilled = nil, rig.Must(log.Blobs.Put(ctx, agent.Agent, id, rig.Must(protojson.Marshal(whole))))
	rig.Must(log.Append(ctx, command.Position, []*eventsv1.Event{outline}))
	return id
}

func TestLargeEndingsOfFormat1AreReadOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	service, agent := survey.New(r.Log, r.Index, r.Directory), r.NewAgent()
	first := endInFormat1(t, r, agent, rig.Approval("call"))
	endInFormat1(t, r, agent)
	second, turn := endInFormat1(t, r, agent, rig.Approval("call")), agent.Begin(rig.Input("new"))
	turn.Complete("may I?", rig.Approval("call"))
	requireAsks(t, r, service, first, second, turn.ID)
	rig.Must(r.Missions.Cancel(t.Context(), r.Owner, agent.ID, first))
	before := r.Log.Conn.Stats().InBytes
	if requireAsks(t, r, service, second, turn.ID); r.Log.Conn.Stats().InBytes-before > uint64(len(large)) {
		t.Error("an ending was read again")
	}
}

func TestAnAskWhoseBlobIsLostIsListedUntilItIsDismissed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ctx, service, agent := t.Context(), survey.New(r.Log, r.Index, r.Directory), r.NewAgent()
	turn := agent.Begin(rig.Input("go"))
	turn.Complete(large, rig.Approval("call"))
	ask := rig.Must(service.Asks(rig.Must(service.Activities(ctx, r.Owner)), survey.AskQuery{Limit: 1}))[0]
	if err := r.Missions.Dismiss(ctx, r.Owner, agent.ID, turn.ID, ""); !errors.Is(err, missions.ErrAnswered) {
		t.Fatalf("dismissing a sound ask unseen got %v", err)
	}
	r.Log.Blobs.Drop(ctx, rig.Must(r.Reader().Outline(ctx, agent.Agent, ask.Position)).GetSpilled())
	requireAsks(t, r, service, turn.ID)
	if mission, _, err := service.ReadAsk(ctx, ask); err != nil || mission.ID != turn.ID || mission.PendingInteraction != nil {
		t.Errorf("got %+v, %v", mission, err)
	}
	rig.Check(r.Missions.Dismiss(ctx, r.Owner, agent.ID, turn.ID, ""))
	requireAsks(t, r, service)
}

func TestFindingWhatWaitsReadsNoLargeEndingThatAsksNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	service, agent := survey.New(r.Log, r.Index, r.Directory), r.NewAgent()
	agent.Begin(rig.Input("asks nothing")).Complete(large)
	agents, before := rig.Must(service.Activities(t.Context(), r.Owner)), r.Log.Conn.Stats().InBytes
	found, _, err := service.Missions(t.Context(), agents, withStatus(api.Waiting))
	if read := r.Log.Conn.Stats().InBytes - before; err != nil || len(found) > 0 || read > uint64(len(large)) {
		t.Errorf("got %v, %v, after reading %d bytes", found, err, read)
	}
}
