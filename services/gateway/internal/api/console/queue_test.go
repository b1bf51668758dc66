package console

import (
	"fmt"
	"strings"
	"testing"

	"github.com/houston/houston/pkg/api"
	pb "github.com/houston/houston/pkg/events/eventsv1"
)

func queued(input string) *pb.Event {
	return &pb.Event{MissionId: "mission", Body: &pb.Event_Queued{Queued: &pb.Queued{Input: input, Mission: &pb.Mission{Scope: "<ann>"}}}}
}

func TestSteersInterruptsAndWithdrawalsAreTold(t *testing.T) {
	const completed, canceled = pb.Status_STATUS_COMPLETED, pb.Status_STATUS_CANCELED
	steered := &pb.Event{Body: &pb.Event_Steered{Steered: &pb.Steered{Input: "left"}}}
	interrupted, withdrawal := ended(canceled, ""), ended(canceled, "")
	interrupted.GetEnded().Interrupted, withdrawal.Turn = true, 1
	for _, test := range []struct {
		events            []*pb.Event
		entries, timeline string
	}{
		{[]*pb.Event{started("go"), said("a"), steered, said("b"), ended(completed, "b")}, "input go|text a|input left|text b|", "Steered by a message: left|Completed: |"},
		{[]*pb.Event{started("go"), said("a"), interrupted}, "input go|text a|note Interrupted by a later request|", "|Interrupted: |"},
		{[]*pb.Event{queued("go"), withdrawal}, "withdrawn go|note Canceled|", "Canceled: Turn 1 was withdrawn before it ran|"},
		{[]*pb.Event{started("go"), queued("more"), ended(canceled, "")}, "input go|withdrawn more|note Canceled|", "|Canceled: |"},
		{[]*pb.Event{started("go"), ended(completed, "", &pb.Interaction{Kind: "approval", Tool: "write"}), ended(canceled, "")}, "input go|tool |note Canceled|", "Waiting: |write: Canceled|Canceled: What it waited for was withdrawn|"},
	} {
		var entries, timeline strings.Builder
		s := tell(test.events...)
		for _, e := range s.entries {
			fmt.Fprintf(&entries, "%s %s|", e.kind, e.text)
		}
		for _, step := range s.steps {
			fmt.Fprintf(&timeline, "%s: %s|", step.label, step.detail)
		}
		if entries.String() != test.entries || !strings.HasSuffix(timeline.String(), test.timeline) {
			t.Errorf("got %q and %q, want %q and %q", &entries, &timeline, test.entries, test.timeline)
		}
	}
}

func TestALongQueueShowsItsFirstMessagesAndReadsEachOnce(t *testing.T) {
	s, reads := newStory("agent"), 0
	var positions []uint64
	for position := range uint64(shownQueued + 5) {
		positions = append(positions, position)
	}
	for _, left := range [][]uint64{positions, positions[1:]} {
		err := s.setQueue(api.Queued, left, func(position uint64) (*pb.Event, error) {
			reads++
			return queued(fmt.Sprintf("<b>%d.", position)), nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	html := htmlOf(queueView(s)) + htmlOf(missionFacts("", s))
	if reads != shownQueued+1 || s.status() != "queued" || strings.Contains(html, "&gt;0.") {
		t.Errorf("after %d reads it is %s, with %s", reads, s.status(), html)
	}
	for _, want := range []string{"&lt;b&gt;1.", "and 4 more queued", "&lt;ann&gt;"} {
		if !strings.Contains(html, want) {
			t.Errorf("%q is not in %s", want, html)
		}
	}
}

func TestAQueuedAnswerTakesTheApprovalsFormAway(t *testing.T) {
	s := tell(started("go"), ended(pb.Status_STATUS_COMPLETED, "", &pb.Interaction{Kind: "approval", Id: "1"}))
	s.mission.ID = "mission"
	err := s.setQueue(api.Queued, []uint64{9}, func(uint64) (*pb.Event, error) { return queued(""), nil })
	if html := pendingOf(s) + htmlOf(queueView(s)); err != nil || strings.Contains(html, "<form") || !strings.Contains(html, "An answer to the request") {
		t.Errorf("got %s, %v", html, err)
	}
}
