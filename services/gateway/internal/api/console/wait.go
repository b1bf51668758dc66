package console

import (
	"fmt"
	"time"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/missions"
)

// state is what a mission is doing, in words, and until when if that is known.
type state struct {
	words string
	until time.Time
}

func stateOf(wait api.Wait) state {
	switch wait.Kind {
	case api.WaitSleep:
		return state{words: "Sleeping", until: wait.Until.Time}
	case api.WaitSignal:
		return state{words: "Waiting for the signal “" + revealed(wait.Name) + "”", until: wait.Until.Time}
	case api.WaitBudget:
		return state{words: "Waiting for its budget", until: wait.Until.Time}
	case api.WaitWorker:
		return state{words: "Waiting for a worker of the pool " + wait.Name}
	}
	return state{words: "Waiting for its children"}
}

// advice is the state of a wait for a worker, with what to do about it.
func advice(wait api.Wait) state {
	return state{words: stateOf(wait).words + ": start one, with a token from “houston worker token --pool " + wait.Name + "”"}
}

// wakeLabels are by the cause for which a turn was woken.
var wakeLabels = map[string]string{
	events.WokenByTime: "Woken by the clock", events.WokenBySignal: "Woken by a signal",
	events.WokenBySteer: "Woken by a message", events.WokenByChildren: "Its children ended",
}

// notice takes from the mission's row what its own events do not tell.
func (s *story) notice(row index.Mission) {
	s.delayed = row.Rests()
	if row.Waking() != 0 && row.Last().LastSeq == s.seq {
		s.mission.Waiting = nil
	}
	// The story may be ahead of the row, or behind it.
	if row.Suspended() && row.Last().LastSeq == s.seq {
		if s.children = row.Wait; row.Signal() != 0 {
			s.suspendedAt = 0 // It has come, even if a pause keeps the turn from waking.
		}
	}
}

// awaitedChildren says how far the children of a suspended turn have come.
func (s *story) awaitedChildren() state {
	all, ended := len(s.children.Children), 0
	for _, child := range s.children.Children {
		if child.Answer != 0 || s.children.Erased(child) {
			ended++
		}
	}
	if all < 2 {
		return state{words: "Waiting for its child"}
	}
	return state{words: fmt.Sprintf("Waiting for its children: %d of %d ended", ended, all)}
}

func placeInWords(place int) string {
	switch {
	case place == 0:
		return "Queued until its turn comes"
	case place == 1:
		return "Queued until its turn comes: it is first in line"
	case place > missions.MaxAhead:
		return "Queued until its turn comes: " + grouped(missions.MaxAhead) + " or more are ahead of it"
	}
	return "Queued until its turn comes: it is number " + grouped(place) + " in line"
}

// activity says what a queued or running mission is doing.
func (s *story) activity() state {
	switch queued := s.mission.Status == api.Queued || (len(s.queue) > 0 && !s.open); {
	case view.AwaitsWorker(s.mission.Waiting):
		return advice(*s.mission.Waiting)
	case s.mission.Waiting != nil && s.paused:
		return state{words: stateOf(*s.mission.Waiting).words + ", and cannot go on until the agent is resumed"}
	case s.mission.Waiting != nil && s.mission.Waiting.Kind == api.WaitChildren && len(s.children.Children) > 0:
		return s.awaitedChildren()
	case s.mission.Waiting != nil:
		return stateOf(*s.mission.Waiting)
	case queued && s.paused:
		return state{words: "Queued until the agent is resumed"}
	case queued && !s.mission.StartAt.IsZero():
		return state{words: "Queued", until: s.mission.StartAt.Time}
	case s.holdup.Budget != nil:
		return stateOf(*s.holdup.Budget)
	case view.AwaitsWorker(s.workerWait):
		return advice(*s.workerWait)
	case queued, s.holdup.Place != 0:
		return state{words: placeInWords(s.holdup.Place)}
	case len(s.steps) > 0 && !s.held:
		return state{words: "Waiting for a runner"}
	}
	return state{words: "Working"}
}
