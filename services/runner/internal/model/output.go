package model

import (
	"cmp"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/provider"
)

var errTooLarge = fmt.Errorf("the model's output passed the limit of %d MiB", runtimes.MaxOutput>>20)

// output streams answers to the turn, within [runtimes.MaxOutput] over all steps and tries.
type output struct {
	turn runtimes.Turn
	size int
}

func (o *output) Text(piece string) error     { return o.stream(o.turn.Text, piece) }
func (o *output) Thinking(piece string) error { return o.stream(o.turn.Thinking, piece) }

func (o *output) Hold(size int) error {
	if o.size += size; o.size > runtimes.MaxOutput {
		return errTooLarge
	}
	return nil
}

func (o *output) stream(write func(string) error, piece string) error {
	if err := o.Hold(len(piece)); err != nil || piece == "" {
		return err
	}
	return write(piece)
}

// unshown counts an answer against the same bound, and streams nothing.
type unshown struct{ *output }

func (u unshown) Text(piece string) error     { return u.Hold(len(piece)) }
func (u unshown) Thinking(piece string) error { return u.Hold(len(piece)) }

// outlet is where an answer goes.
type outlet interface {
	Text(piece string) error
	Thinking(piece string) error
	Hold(size int) error
}

// meter is the sink of one try, and knows what that cost however it ended.
type meter struct {
	outlet
	counted eventsv1.Usage
	text    strings.Builder
	// other is the bytes of thinking and of calls.
	other int
}

func (m *meter) Text(piece string) error {
	m.text.WriteString(piece)
	return m.outlet.Text(piece)
}

func (m *meter) Thinking(piece string) error {
	m.other += len(piece)
	return m.outlet.Thinking(piece)
}

func (m *meter) Hold(size int) error {
	m.other += size
	return m.outlet.Hold(size)
}

func (m *meter) Count(usage *eventsv1.Usage) {
	m.counted.ContextTokens = cmp.Or(usage.GetContextTokens(), m.counted.GetContextTokens())
	m.counted.OutputTokens = cmp.Or(usage.GetOutputTokens(), m.counted.GetOutputTokens())
	m.counted.CachedTokens = cmp.Or(usage.GetCachedTokens(), m.counted.GetCachedTokens())
}

// begun reports whether the server gave any sign of working on the request.
func (m *meter) begun() bool { return m.text.Len()+m.other > 0 || m.counted.GetContextTokens() > 0 }

// usage is the server's counts, with an estimate for those that it did not give.
func (m *meter) usage(request provider.Request) *eventsv1.Usage {
	usage := proto.CloneOf(&m.counted)
	if usage.GetContextTokens() == 0 {
		usage.ContextTokens, usage.Estimated = uint64(estimateRequest(request)), true
	}
	if usage.GetOutputTokens() == 0 && m.text.Len()+m.other > 0 {
		usage.OutputTokens, usage.Estimated = uint64(max(estimate(m.text.String())+m.other/bytesPerToken, 1)), true
	}
	return usage
}
