package backup

import (
	"bytes"
	"iter"

	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// waits has each agent's missions that a gateway would move on by itself: those whose turn is suspended,
// or whose approval expires. A delayed entry needs no place here, since its inbox's backlog counts it.
type waits map[events.Agent]map[string]bool

// among notes the waits of messages as they pass, since a restore has no index.
func (w waits) among(messages iter.Seq2[stored, error]) iter.Seq2[stored, error] {
	return func(yield func(stored, error) bool) {
		for message, err := range messages {
			if w.note(message); !yield(message, err) {
				return
			}
		}
	}
}

func (w waits) note(message stored) {
	agent, _, class, ok := events.ParseLaneSubject(message.Subject)
	mayBegin := class == events.ClassEnded &&
		(bytes.Contains(message.Data, []byte(eventsv1.Status_STATUS_SUSPENDED.String())) || bytes.Contains(message.Data, []byte(`"answerBy"`)))
	mayEnd := len(w[agent]) > 0 && class.Indexed() && class != events.ClassQueue
	if !ok || (!mayBegin && !mayEnd) {
		return
	}
	event := agentlog.Outline(stream.Message{Subject: message.Subject, Position: message.Position, Data: message.Data}).Event
	switch ended := event.GetEnded(); {
	case events.Suspends(event) || ended.GetAnswerBy() != nil:
		if w[agent] == nil {
			w[agent] = map[string]bool{}
		}
		w[agent][event.GetMissionId()] = true
	case event.GetErased() != nil:
		delete(w[agent], event.GetErased().GetMissionId())
	case ended.GetEntry() == 0: // An entry that could not become a turn leaves its mission waiting.
		delete(w[agent], event.GetMissionId())
	}
}
