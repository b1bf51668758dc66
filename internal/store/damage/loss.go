package damage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
)

// ledgerSubject is beside the counts, where no agent's guard or index sees it and a backup takes it along.
var ledgerSubject = layout.CountSubject(0, "lost")

// Loss is a finding that a stream no longer has messages that it acknowledged.
type Loss struct {
	Stream string    `json:"stream"`
	Found  time.Time `json:"found"`
	// Messages is how many are known to be gone.
	Messages uint64 `json:"messages"`
	// Before is a position. What lies below it may have been followed by something that is gone.
	Before uint64 `json:"before"`
	// UnreadableFrom is set if the messages still have their places, from there to just below Before.
	UnreadableFrom uint64 `json:"unreadableFrom,omitempty"`
	// StreamCreated then tells that stream from a restored one, which is rid of them.
	StreamCreated time.Time `json:"streamCreated,omitzero"`
}

func (l Loss) Error() string {
	return fmt.Sprintf("%s lost at least %d acknowledged messages, found at %s", l.Stream, l.Messages, l.Found.Format(time.RFC3339))
}

// ledger is every loss so far. The last message on [ledgerSubject] holds all of it.
type ledger struct {
	Losses []Loss `json:"losses"`
	// Judged names the latest cuts that NATS has reported. It repeats a report until it restarts.
	Judged []string `json:"judged,omitempty"`

	position uint64
}

func (g *ledger) of(stream string) (losses []Loss) {
	for _, loss := range g.Losses {
		if loss.Stream == stream {
			losses = append(losses, loss)
		}
	}
	return losses
}

func (g *ledger) has(loss Loss) bool {
	return slices.ContainsFunc(g.of(loss.Stream), func(old Loss) bool { return old.Found.Equal(loss.Found) })
}

// era rises with each loss of a stream. A count would not, if that loss took the ledger along.
func (g *ledger) era(stream string) (era int64) {
	for _, loss := range g.of(stream) {
		era = max(era+1, loss.Found.UnixMilli())
	}
	return era
}

func (w *Watcher) readLedger(ctx context.Context) (*ledger, error) {
	last, err := stream.UnlessNotFound(w.streams.Partition(0).Last(ctx, ledgerSubject))
	if err != nil {
		return nil, err
	}
	found := &ledger{position: last.Position}
	_ = json.Unmarshal(last.Data, found) // A stray message must not stop every service.
	return found, nil
}

// record adds to the ledger as it was read. [stream.ErrConflict] says that another process came first.
func (w *Watcher) record(ctx context.Context, to *ledger, losses []Loss, judged []string) (*ledger, error) {
	const judgedKept = 256
	if len(losses)+len(judged) == 0 {
		return to, nil
	}
	next := &ledger{Losses: slices.Concat(to.Losses, losses), Judged: slices.Concat(to.Judged, judged)}
	next.Judged = next.Judged[max(len(next.Judged)-judgedKept, 0):]
	data, err := json.Marshal(next)
	if err == nil {
		next.position, err = w.streams.Partition(0).Append(ctx, stream.Write{Subject: ledgerSubject, Guard: ledgerSubject, Head: to.position, OperationID: ids.New(ids.Long), Data: data})
	}
	if err != nil && len(losses) > 0 && !errors.Is(err, stream.ErrConflict) {
		err = fmt.Errorf("%s, and that cannot be recorded: %w", losses[0].Error(), err)
	}
	return next, err
}

// lossNews is how long a process that starts still logs a loss as an error.
const lossNews = 24 * time.Hour

// logged keeps the services of one process from each logging the same loss.
var logged sync.Map

// learn tells of what is new in a ledger. A process forgets no loss, though a deposed leader may lack one.
func (w *Watcher) learn(latest *ledger) {
	for _, loss := range latest.Losses {
		known := w.ledger.Load()
		if known.has(loss) {
			continue
		}
		w.ledger.Store(&ledger{Losses: append(slices.Clip(known.Losses), loss)})
		if _, again := logged.LoadOrStore(loss.Stream+loss.Found.String(), nil); !again && time.Since(loss.Found) < lossNews {
			slog.Error("acknowledged messages were lost from NATS's files; check the disk, and see `houston status`",
				"stream", loss.Stream, "atLeast", loss.Messages, "found", loss.Found)
		}
		if next, awaited := w.alarms.LoadAndDelete(loss.Stream); awaited {
			next.(*alarm).ring(loss)
		}
	}
}

type alarm struct {
	ctx  context.Context
	ring context.CancelCauseFunc
}

// NextLoss ends when this process next learns of a loss in a partition. Its cause is the [Loss].
func (w *Watcher) NextLoss(partition int) context.Context {
	next, ok := w.alarms.Load(layout.PartitionStream(partition))
	if !ok {
		ctx, ring := context.WithCancelCause(context.Background())
		next, _ = w.alarms.LoadOrStore(layout.PartitionStream(partition), &alarm{ctx, ring})
	}
	return next.(*alarm).ctx
}

// KnownLosses are a partition's, as far as this process has learnt.
func (w *Watcher) KnownLosses(partition int) []Loss {
	return w.ledger.Load().of(layout.PartitionStream(partition))
}

// Losses reads all that were ever recorded, oldest first.
func (w *Watcher) Losses(ctx context.Context) ([]Loss, error) {
	found, err := w.readLedger(ctx)
	if err != nil {
		return nil, err
	}
	return append([]Loss{}, found.Losses...), nil
}

// LostAfter reports whether events that followed a position may be gone. If so, the log cannot show
// what was done after it. It asks NATS only if the streams were not checked since the last reconnect.
func (w *Watcher) LostAfter(ctx context.Context, partition int, position uint64) (bool, error) {
	if w.checked.Load() != w.connection() {
		if err := w.check(ctx, false); err != nil {
			return false, err
		}
	}
	return slices.ContainsFunc(w.KnownLosses(partition), func(loss Loss) bool { return position < loss.Before }), nil
}
