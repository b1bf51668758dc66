package console

import (
	"slices"
	"strings"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// A page shows the oldest few of a mission's queued messages, and so many characters of each until it runs.
const shownQueued, queuedLength = 20, 4000

// queuedMessage is a mission's start or message that waits in the queue.
type queuedMessage struct {
	position   uint64
	text, mode string
	attached   []attached
	state      state
}

func textOf(queued *eventsv1.Queued, characters int) string {
	if queued.GetRetries() {
		return "(A retry)"
	} else if strings.TrimSpace(queued.GetInput()) == "" && len(queued.GetAttachments()) == 0 {
		return "(An answer to the request for approval)"
	}
	return clip(queued.GetInput(), characters)
}

func stateIn(queued *eventsv1.Queued) state {
	switch {
	case queued.GetSteers() != 0:
		return state{words: "Queued, to steer the turn"}
	case queued.GetInterrupts() != 0:
		return state{words: "Queued, to interrupt the turn"}
	}
	return state{words: "Queued", until: view.Time(queued.GetStartAt()).Time}
}

// setQueue makes the entries at some positions the story's queue, and reads those that are new to it.
// While there are any, the mission has the status that they give it, until its next command or ending.
func (s *story) setQueue(status api.Status, positions []uint64, read func(uint64) (*eventsv1.Event, error)) error {
	s.queuedMore, positions = max(len(positions)-shownQueued, 0), positions[:min(len(positions), shownQueued)]
	s.queue = slices.DeleteFunc(s.queue, func(message queuedMessage) bool { return !slices.Contains(positions, message.position) })
	for _, position := range positions {
		if slices.ContainsFunc(s.queue, func(message queuedMessage) bool { return message.position == position }) {
			continue
		}
		event, err := read(position)
		if err != nil {
			return err
		} else if s.mission.ID == "" {
			s.mission, s.sealedWebhook = view.Mission(s.agentID, event), view.Carried(event).GetWebhook()
		}
		queued := event.GetQueued()
		s.queue = append(s.queue, queuedMessage{position, textOf(queued, queuedLength), queued.GetMode(), s.attachedOf(queued.GetAttachments()), stateIn(queued)})
	}
	if len(s.queue) == 0 {
		return nil
	}
	if s.mission.Status, s.mission.CompletedAt, s.mission.StartAt = status, (api.Time{}), (api.Time{}); s.delayed {
		s.mission.StartAt.Time = slices.MinFunc(s.queue, func(a, b queuedMessage) int { return a.state.until.Compare(b.state.until) }).state.until
	} else {
		s.mission.PendingInteraction = nil
	}
	return nil
}
