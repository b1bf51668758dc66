package missions

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// ErrOvertaken says that a chore was no longer to be done: another gateway, a person or a pause came first.
var ErrOvertaken = errors.New("the chore was overtaken")

// Attend does a mission's chore, which must be due, and returns once the index shows that.
// The event that does it is decided on the row that still has that chore, so the inbox's guard lets one win.
func (s *Service) Attend(ctx context.Context, mission index.MissionRef) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	row, err := s.read.Row(mission.Agent, mission.ID)
	c := chore{Service: s, Chore: row.Chore(), agent: mission.Agent, row: row}
	if err == nil && (c.Kind == 0 || c.early()) {
		return ErrOvertaken
	}
	var done events.Record
	if err == nil {
		done, err = c.do(ctx)
	}
	if errors.Is(err, inbox.ErrChanged) || (errors.Is(err, refusal.ErrMissionNotFound) && !s.has(mission)) {
		return ErrOvertaken
	} else if err != nil {
		return err
	}
	if !c.At.IsZero() {
		metrics.TimerLag.Observe(time.Since(c.At).Seconds())
	}
	return s.index.Reach(ctx, mission.Agent.Partition, done.Position)
}

func (s *Service) has(mission index.MissionRef) bool {
	_, err := s.read.Row(mission.Agent, mission.ID)
	return !errors.Is(err, refusal.ErrMissionNotFound)
}

// chore is one on its way into the log.
type chore struct {
	*Service
	index.Chore
	agent events.Agent
	row   index.Mission
}

func (c chore) early() bool { return c.At.After(time.Now()) }

func (c chore) do(ctx context.Context) (events.Record, error) {
	switch {
	case c.Kind == index.Discard:
		return c.discard(ctx)
	case c.Kind == index.Notify:
		return c.notify(ctx)
	case c.Kind == index.Orphan, c.directory.Removed(c.agent):
		return c.cancelAsOf(ctx, c.agent, c.row, nil, anyInteraction)
	case c.Kind == index.Interrupt:
		return c.interrupt(ctx)
	case c.Kind == index.Launch:
		return c.launch(ctx)
	case c.Kind == index.Wake:
		return c.wake(ctx)
	case c.Kind == index.Decline:
		return c.decline(ctx)
	default:
		return c.write(ctx, c.handled)
	}
}

// write decides on the mission's row, if that still has the chore and the clock was not set back meanwhile.
func (c chore) write(ctx context.Context, decide func(*inbox.Round, index.Mission) error) (events.Record, error) {
	return c.desk.Write(ctx, c.agent, inbox.Request{Decide: func(r *inbox.Round) error {
		row, err := r.Row(c.row.ID)
		if err != nil {
			return err
		} else if (r.Paused && !c.IgnoresPause()) || c.early() || !row.Chore().Is(c.Chore) {
			return inbox.ErrChanged
		}
		return decide(r, row)
	}})
}

func (c chore) handled(r *inbox.Round, _ index.Mission) error {
	return r.Note(handled(c.row.ID, c.Position))
}

func handled(missionID string, position uint64) events.Note {
	return events.Note{MissionID: missionID, Note: &eventsv1.Event{Body: &eventsv1.Event_Handled{Handled: &eventsv1.Handled{Position: position}}}}
}

// end gives the suspended turn an ending in place of what it waits for.
func (c chore) end(ctx context.Context, actor *eventsv1.Actor, ended *eventsv1.Ended) (events.Record, error) {
	return c.withdraw(ctx, c.agent, c.row, actor, func(_ *turn, row index.Mission) (*eventsv1.Ended, error) {
		if !row.Chore().Is(c.Chore) {
			return nil, inbox.ErrChanged
		}
		return ended, nil
	})
}

func (c chore) interrupt(ctx context.Context) (events.Record, error) {
	entry, err := c.read.Outline(ctx, c.agent, c.Position)
	if err != nil {
		return events.Record{}, err
	}
	return c.end(ctx, entry.GetActor(), &eventsv1.Ended{Status: eventsv1.Status_STATUS_CANCELED, Interrupted: true})
}

func (c chore) wake(ctx context.Context) (events.Record, error) {
	suspension, err := c.read.Outline(ctx, c.agent, c.Position)
	if err != nil {
		return events.Record{}, err
	}
	entry, err := c.write(ctx, func(r *inbox.Round, row index.Mission) error {
		woken := &eventsv1.Woken{Leg: &eventsv1.Span{Start: row.Last().Start, End: c.Position}, First: row.Current().Start, Cause: c.Cause}
		if c.Cause == events.WokenBySignal {
			woken.Answers = map[string]uint64{row.Wait.CallID: row.Signal()}
		}
		t := &turn{
			missionID: row.ID, actor: suspension.GetActor(), traceparent: suspension.GetTraceparent(), asked: &eventsv1.Queued{Woken: woken}, latest: c.Position,
			carried: &eventsv1.Mission{ConversationId: row.Conversation, Scope: suspension.GetEnded().GetMission().GetScope()},
		}
		return t.enqueue(r, row.Last().Workspace(), events.AtBack)
	})
	if err == nil {
		metrics.Wakes.WithLabelValues(c.Cause).Inc()
	}
	return entry, err
}

// decline answers as a person would, and so the guard picks between the two.
func (c chore) decline(ctx context.Context) (events.Record, error) {
	t := &turn{missionID: c.row.ID, asked: &eventsv1.Queued{Mode: "auto"}}
	ending, err := c.recallUnasked(ctx, c.agent, c.row, t)
	if err != nil {
		return events.Record{}, err
	}
	t.actor, t.traceparent = ending.GetActor(), ending.GetTraceparent()
	for _, step := range t.pending {
		if isApproval(step) {
			t.asked.Approvals = append(t.asked.Approvals, &eventsv1.Approval{Id: step.GetId(), Expired: true})
		}
	}
	return c.write(ctx, func(r *inbox.Round, row index.Mission) error {
		// A later turn of the conversation has declined them already, even one that has not ended.
		_, suspended := r.Index.SuspendedIn(row.Conversation)
		if suspended || r.Blocks(&eventsv1.Mission{ConversationId: row.Conversation}) || t.stillPending(r.Index) == nil {
			return c.handled(r, row)
		}
		return t.enqueue(r, cmp.Or(row.ActiveScope(), t.scopeUnder(r.Settings)), events.AtBack)
	})
}
