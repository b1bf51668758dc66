package console

import (
	"net/url"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/approvals"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	pb "github.com/houston/houston/pkg/events/eventsv1"
)

func TestTheFormCarriesAPoolBothWays(t *testing.T) {
	form, _ := url.ParseQuery("runs=worker:&pool=refunds&model=m&tools=files&seconds=3")
	got, err := definitionOf(form)
	if want := (&pb.Settings{Worker: "refunds", Limits: &pb.Limits{Seconds: 3}}); err != nil || !proto.Equal(got.Settings, want) {
		t.Errorf("got %v, %v", got.Settings, err)
	}
	page := htmlOf(definitionForm(newAgentForm(directory.Agent{Settings: got.Settings}, directory.Choices{DefaultProvider: "p"}, nil), "", "Save", true))
	for _, want := range []string{`value="worker:" selected`, `name="pool" value="refunds"`} {
		if !strings.Contains(page, want) {
			t.Errorf("the form lacks %s", want)
		}
	}
	form.Set("pool", " ")
	if _, err := definitionOf(form); err == nil {
		t.Error("an agent with no pool would run on a model")
	}
}

func TestAStoryLeavesOutHiddenStepsAndTellsOfWorkers(t *testing.T) {
	hidden := func(event *pb.Event) *pb.Event {
		event.Mark = &pb.Mark{Hidden: true}
		return event
	}
	s := tell(started("go"), &pb.Event{Body: &pb.Event_AwaitsWorker{AwaitsWorker: "refunds"}},
		said("a"), hidden(called("1")), hidden(returned("1")), said("b"), called("2"),
		&pb.Event{Body: &pb.Event_Dismissed{Dismissed: &pb.Dismissed{Lost: true}}})
	var got []string
	for _, e := range s.entries {
		got = append(got, string(e.text)+e.name)
	}
	for _, step := range s.steps[1:] {
		got = append(got, step.label)
	}
	if want := "go|ab|tool|Waited for a worker|tool|Worker lost"; strings.Join(got, "|") != want {
		t.Errorf("got %q, want %q", got, want)
	}
	s.paused, s.workerWait = true, &api.Wait{Kind: api.WaitWorker, Name: "refunds"}
	if words := s.activity().words; !strings.Contains(words, "houston worker token --pool refunds") {
		t.Errorf("it says %q", words)
	}
}

func TestAStoryKeepsWhatAWorkerSaidBeforeItAskedForApproval(t *testing.T) {
	pending := []*pb.Interaction{{Kind: api.InteractionApproval, Id: "a1", Tool: "refund", Args: "{}"}, {Kind: api.InteractionQuestion, Id: "q1", Text: "Why?"}}
	words := "\n\n" + approvals.InWords(pending)
	for want, before := range map[string]*pb.Event{"go|Hello. Found it.|Why?": said(" Found it."), "go|Hello.||Why?": called("1")} {
		s := tell(started("go"), said("Hello."), before, said(words), ended(pb.Status_STATUS_COMPLETED, "Hello."+before.GetText()+words, pending...))
		var got []string
		for _, e := range s.entries {
			got = append(got, string(e.text))
		}
		if strings.Join(got, "|") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAStoryShowsWarningsAndCallsNoUnknownOutcomeAFailure(t *testing.T) {
	unknown := &pb.ToolEnded{Id: "1", IsError: true, FailureType: events.FailureUnknown}
	s := tell(started("go"), called("1"), &pb.Event{Body: &pb.Event_ToolEnded{ToolEnded: unknown}}, &pb.Event{Body: &pb.Event_Warned{Warned: "Low stock"}})
	if outcome := s.entries[1].outcome; outcome != "interrupted" {
		t.Errorf("a step that may have taken effect is shown as %s", outcome)
	}
	if last := s.entries[len(s.entries)-1]; string(last.text) != "Warning: Low stock" {
		t.Errorf("the last entry is %q", last.text)
	}
}
