package console

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	pb "github.com/houston/houston/pkg/events/eventsv1"
)

var deadline = timestamppb.New(time.Date(2030, 1, 31, 9, 0, 0, 0, time.UTC))

func suspended(wait *pb.Wait) *pb.Event {
	return &pb.Event{Body: &pb.Event_Ended{Ended: &pb.Ended{Status: pb.Status_STATUS_SUSPENDED, Wait: wait}}}
}

func woken(cause string) *pb.Event {
	return &pb.Event{Body: &pb.Event_Started{Started: &pb.Started{Woken: &pb.Woken{Cause: cause}}}}
}

// pendingOf draws what a story waits for, as its stream would.
func pendingOf(s *story) string {
	s.ask = newAsk("", s.mission, nil)
	return htmlOf(pendingCard("", s))
}

func requireAll(t *testing.T, html string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(html, want) {
			t.Errorf("%q is not in %s", want, html)
		}
	}
}

func TestLegsAreToldAsOneTurn(t *testing.T) {
	claimed := func() *pb.Event { return &pb.Event{Body: &pb.Event_Claimed{}} }
	hourly := []*pb.Event{
		started("go"), claimed(), said("a"), called("1"), suspended(&pb.Wait{Kind: api.WaitSleep}),
		woken(events.WokenByTime), claimed(), returned("1"), said("bad"), synced("a"), said("b"), ended(pb.Status_STATUS_COMPLETED, "b"),
	}
	for i, event := range hourly {
		event.Turn, event.Time = 1, &timestamppb.Timestamp{Seconds: int64(3600 * i)}
	}
	s := tell(hourly...)
	var got []string
	for _, e := range s.entries {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %s", e.kind, e.text, e.outcome)))
	}
	for _, step := range s.steps {
		got = append(got, fmt.Sprint(step.label, " ", step.took.Hours()))
	}
	want := []string{
		"input go", "text a", "tool done completed", "text b",
		"Turn 1 0", "Waited for a runner 1", "tool 4", "Suspended 0", "Woken by the clock 0", "Waited for a runner 1", "Completed 11",
	}
	if !slices.Equal(got, want) || longest(s.steps) != time.Hour {
		t.Errorf("got %q on a scale of %v, want %q", got, longest(s.steps), want)
	}
}

func TestASuspendedTurnShowsItsWaitAndCanBeCanceled(t *testing.T) {
	s := tell(started("go"), called("1"), suspended(&pb.Wait{Kind: api.WaitSignal, Signal: "<paid>", Until: deadline}))
	requireAll(t, pendingOf(s)+htmlOf(missionState("", s)), "“&lt;paid&gt;” until <time datetime=\"2030-01-31T09:00:00Z\"", "Running", "/cancel")
	s.apply(ended(pb.Status_STATUS_CANCELED, ""))
	if last := s.steps[len(s.steps)-1]; s.cancelable() || s.mission.Waiting != nil || s.entries[1].outcome != "interrupted" || !last.total {
		t.Errorf("after a cancel it is %+v, and ends with %+v", s.mission, last)
	}
}

func TestAnApprovalShowsItsDeadlineAndThatItPassed(t *testing.T) {
	asking := ended(pb.Status_STATUS_COMPLETED, "", &pb.Interaction{Kind: api.InteractionApproval, Id: "1", Tool: "write"})
	asking.GetEnded().AnswerBy = deadline
	s := tell(started("go"), asking)
	requireAll(t, pendingOf(s), `nobody answers by <time datetime="2030-01-31T09:00:00Z"`)
	s.apply(&pb.Event{Body: &pb.Event_Started{Started: &pb.Started{Approvals: []*pb.Approval{{Id: "1", Expired: true}}}}})
	requireAll(t, htmlOf(entryView(s.entries[len(s.entries)-1])), "write", "Declined: nobody answered")
}

func TestADelayedMessageShowsItsTimeAndLeavesAnApprovalOpen(t *testing.T) {
	later := queued("later")
	later.GetQueued().StartAt = deadline
	for want, pending := range map[string][]*pb.Interaction{`Queued until <time datetime="2030-01-31T09:00:00Z"`: nil, `class="ask"`: {{Kind: api.InteractionApproval}}} {
		s := tell(started("go"), ended(pb.Status_STATUS_COMPLETED, "", pending...))
		s.mission.ID, s.delayed = "mission", true
		if err := s.setQueue(api.Queued, []uint64{9}, func(uint64) (*pb.Event, error) { return later, nil }); err != nil {
			t.Fatal(err)
		}
		requireAll(t, pendingOf(s)+htmlOf(missionState("", s)), want, "/cancel")
	}
}
