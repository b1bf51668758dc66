package survey_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/survey"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// surveyed describes each mission by its title, its status and what it waits for.
func surveyed(t *testing.T, r *rig.Rig, query *survey.Query) (lines []string, summaries []survey.Summary) {
	service := survey.New(r.Log, r.Index, r.Directory)
	query.Limit = cmp.Or(query.Limit, 50)
	summaries, _, err := service.Missions(t.Context(), rig.Must(service.Activities(t.Context(), r.Owner)), query)
	rig.Check(err)
	for _, s := range summaries {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(s.Title, " ", s.Status, " ", s.WaitsFor)))
	}
	return lines, summaries
}

func TestActivitiesAreTheCallersAgentsAndWhatTheyRun(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	idle, member := r.Team()
	idle.Run("ended")
	running, service := r.NewAgent().Begin(rig.Input("go")), survey.New(r.Log, r.Index, r.Directory)
	if got := rig.Must(service.Activities(t.Context(), r.Owner)); len(got) != 2 || len(got[0].Inbox.Running) != 0 || got[1].Inbox.Running[0].MissionID != running.ID {
		t.Errorf("the owner got %+v", got)
	}
	if got := rig.Must(service.Activities(t.Context(), member)); len(got) != 1 || got[0].Log != idle.Agent {
		t.Errorf("the member got %+v", got)
	}
}

func TestASurveyMergesAgentsNewestFirst(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	a, b := r.NewAgent(), r.NewAgent()
	a.Run("one")
	b.Begin(rig.Input("two")).Complete("may I?", rig.Approval("call"))
	a.Begin(rig.Input("three")).End(events.End{Status: eventsv1.Status_STATUS_FAILED, Error: "broken"})
	b.Begin(rig.Input("four"))

	all := []string{"four running", "three failed", "two completed approval", "one completed"}
	got, summaries := surveyed(t, r, &survey.Query{})
	if !slices.Equal(got, all) {
		t.Fatalf("got %q", got)
	}
	for i, s := range summaries {
		if s.AgentSlug != []string{b.ID, a.ID}[i%2] || s.Result+s.Error != "" {
			t.Errorf("%s has the wrong agent, or keeps a text: %+v", s.Title, s)
		}
	}
	if got, _ := surveyed(t, r, withStatus(api.Completed)); !slices.Equal(got, all[3:]) {
		t.Errorf("the completed are %q", got)
	}
	service := survey.New(r.Log, r.Index, r.Directory)
	_, older, _ := service.Missions(t.Context(), rig.Must(service.Activities(t.Context(), r.Owner)), &survey.Query{Limit: 1})
	if got, _ := surveyed(t, r, &survey.Query{Older: older}); !slices.Equal(got, all[1:]) {
		t.Errorf("before the newest are %q", got)
	}
	byID := withStatus(api.Running)
	byID.ID = summaries[1].ID
	if got, _ := surveyed(t, r, byID); !slices.Equal(got, all[1:2]) {
		t.Errorf("an id finds %q", got)
	}
}

func withStatus(status api.Status) *survey.Query {
	return &survey.Query{Criteria: index.Criteria{Statuses: []api.Status{status}}}
}

func TestAQueryThatIsUsedAgainReadsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, query := r.NewAgent(), &survey.Query{}
	agent.Run("kept")
	deleted, turn := agent.Run("deleted"), agent.Begin(rig.Input("ends"))
	surveyed(t, r, query)
	turn.Complete("done")
	rig.Check(r.Missions.Delete(t.Context(), r.Owner, agent.ID, deleted))
	if got, _ := surveyed(t, r, query); !slices.Equal(got, []string{"ends completed", "kept completed"}) {
		t.Errorf("got %q", got)
	}

	service := survey.New(r.Log, r.Index, r.Directory)
	agents := rig.Must(service.Activities(t.Context(), r.Owner))
	r.Log.Conn.Close()
	if got, _, err := service.Missions(t.Context(), agents, query); len(got) != 2 || err != nil {
		t.Errorf("with no log to read, got %d missions and %v", len(got), err)
	}
}

func TestASurveyFindsWhatIsQueuedAndWhatWaits(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, query := r.NewAgentWith(&eventsv1.Settings{WhenBusy: string(api.Queue)}), &survey.Query{}
	agent.Begin(rig.Input("asks")).Complete("may I?", rig.Approval("call"))
	agent.Run("done")
	running, next := agent.Begin(rig.Input("runs")), agent.Send(rig.Input("next"))
	for status, want := range map[api.Status]string{api.Queued: "next queued", api.Waiting: "asks completed approval"} {
		if got, _ := surveyed(t, r, withStatus(status)); !slices.Equal(got, []string{want}) {
			t.Errorf("the %s are %q", status, got)
		}
	}
	surveyed(t, r, query)
	running.Complete("done")
	agent.Claim(next)
	if got, _ := surveyed(t, r, query); got[0] != "next running" {
		t.Errorf("once it has left the queue, got %q", got)
	}
}
