package runner

import (
	"context"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// withCopies is the turn for a runtime that may change the past which it is given. The runner keeps that for later turns.
func withCopies(turn runtimes.Turn) runtimes.Turn {
	return copying{turn, sync.OnceValue(func() []*eventsv1.Event { return copyOf(turn.Recorded()) })}
}

type copying struct {
	runtimes.Turn
	recorded func() []*eventsv1.Event
}

func (c copying) Recorded() []*eventsv1.Event { return c.recorded() }

// RecordSoon returns before the step is encoded, and the runtime may use it again.
func (c copying) RecordSoon(step *eventsv1.Event) error {
	return c.Turn.RecordSoon(proto.CloneOf(step))
}

func (c copying) History(ctx context.Context) ([]runtimes.Past, error) {
	history, err := c.Turn.History(ctx)
	for i := range history {
		turn := &history[i]
		turn.Command, turn.Steps, turn.Ended = proto.CloneOf(turn.Command), copyOf(turn.Steps), proto.CloneOf(turn.Ended)
	}
	return history, err
}

func copyOf(steps []*eventsv1.Event) (copies []*eventsv1.Event) {
	for _, step := range steps {
		copies = append(copies, proto.CloneOf(step))
	}
	return copies
}
