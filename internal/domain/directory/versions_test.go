package directory_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func told(instructions string) *eventsv1.Settings {
	return &eventsv1.Settings{Program: "echo", Instructions: instructions}
}

// history checks the versions as a gateway has them that followed the stream, and as one that reads it anew.
func (w *world) history(id string, want ...string) {
	w.Helper()
	for _, d := range []*directory.Directory{w.b, w.open()} {
		agent := must(d.LatestAgent(w.ctx, w.operator.Caller, id))
		var got []string
		for _, listed := range must(d.Versions(w.ctx, w.operator.Caller, id, 0, 0)) {
			got = append(got, fmt.Sprintf("%d %v %d %s", listed.Number, listed.Changed, listed.Restores, must(d.Version(w.ctx, agent, listed.Number)).Settings.GetInstructions()))
		}
		if !slices.Equal(got, want) || !strings.HasPrefix(want[0], fmt.Sprint(agent.Version, " ")) {
			w.Errorf("at version %d, got %q, want %q", agent.Version, got, want)
		}
	}
}

func TestOnlyAChangeOfBehaviourMakesAVersion(t *testing.T) {
	w := single(t)
	owner, member := w.operator.Caller, w.user()
	owner.OrgID = w.team(w.operator)
	w.operator.Caller = owner
	must(w.a.AddMember(w.ctx, owner, "", member.UserID, directory.RoleAdmin))
	id := w.agent(owner).Log.ID
	must(w.a.Assign(w.ctx, owner, id, member.UserID))
	must(w.a.ChangeAgent(w.ctx, owner, id, func(d *directory.Definition) {
		d.Name, d.Budget, d.Settings.Concurrency, d.Settings.WhenBusy, d.Settings.Workspace = "New", &eventsv1.Budget{Usd: 1, Per: "day"}, 5, "queue", "shared"
	}, false))
	edit := func(d *directory.Definition) {
		d.Settings.Instructions, d.Settings.Limits = "two", &eventsv1.Limits{Seconds: 5}
	}
	if dry := must(w.a.ChangeAgent(w.ctx, owner, id, edit, true)); dry.Version != 2 {
		t.Errorf("a dry run would make version %d", dry.Version)
	}
	w.history(id, "1 [] 0 ")
	for range 2 {
		must(w.a.ChangeAgent(w.ctx, member.in(owner.OrgID), id, edit, false))
	}
	w.history(id, "2 [instructions limits] 0 two", "1 [] 0 ")
	latest := must(w.b.Version(w.ctx, must(w.b.LatestAgent(w.ctx, owner, id)), 0))
	if latest.UserID != member.UserID || latest.CredentialID != member.CredentialID || latest.Email == "" || latest.CreatedAt.Unix() <= 0 || latest.Settings.GetConcurrency() != 0 {
		t.Errorf("got %+v", latest)
	}
	w.refused(errOf(w.b.Versions(w.ctx, w.member(w.operator, owner.OrgID, directory.RoleUser).in(owner.OrgID), id, 0, 0)), "404 agent not found")
}

