package survey_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/survey"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// queueOf reads the queue of a rig's newest agent.
func queueOf(t *testing.T, r *rig.Rig, queue *survey.Queue) *survey.Queue {
	service := survey.New(r.Log, r.Index, r.Directory)
	agents := rig.Must(service.Activities(t.Context(), r.Owner))
	agent := agents[len(agents)-1]
	rig.Check(r.Index.SyncBooks(t.Context(), agent.Log))
	rig.Check(service.ReadQueue(t.Context(), agent, queue))
	return queue
}

func holdsOf(places []survey.Place) (holds []string) {
	names := map[survey.Hold]string{
		survey.HoldBusy: "busy", survey.HoldScope: "scope", survey.HoldPaused: "paused", survey.HoldBudget: "budget", survey.HoldStartTime: "time",
	}
	for _, place := range places {
		holds = append(holds, place.Title+" "+names[place.Hold])
	}
	return holds
}

func TestTheLineIsInTheOrderInWhichItRuns(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	running := agent.Begin(rig.In("a", "a0"))
	for _, name := range []string{"a1", "b1", "b2", "c1", "a2"} {
		agent.Send(rig.When(api.Queue, rig.In(name[:1], name)))
	}
	agent.Send(rig.When(api.Interrupt, rig.In("c", "c0")))
	line := queueOf(t, r, &survey.Queue{}).Line
	if got, want := holdsOf(line), []string{"c0 busy", "a1 scope", "b1 busy", "b2 scope", "c1 scope", "a2 scope"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	for _, place := range line {
		running.Complete("done")
		running = agent.Resume(place.MissionID) // It would wait for ever if another had the one lane.
	}
}

func TestAScopeThatHasSpentItsBudgetAndAStartTimeAreSetAside(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	running := agent.Begin(rig.In("spender", "running"))
	for i := range survey.QueueLength + 1 {
		agent.Send(rig.When(api.Queue, rig.In("spender", "spender"+strconv.Itoa(i))))
	}
	agent.Send(rig.When(api.Queue, rig.In("other", "other")))
	for _, days := range []int{3, 1, 2} {
		later := rig.Input(fmt.Sprint("day", days))
		later.StartAt = api.Time{Time: time.Now().AddDate(0, 0, days)}
		agent.Send(later)
	}
	queue := queueOf(t, r, &survey.Queue{})
	if len(queue.Line) != survey.QueueLength {
		t.Errorf("the line has %d places", len(queue.Line))
	}
	running.Pay("2", time.Now())
	agent.SetBudget(api.LevelScope, 1)
	if got, want := holdsOf(slices.Concat(queueOf(t, r, queue).Line, queue.Aside)), []string{"other busy", "spender0 budget", "day1 time", "day2 time", "day3 time"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	agent.SetBudget(api.LevelAgent, 1)
	if got := holdsOf(queueOf(t, r, queue).Line); !slices.Equal(got, []string{"other budget"}) {
		t.Errorf("with the agent's budget spent, got %q", got)
	}
}

func TestPagesOfScopesHaveEachOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, service := r.NewAgent(), survey.New(r.Log, r.Index, r.Directory)
	emptied := agent.Begin(rig.In("emptied", "go"))
	emptied.Write("kept.txt", "text")
	emptied.Complete("done")
	rig.Check(r.Missions.Delete(t.Context(), r.Owner, agent.ID, emptied.ID))
	agent.Begin(rig.Input("in no named scope"))
	want := []string{""}
	for i := range survey.ScopesPerPage + 2 {
		want = append(want, "user "+strconv.Itoa(i))
		for range 2 {
			agent.Send(rig.When(api.Queue, rig.In(want[i+1], "go")))
		}
	}
	found := rig.Must(r.Directory.Agent(t.Context(), r.Owner, agent.ID))
	var got []string
	for after, pages := "", 0; pages == 0 || after != ""; pages++ {
		scopes, next, err := service.Scopes(t.Context(), found, after)
		rig.Check(err)
		for _, scope := range scopes {
			if got = append(got, scope.Name); scope.HasFiles != (scope.Name == "") || (scope.Name != "" && scope.Queued != 2) {
				t.Errorf("got %+v", scope)
			}
		}
		after = next
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q", got)
	}
	if scopes := rig.Must(service.FindScope(t.Context(), found, "emptied")); len(scopes) != 1 || scopes[0].Name != "emptied" {
		t.Errorf("by its name, got %+v", scopes)
	}
}
