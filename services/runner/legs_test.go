package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/model"
	"github.com/houston/houston/services/runner/internal/tools/toolbox"
)

// tellHistory sleeps in a turn's first leg, and ends its second by telling what it knows of earlier turns.
func tellHistory(ctx context.Context, turn runtimes.Turn) (outcome runtimes.Outcome, err error) {
	command := turn.Info().Command
	if command.GetWoken() == nil {
		return runtimes.Outcome{Wait: nap()}, errors.Join(turn.Text("zzz"), turn.Record(step("before")))
	}
	history, err := turn.History(ctx)
	for _, past := range history {
		outcome.Result += fmt.Sprintf("[%s: %d steps, %v, %q]", past.Command.GetInput(), len(past.Steps), past.Ended.GetStatus(), past.Streamed)
	}
	if n := len(history); n > 0 && history[n-1].End != command.GetPrevious().GetEnd() {
		outcome.Result += " and a gap"
	}
	return outcome, errors.Join(err, turn.Record(step("after")))
}

func TestTurnOfSeveralLegsIsOneInTheHistory(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	m, conversation := newMission(t, cluster.Log(), ids.New(ids.Short)), ids.New(ids.Long)
	launch(t, cluster.Connect(), tellHistory)
	sleep := func(input string, previous *eventsv1.Span) (first uint64) {
		start := firstTurn("test")
		start.Started.Input, start.Started.Previous, start.Started.Mission = input, previous, &eventsv1.Mission{ConversationId: conversation}
		m.follow(m.inbox.Begin(start)).suspension()
		return m.command.Position
	}
	wake := func(previous *eventsv1.Span, want string) *eventsv1.Span {
		t.Helper()
		m.wake(&eventsv1.Started{Previous: previous})
		if ended := m.ending(); ended.GetResult() != want {
			t.Errorf("got %v, want %s", ended, want)
		}
		return &eventsv1.Span{Start: m.command.Position, End: m.last().Position}
	}
	const both = `[whole: 2 steps, STATUS_COMPLETED, ""][cut: 1 steps, STATUS_CANCELED, "zzz"]`

	sleep("whole", nil)
	whole := wake(nil, "")
	sleep("cut", whole)
	interrupt := &eventsv1.Ended{Status: eventsv1.Status_STATUS_CANCELED, Interrupted: true}
	cut := &eventsv1.Span{
		Start: m.command.Position, End: m.tell(&eventsv1.Event{Turn: 1, Seq: m.last().Event.GetSeq() + 1, Body: &eventsv1.Event_Ended{Ended: interrupt}}).Position,
	}
	doomed := sleep("doomed", cut)
	third := wake(cut, both)

	// The wake tells of an erasure whose events are still there.
	sleep("told", third)
	wake(cut, both+" and a gap")

	// This erasure has freed only the first leg's command so far, and no command tells of it.
	sleep("untold", third)
	m.erase(doomed)
	wake(third, both+" and a gap")
}

// shortLived is a turn whose runner leaves it as soon as it has stored one step.
type shortLived struct{ runtimes.Turn }

func (s shortLived) Record(step *eventsv1.Event) error {
	return errors.Join(s.Turn.Record(step), runtimes.ErrHandOver)
}

func (s shortLived) RecordSoon(step *eventsv1.Event) error {
	return errors.Join(s.Turn.RecordSoon(step), runtimes.ErrHandOver)
}

func TestModelTurnChangesRunnersAfterEveryStepOfEveryLeg(t *testing.T) {
	t.Parallel()
	server := mockmodel.Start(t, mockmodel.Script(
		[]mockmodel.ToolCall{{Name: "write_file", Args: `{"path":"a","content":"mine"}`}, {Name: "sleep", Args: `{"seconds":60}`}},
		[]mockmodel.ToolCall{
			{Name: "delegate", Args: `{"agent":"` + helperID + `","input":"one"}`}, {Name: "read_file", Args: `{"path":"a"}`},
			{Name: "delegate", Args: `{"agent":"` + helperID + `","input":"two"}`},
		},
	))
	file, err := config.Load(saveConfig(t, fmt.Sprintf("providers: {p: {kind: anthropic, baseUrl: %q}}", server.BaseURL(mockmodel.Anthropic))))
	if err != nil {
		t.Fatal(err)
	}
	tools, err := toolbox.New(file, os.Getenv, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tools.Close)
	loop, err := model.Connect(file.Providers, os.Getenv, tools)
	if err != nil {
		t.Fatal(err)
	}
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	launch(t, cluster.Connect(), func(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
		return loop.Run(ctx, shortLived{turn})
	})

	m := beginLead(t, log, &eventsv1.Started{Settings: &eventsv1.Settings{Provider: "p", Model: "m", Tools: []string{"files", "time"}}})
	m.suspension()
	m.wake(&eventsv1.Started{}) // With no files, as if another turn had deleted the one.
	answers := map[string]uint64{}
	for _, child := range m.suspension().GetChildren() {
		answers[child.GetCallId()] = m.tell(&eventsv1.Event{Body: &eventsv1.Event_Reported{Reported: &eventsv1.Reported{Content: "did " + child.GetInput()}}}).Position
	}
	m.wake(&eventsv1.Started{Woken: &eventsv1.Woken{Cause: events.WokenByChildren, Answers: answers}})
	result := m.ending().GetResult()
	if want := []string{"a", "The sleep is over", "did one", "no such file", "list_files", "did two"}; !slices.EqualFunc(strings.Split(result, "\n"), want, strings.Contains) {
		t.Errorf("got %q after %s", result, m.types())
	}
	var streamed strings.Builder
	for _, record := range m.records {
		streamed.WriteString(record.Event.GetText())
	}
	if types := m.types(); streamed.String() != "Step 1. Step 2. "+result || server.Calls() != 3 || strings.Count(types, "tool_started") != 5 || strings.Contains(types, "sync") {
		t.Errorf("streamed %q in %d calls of the model: %s", &streamed, server.Calls(), types)
	}
}
