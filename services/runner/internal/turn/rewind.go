package turn

import (
	"cmp"
	"crypto/sha256"
	"hash"
	"io"
	"slices"

	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/events/eventsv1"
)

const interruptedCall = "Interrupted: the runner stopped before this call ended, so its outcome is unknown. The program starts again."

// shown stands for what clients have of the turn, from all its attempts, without a second copy of it.
type shown struct {
	text hash.Hash
	// thinking is the seq of the first thinking that stands, and unsettled that of the first which
	// no reply or tool call has followed. Either is 0 if there is none.
	thinking, unsettled uint32
	// calls have started and not ended.
	calls []*eventsv1.ToolStarted
}

func (s *shown) apply(event *eventsv1.Event) {
	if s.text == nil {
		s.text = sha256.New()
	}
	switch body := event.GetBody().(type) {
	case *eventsv1.Event_Text:
		_, _ = io.WriteString(s.text, body.Text)
	case *eventsv1.Event_Thinking:
		s.thinking, s.unsettled = cmp.Or(s.thinking, event.GetSeq()), cmp.Or(s.unsettled, event.GetSeq())
	case *eventsv1.Event_Sync:
		s.text.Reset()
		_, _ = io.WriteString(s.text, body.Sync)
		if s.unsettled = 0; event.GetDropThinkingFrom() == s.thinking {
			s.thinking = 0
		}
	case *eventsv1.Event_Reply:
		// With neither, a reply only says what a call cost, which may have failed.
		if len(body.Reply.GetBlocks()) > 0 || body.Reply.GetText() != "" {
			s.unsettled = 0
		}
	case *eventsv1.Event_ToolStarted:
		s.unsettled, s.calls = 0, append(s.without(body.ToolStarted.GetId()), body.ToolStarted)
	case *eventsv1.Event_ToolEnded:
		s.calls = s.without(body.ToolEnded.GetId())
	}
}

func (s *shown) clone() shown {
	s.apply(nil)
	next := *s
	next.text, _ = s.text.(hash.Cloner).Clone() // SHA-256 always can.
	next.calls = slices.Clone(s.calls)
	return next
}

func (s *shown) without(callID string) []*eventsv1.ToolStarted {
	return slices.DeleteFunc(s.calls, func(call *eventsv1.ToolStarted) bool { return call.GetId() == callID })
}

func (s *shown) hasText(text string) bool {
	s.apply(nil)
	return [sha256.Size]byte(s.text.Sum(nil)) == sha256.Sum256([]byte(text))
}

func (t *turn) Sync(partial string) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	if err := t.storeAll(); err != nil {
		return err
	}
	if partial = validText(partial); t.shown.hasText(partial) && t.shown.unsettled == 0 {
		return nil
	}
	pieces := jsonline.Split(partial)
	if err := t.append(&eventsv1.Event{Body: &eventsv1.Event_Sync{Sync: pieces[0]}, DropThinkingFrom: t.shown.unsettled}); err != nil {
		return err
	}
	return cmp.Or(t.addPieces(pieces[1:], false), t.storeUnstored())
}

func (t *turn) Restart() error {
	t.writing.Lock()
	defer t.writing.Unlock()
	if err := t.storeAll(); err != nil {
		return err
	}
	for _, call := range slices.Clone(t.shown.calls) {
		ended := &eventsv1.ToolEnded{Id: call.GetId(), Name: call.GetName(), IsError: true, Content: interruptedCall}
		if err := t.append(&eventsv1.Event{Body: &eventsv1.Event_ToolEnded{ToolEnded: ended}}); err != nil {
			return err
		}
	}
	return t.append(&eventsv1.Event{Body: &eventsv1.Event_Sync{}, DropThinkingFrom: t.shown.thinking, Restarted: true})
}
