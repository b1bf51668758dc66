package past

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

const (
	// keptRoom is the memory for all of a runner's conversations, and mostKept that for one.
	keptRoom, mostKept = 64 << 20, 32 << 20
	// leastKept is how many turns are worth keeping. To see that they still stand takes about as long as to read one.
	leastKept = 2
)

// Detail is how much of each turn a reader wants.
type Detail int

const (
	// Whole is all that [runtimes.Past] has.
	Whole Detail = iota
	// Said is the input, the steers, the status and the answer, with the name of the first tool that was called.
	Said
)

// recalled is a turn in some detail. It is shared, and never changes.
type recalled struct {
	runtimes.Past
	// start is the position of its last leg's command.
	start uint64
	// size counts towards a reader's limit.
	size, memory int
}

// recollection is the turns that one reader was given, newest first.
type recollection struct {
	own []*recalled
	// inherited are all those of a fork's bequest.
	inherited []*recalled
	bequest   *eventsv1.Blob
}

// Conversations keeps, for a runner, what the last turn of each conversation read of the turns before it.
type Conversations struct{ kept Kept[recollection] }

// NewConversations makes an empty one.
func NewConversations() Conversations { return Conversations{NewKept[recollection](keptRoom)} }

// Before is [Reader.Before] for the leg that a command begins, given what all its turn's commands amount to.
// It reads only the turns that it has not kept. What it gives is shared, and must not be changed.
func (c Conversations) Before(
	ctx context.Context, r Reader, command events.Record, started *eventsv1.Started, detail Detail, limit int,
) iter.Seq2[runtimes.Past, error] {
	return func(yield func(runtimes.Past, error) bool) {
		if started.GetPrevious() == nil && started.GetInherited() == nil {
			return
		}
		loan := c.kept.Borrow(ctx, r, command, fmt.Sprint(started.GetMission().GetConversationId(), detail))
		w := &walk{Reader: r, detail: detail, known: loan.Value, room: mostKept}
		w.before(ctx, started, limit, yield)
		if loan.next.others = w.given.own; len(w.given.own)+len(w.given.inherited) >= leastKept {
			loan.Keep(w.given, mostKept-w.room)
		}
	}
}

// walk is one reading of a conversation.
type walk struct {
	Reader
	detail Detail
	// known is what need not be read, and given what is to be kept, in so much more room.
	known, given recollection
	room         int
}

func (w *walk) turn(ctx context.Context, span *eventsv1.Span) (turn *recalled, _ error) {
	for len(w.known.own) > 0 && w.known.own[0].End >= span.GetEnd() {
		if first := w.known.own[0]; first.End == span.GetEnd() && first.start == span.GetStart() {
			turn = first
		}
		w.known.own = w.known.own[1:]
	}
	if turn == nil {
		past, err := w.Turn(ctx, span)
		if err != nil {
			return nil, err
		}
		turn = w.recall(past)
		turn.start = span.GetStart()
	}
	if !turn.Partial && turn.memory <= w.room {
		w.given.own, w.room = append(w.given.own, turn), w.room-turn.memory
	}
	return turn, nil
}

func (w *walk) inherited(ctx context.Context, blob *eventsv1.Blob) ([]*recalled, error) {
	turns, memory := w.known.inherited, 0
	if blob == nil || !proto.Equal(blob, w.known.bequest) {
		bequest, err := w.Bequest(ctx, blob)
		if err != nil {
			return nil, err
		}
		turns = nil
		for _, turn := range bequest.GetTurns() {
			turns = append(turns, w.recall(pastOf(turn)))
		}
	}
	for _, turn := range turns {
		memory += turn.memory
	}
	if memory <= w.room {
		w.given.inherited, w.given.bequest, w.room = turns, blob, w.room-memory
	}
	return turns, nil
}

func (w *walk) recall(past runtimes.Past) *recalled {
	if w.detail == Said {
		past = said(past)
	}
	size := proto.Size(past.Command) + proto.Size(past.Ended) + len(past.Streamed)
	for _, step := range past.Steps {
		size += proto.Size(step)
	}
	return &recalled{Past: past, size: size, memory: Memory(len(past.Steps)+3, size)}
}

func said(past runtimes.Past) runtimes.Past {
	command, steps, called := past.Command, past.Steps, false
	past.Command = &eventsv1.Started{Input: command.GetInput(), Retries: command.GetRetries(), Previous: command.GetPrevious(), Inherited: command.GetInherited()}
	past.Ended, past.Steps = &eventsv1.Ended{Status: past.Ended.GetStatus(), Result: past.Ended.GetResult()}, nil
	for _, step := range steps {
		if call := step.GetToolStarted(); call != nil && !called {
			past.Steps, called = append(past.Steps, &eventsv1.Event{Body: &eventsv1.Event_ToolStarted{ToolStarted: &eventsv1.ToolStarted{Name: call.GetName()}}}), true
		} else if step.GetSteered() != nil {
			past.Steps = append(past.Steps, &eventsv1.Event{Body: step.GetBody()})
		}
	}
	return past
}

// Recaller is what a runner's own [runtimes.Turn] offers beside History.
type Recaller interface {
	// Recall gives the earlier turns newest first, and reads only as far as they are wanted. They must not be changed.
	Recall(context.Context, Detail) iter.Seq2[runtimes.Past, error]
}

// Recall is [Recaller.Recall] for any turn. One that has only History gives more detail than is asked for.
func Recall(ctx context.Context, turn runtimes.Turn, detail Detail) iter.Seq2[runtimes.Past, error] {
	if recaller, is := turn.(Recaller); is {
		return recaller.Recall(ctx, detail)
	}
	return func(yield func(runtimes.Past, error) bool) {
		history, err := turn.History(ctx)
		if err != nil {
			yield(runtimes.Past{}, err)
			return
		}
		for _, past := range slices.Backward(history) {
			if !yield(past, nil) {
				return
			}
		}
	}
}