func TestChangesThatRaceGetAVersionEach(t *testing.T) {
	w := single(t)
	agent := w.agent(w.operator.Caller)
	w.race(8, 8, "", func(i int) error {
		return errOf(w.either(i).ChangeAgent(w.ctx, w.operator.Caller, agent.Log.ID, func(d *directory.Definition) { d.Settings.Instructions += "x" }, false))
	})
	for before, want := range map[int][]int{0: {9, 8, 7}, 7: {6, 5, 4}, 3: {2, 1}, 1: nil, 99: {9, 8, 7}} {
		var got []int
		for _, version := range must(w.b.Versions(w.ctx, w.operator.Caller, agent.Log.ID, before, 3)) {
			if got = append(got, version.Number); len(must(w.b.Version(w.ctx, agent, version.Number)).Settings.GetInstructions()) != version.Number-1 {
				t.Errorf("version %d has another's settings", version.Number)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("before %d: got %v, want %v", before, got, want)
		}
	}
	w.refused(errOf(w.b.Version(w.ctx, agent, 10)), "400 the agent has no version 10: its latest is 9")
}

func TestARollbackIsANewVersion(t *testing.T) {
	w := single(t)
	caller, id := w.operator.Caller, w.agent(w.operator.Caller).Log.ID
	w.refused(errOf(w.a.RollBack(w.ctx, caller, id, 0, 0)), "409 the agent has no earlier version")
	w.replaceSettings(id, told("two"))
	w.replaceSettings(id, &eventsv1.Settings{Program: "echo", Instructions: "three", Concurrency: 7, WhenBusy: "queue"})
	w.scheduled(must(w.b.RollBack(w.ctx, caller, id, 0, 0)).Settings, "7 queue private")
	for _, same := range []int{2, 4} {
		must(w.b.RollBack(w.ctx, caller, id, same, 0))
	}
	w.replaceSettings(id, told("five"))
	w.history(id, "5 [instructions] 0 five", "4 [instructions] 2 two", "3 [instructions] 0 three", "2 [instructions] 0 two", "1 [] 0 ")
	w.refused(errOf(w.a.RollBack(w.ctx, caller, id, 6, 0)), "no version 6")
	w.refused(errOf(w.a.RollBack(w.ctx, w.signIn(w.credentials.APIKey).Caller, id, 1, 0)), "403")
}

func TestARollbackFromAStalePageIsRefusedAndARepeatedOneIsDoneOnce(t *testing.T) {
	w := single(t)
	caller, id := w.operator.Caller, w.agent(w.operator.Caller).Log.ID
	w.replaceSettings(id, told("two"))
	w.replaceSettings(id, told("three"))
	w.refused(errOf(w.b.RollBack(w.ctx, caller, id, 1, 2)), "409 the agent was changed meanwhile, and is now at version 3")
	must(w.a.RollBack(w.ctx, caller, id, 2, 3))
	must(w.b.RollBack(w.ctx, caller, id, 2, 3))
	w.refused(errOf(w.b.RollBack(w.ctx, caller, id, 1, 3)), "is now at version 4")
	w.history(id, "4 [instructions] 2 two", "3 [instructions] 0 three", "2 [instructions] 0 two", "1 [] 0 ")
}

func TestTheRecordsOfFormat1AreNumberedAsTheyAreRead(t *testing.T) {
	w := single(t)
	id := ids.New(ids.Short)
	for _, record := range [][2]string{{"A", "one"}, {"B", "one"}, {"B", "two"}} {
		must(w.log.Control.Append(w.ctx, stream.Write{
			Subject: "houston.control.agent." + w.operator.OrgID + "." + id, Guard: everything, Head: w.head(), OperationID: ids.New(ids.Long),
			Data: fmt.Appendf(nil, `{"agents":[{"orgId":%q,"id":%q,"name":%q,"settings":{"program":"echo","instructions":%q}}]}`, w.operator.OrgID, id, record[0], record[1]),
		}))
	}
	w.replaceSettings(id, told("three"))
	w.history(id, "3 [instructions] 0 three", "2 [instructions] 0 two", "1 [] 0 one")
}

func TestALostRecordRenumbersNoVersion(t *testing.T) {
	w := single(t)
	agent := w.agent(w.operator.Caller)
	w.replaceSettings(agent.Log.ID, told("two"))
	lost := w.head()
	w.replaceSettings(agent.Log.ID, told("three"))
	w.ok(w.b.Confirm(w.ctx))
	w.ok(w.log.Control.Delete(w.ctx, lost))
	w.refused(errOf(w.b.Version(w.ctx, agent, 2)), "version 2 was lost")
	w.b = w.open()
	w.history(agent.Log.ID, "3 [instructions] 0 three", "1 [] 0 ")
}

func TestACandidateIsCheckedAndNotStored(t *testing.T) {
	w := single(t)
	key, id := w.signIn(w.credentials.APIKey).Caller, w.agent(w.operator.Caller).Log.ID
	before := w.head()
	got := must(w.b.Candidate(w.ctx, key, id, &eventsv1.Settings{Tools: []string{" Files"}, Concurrency: 3}))
	if !proto.Equal(got, &eventsv1.Settings{Tools: []string{"files"}}) || w.head() != before {
		t.Errorf("got %v, and %d events", got, w.head()-before)
	}
	w.refused(errOf(w.b.Candidate(w.ctx, key, id, &eventsv1.Settings{Tools: []string{"shell"}})), "400 the shell is not open")
	org := w.team(w.operator)
	user, shared := w.member(w.operator, org, directory.RoleUser), w.agent(w.operator.in(org)).Log.ID
	must(w.a.Assign(w.ctx, w.operator.in(org), shared, user.UserID))
	w.refused(errOf(w.b.Candidate(w.ctx, user.in(org), shared, told("mine"))), "403")
}
