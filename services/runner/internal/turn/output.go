package turn

import (
	"context"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

const (
	// textInterval spaces a turn's appends of text, so that tokens do not cost an fsync each.
	textInterval = 40 * time.Millisecond
	// textBacklog is how much text may wait. A faster writer is made to wait instead.
	textBacklog = 128 << 10
)

// output is streamed text or thinking that is not stored yet.
type output struct {
	// order is held through a call of Text or Thinking, and guards total.
	order sync.Mutex
	total int

	mu        sync.Mutex
	waiting   []byte
	thinking  bool
	scheduled bool
	// due is the earliest time for the next append.
	due time.Time
}

func (t *turn) Text(piece string) error { return t.stream(piece, false) }

func (t *turn) Thinking(piece string) error { return t.stream(piece, true) }

func (t *turn) stream(piece string, thinking bool) error {
	o := &t.output
	o.order.Lock()
	defer o.order.Unlock()
	if o.total += len(piece); o.total > runtimes.MaxOutput {
		t.stop(runtimes.ErrTooMuchOutput)
	}
	for piece != "" && t.ctx.Err() == nil {
		o.mu.Lock()
		switching, room, due := len(o.waiting) > 0 && o.thinking != thinking, textBacklog-len(o.waiting), o.due
		if !switching && room > 0 {
			taken := min(room, len(piece))
			o.waiting, o.thinking, piece = append(o.waiting, piece[:taken]...), thinking, piece[taken:]
			if !o.scheduled {
				o.scheduled = true
				time.AfterFunc(time.Until(due), t.flushWhenDue)
			}
			o.mu.Unlock()
			continue
		}
		o.mu.Unlock()
		if switching || pace.Pause(t.ctx, time.Until(due)) {
			t.writing.Lock()
			if switching || o.isDue() {
				_ = t.flush(switching) // A failure stops the turn.
			}
			t.writing.Unlock()
		}
	}
	return context.Cause(t.ctx)
}

func (o *output) isDue() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return !time.Now().Before(o.due)
}

func (t *turn) flushWhenDue() {
	t.writing.Lock()
	defer t.writing.Unlock()
	o := &t.output
	o.mu.Lock()
	// Someone else may have stored text while this waited.
	wait := time.Until(o.due)
	early := wait > 0 && len(o.waiting) > 0
	o.scheduled = early
	o.mu.Unlock()
	if early {
		time.AfterFunc(wait, t.flushWhenDue)
	} else if wait <= 0 {
		_ = t.flush(false) // A failure stops the turn.
	}
}

// flush stores the text that waits, with writing held.
func (t *turn) flush(all bool) error {
	taken, err := t.takeText(all)
	if !taken || err != nil {
		return err
	}
	return t.storeUnstored()
}

// takeText adds the text that waits to the next message. Unless it must take all, it keeps back the
// beginning of a character whose rest is yet to come.
func (t *turn) takeText(all bool) (taken bool, _ error) {
	o := &t.output
	o.mu.Lock()
	size := len(o.waiting)
	if !all {
		size = wholeCharacters(o.waiting)
	}
	text, thinking := validText(string(o.waiting[:size])), o.thinking
	if size > 0 {
		o.waiting, o.due = append([]byte(nil), o.waiting[size:]...), time.Now().Add(textInterval)
	}
	o.mu.Unlock()
	if size == 0 {
		return false, nil
	}
	return true, t.addPieces(jsonline.Split(text), thinking)
}

// addPieces adds an event for each piece. A frame has its event's id, so a gateway could not
// split one that is too long for a line reader.
func (t *turn) addPieces(pieces []string, thinking bool) error {
	for _, piece := range pieces {
		step := &eventsv1.Event{Body: &eventsv1.Event_Text{Text: piece}}
		if thinking {
			step.Body = &eventsv1.Event_Thinking{Thinking: piece}
		}
		if err := t.add(step); err != nil {
			return err
		}
	}
	return nil
}

func wholeCharacters(text []byte) int {
	for start := len(text) - 1; start >= max(len(text)-utf8.UTFMax+1, 0); start-- {
		if utf8.RuneStart(text[start]) && !utf8.FullRune(text[start:]) {
			return start
		}
	}
	return len(text)
}

// validText replaces each invalid byte on its own, so that a text and its pieces give the same.
func validText(text string) string {
	return strings.Map(func(r rune) rune { return r }, text)
}
