package console

import (
	"context"
	"hash/maphash"
	"unicode/utf8"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/budget"
)

// keptLength is in characters: what a page shows of a message, and one to tell that it goes on.
const keptLength = messageLength + 1

// overflow stands for the end of a streamed text that is too long to be shown, and so is not kept.
type overflow struct {
	// kept counts the characters before it, and size its own bytes.
	kept, size int
	hash       maphash.Hash
}

func (e *entry) write(text string) {
	if e.overflow == nil {
		e.overflow = &overflow{}
	}
	o := e.overflow
	kept := view.Clip(text, keptLength-o.kept)
	e.text, o.kept, o.size = append(e.text, kept...), o.kept+utf8.RuneCountInString(kept), o.size+len(text)-len(kept)
	_, _ = o.hash.WriteString(text[len(kept):]) // It cannot fail.
}

// cutFrom returns what follows the entry's whole text in another, if that begins with it.
func (e *entry) cutFrom(text string) (rest string, found bool) {
	if len(text) < len(e.text) || text[:len(e.text)] != string(e.text) {
		return text, false
	}
	rest = text[len(e.text):]
	if o := e.overflow; o != nil {
		if len(rest) < o.size || maphash.String(o.hash.Seed(), rest[:o.size]) != o.hash.Sum64() {
			return text, false
		}
		rest = rest[o.size:]
	}
	return rest, true
}

// footprint keeps a stream's story within the gateway's budget.
type footprint struct{ unweighed int }

// grow notes that a story has taken an event of some size, and weighs it now and then.
func (f *footprint) grow(ctx context.Context, s *story, bytes int) error {
	// A story may hold a long message and its input for free. An entry or a step has markup beside its text.
	const free, markup = 1 << 20, 512
	if f.unweighed += bytes + markup; f.unweighed < budget.Free {
		return nil
	}
	f.unweighed = 0
	size := markup * (len(s.entries) + len(s.steps))
	for _, e := range s.entries {
		size += len(e.text) + len(e.args)
	}
	for _, args := range s.proposed {
		size += len(args)
	}
	for _, message := range s.queue {
		size += len(message.text)
	}
	for _, step := range s.pending(api.InteractionApproval) {
		size += len(step.Args)
	}
	return budget.Keep(ctx, int64(size-free))
}
