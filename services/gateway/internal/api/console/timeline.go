package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// step is one row of a timeline.
type step struct {
	id, class, label, detail string
	turn                     uint32
	// at is set where the row shows a time, and took where it shows a duration.
	at   time.Time
	took time.Duration
	// total says that took is a sum of other rows or spans a wait, and so has no bar.
	total   bool
	entryID string

	html string
}

// timeline is a mission's steps in order, with each turn's webhook attempts after its end.
type timeline struct {
	steps []*step
	// began and last are the times of the latest turn's first and last events.
	began, last time.Time
	// held says that a runner has the turn, and claimed that one ever had.
	held, claimed bool
	// open says that a turn runs or is suspended, and withdrawing that the next ending takes entries out of the queue.
	open, withdrawing bool

	// retrying is set while the last event says that the model is to be tried again.
	retrying *eventsv1.Retrying

	// deliveries has one for each turn, in order, and delivered is the position of the last record read.
	deliveries []*webhooksv1.Delivery
	delivered  uint64
}

func (t *timeline) addStep(event *eventsv1.Event, s step) *step {
	s.id, s.turn = fmt.Sprintf("step-%d", event.GetSeq()), event.GetTurn()
	t.steps = append(t.steps, &s)
	return &s
}

// apply leaves tools to the story, which pairs their starts and ends.
func (t *timeline) apply(event *eventsv1.Event) {
	at := event.GetTime().AsTime()
	t.retrying = event.GetRetrying()
	switch body := event.GetBody().(type) {
	case *eventsv1.Event_Started:
		t.open, t.held, t.claimed = true, false, false
		if woken := body.Started.GetWoken(); woken != nil {
			t.addStep(event, step{class: "wake", label: cmp.Or(wakeLabels[woken.GetCause()], "Woken"), at: at})
		} else {
			t.began = at
			t.addStep(event, step{class: "turn", label: fmt.Sprintf("Turn %d", event.GetTurn()), at: at})
		}
	case *eventsv1.Event_Claimed:
		claim := step{class: "queue", label: "Waited for a runner", took: at.Sub(t.last)}
		if t.held {
			claim.class, claim.label, claim.detail = "takeover", "Taken over", "The runner stopped answering, and another went on"
		} else if t.claimed {
			claim.class, claim.label, claim.detail = "takeover", "Handed over", "The runner shut down, and another went on"
		}
		t.held, t.claimed = true, true
		t.addStep(event, claim)
	case *eventsv1.Event_Steered:
		t.addStep(event, step{class: "steer", label: "Steered by a message", detail: clip(body.Steered.GetInput(), 120), at: at})
	case *eventsv1.Event_AwaitsWorker:
		t.addStep(event, step{class: "wait", label: "Waited for a worker", detail: "None of the pool " + body.AwaitsWorker + " was up", at: at})
	case *eventsv1.Event_Retrying:
		wait := body.Retrying.GetNextAt().AsTime().Sub(at)
		detail := fmt.Sprintf("%s. The next follows after %s", capital(body.Retrying.GetCause()), span(wait))
		t.addStep(event, step{class: "takeover", label: fmt.Sprintf("Try %d failed", body.Retrying.GetTries()), detail: detail, at: at})
	case *eventsv1.Event_Dismissed:
		left := step{class: "takeover", label: "Handed back", detail: "The worker let go of the turn", at: at}
		if body.Dismissed.GetLost() {
			left.label, left.detail = "Worker lost", "The worker stopped answering"
		}
		t.addStep(event, left)
	case *eventsv1.Event_Queued:
		t.withdrawing = true
	case *eventsv1.Event_Released:
		t.held = false
	case *eventsv1.Event_Reply:
		reply := step{class: "model", label: cmp.Or(body.Reply.GetModel(), "Model"), took: body.Reply.GetDuration().AsDuration()}
		if usage := body.Reply.GetUsage(); usage != nil {
			reply.detail = fmt.Sprintf("%s tokens in, %s out%s", compact(usage.GetContextTokens()), compact(usage.GetOutputTokens()), estimatedMark(usage.GetEstimated()))
		}
		t.addStep(event, reply)
	case *eventsv1.Event_Compacted:
		t.addStep(event, step{class: "model", label: "Summarized the conversation"})
	case *eventsv1.Event_Ended:
		if wait := view.Mission("", event).Waiting; wait != nil {
			t.held = false
			t.addStep(event, step{class: "wait", label: "Suspended", detail: stateOf(*wait).words, at: at})
			break
		}
		t.addStep(event, t.endStep(event))
		t.open, t.withdrawing = false, false
	}
	t.last = at
}

func (t *timeline) endStep(event *eventsv1.Event) step {
	status, at := string(view.Status(event)), event.GetTime().AsTime()
	if ended := event.GetEnded(); len(ended.GetPending()) > 0 {
		status = waiting
	} else if ended.GetInterrupted() {
		status = "interrupted"
	}
	end := step{class: "end " + status, label: capital(status)}
	switch {
	case t.open:
		end.took, end.total = at.Sub(t.began), true
	case t.withdrawing:
		end.at, end.detail = at, fmt.Sprintf("Turn %d was withdrawn before it ran", event.GetTurn())
	default:
		end.at, end.detail = at, "What it waited for was withdrawn"
	}
	return end
}

func estimatedMark(estimated bool) string {
	if estimated {
		return " (estimated)"
	}
	return ""
}

func (t *timeline) applyDelivery(entry deliveries.Entry) {
	delivery, attempt := entry.GetDelivery(), entry.GetAttempt()
	at, known := slices.BinarySearchFunc(t.deliveries, delivery.GetTurn(), func(d *webhooksv1.Delivery, turn uint32) int { return cmp.Compare(d.GetTurn(), turn) })
	if t.delivered = entry.Position; known {
		t.deliveries[at] = delivery
	} else {
		t.deliveries = slices.Insert(t.deliveries, at, delivery)
	}
	if attempt == nil {
		return
	}
	s := &step{
		id: fmt.Sprintf("attempt-%d", entry.Position), turn: delivery.GetTurn(), took: attempt.GetDuration().AsDuration(),
		class: "webhook completed", label: fmt.Sprintf("Webhook attempt %d", delivery.GetAttempts()), detail: fmt.Sprintf("Delivered: HTTP %d", attempt.GetStatus()),
	}
	if attempt.GetError() != "" {
		s.class, s.detail = "webhook failed", capital(clip(attempt.GetError(), 200))
	}
	next, _ := slices.BinarySearchFunc(t.steps, s.turn+1, func(s *step, turn uint32) int { return cmp.Compare(s.turn, turn) })
	t.steps = slices.Insert(t.steps, next, s)
}

// shownDeliveries has the newest first. A mission with more than are shown has more steps too, and so offers all.
func (t *timeline) shownDeliveries(all bool) []*webhooksv1.Delivery {
	shown := slices.Clone(t.deliveries)
	if slices.Reverse(shown); all {
		return shown
	}
	return shown[:min(len(shown), shownEntries)]
}

// longest is the duration that fills a bar.
func longest(steps []*step) (scale time.Duration) {
	for _, s := range steps {
		if !s.total {
			scale = max(scale, s.took)
		}
	}
	return scale
}
