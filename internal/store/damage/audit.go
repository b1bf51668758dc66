package damage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/stream"
)

// NATS checks a message only when it reads it, and then treats a damaged one as if it were deleted,
// though it still counts it. An audit reads everything, to find those before a user does.
const (
	auditEvery = 24 * time.Hour
	// auditRest is how many times longer an audit rests than it reads, after its first batches.
	auditRest, auditBurst = 9, 8
	// maxListedHoles keeps the answer that lists them to about 20 MB.
	maxListedHoles = 2_000_000
)

// details is what NATS tells of a stream only along with a list of all its holes.
type details struct {
	First    uint64   `json:"first_seq"`
	Last     uint64   `json:"last_seq"`
	Messages uint64   `json:"messages"`
	Deleted  []uint64 `json:"deleted"`
	// Cut is what the server has cut off its files since it started. It knows the messages only if
	// it made the cut while it ran.
	Cut struct {
		Messages []uint64 `json:"msgs"`
		Bytes    uint64   `json:"bytes"`
	} `json:"lost"`
	// listed says that Deleted has every hole.
	listed bool
}

func (s sighting) details(ctx context.Context) (details, error) {
	if s.State.NumDeleted > maxListedHoles {
		return details{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, stream.Patience)
	defer cancel()
	answer, err := stream.Decode[struct {
		stream.Answer
		State details `json:"state"`
	}](s.Conn.RequestWithContext(ctx, "$JS.API.STREAM.INFO."+s.Name, []byte(`{"deleted_details":true}`)))
	if err != nil {
		return details{}, fmt.Errorf("%w: list the holes of %s: %w", stream.ErrUnavailable, s.Name, err)
	}
	state := answer.State
	state.listed = uint64(len(state.Deleted))+state.Messages+state.First > state.Last
	return state, nil
}

func (d details) unjudgedCut(s sighting, known *ledger) string {
	name := fmt.Sprint(s.Name, " ", s.Server, " ", d.Cut.Bytes)
	if d.Cut.Bytes == 0 || slices.Contains(known.Judged, name) {
		return ""
	}
	return name
}

func (d details) freed(position uint64) bool {
	_, deleted := slices.BinarySearch(d.Deleted, position)
	return position < d.First || deleted
}

// Audit reads every stream now, after each restart of a single server, and daily, until ctx ends.
func (w *Watcher) Audit(ctx context.Context) {
	var audited time.Time
	for first := true; first || pace.Pause(ctx, watchEvery); first = false {
		if time.Since(audited) < auditEvery && w.Restarted().Before(audited) {
			continue
		}
		began := time.Now()
		for _, s := range w.streams.All() {
			if w.auditUntilDone(ctx, s) != nil {
				return
			}
		}
		audited = began
	}
}

// auditUntilDone fails only when ctx ends. One try can fail on a sound stream, if the replica that it reads is behind.
func (w *Watcher) auditUntilDone(ctx context.Context, s *stream.Stream) error {
	for tries := 1; ; tries++ {
		err := w.audit(ctx, s)
		if tries == 3 && err != nil && ctx.Err() == nil {
			slog.Warn("cannot read a stream through to check it; still trying", "stream", s.Name, "error", err)
		}
		if err == nil || !pace.Pause(ctx, time.Duration(min(tries*tries, 3600))*time.Second) {
			return err
		}
	}
}

func (w *Watcher) audit(ctx context.Context, s *stream.Stream) error {
	before, err := w.sight(ctx, s)
	if err != nil || before.State.LastSeq == 0 {
		return err
	}
	gaps, err := before.gaps(ctx, before.State.FirstSeq, before.State.LastSeq)
	if err != nil {
		return err
	}
	known, err := w.readLedger(ctx)
	if err != nil {
		return err
	}
	after, err := w.sight(ctx, s)
	if err != nil {
		return err
	}
	listed, err := after.details(ctx)
	if err != nil {
		return err
	}
	var losses []Loss
	var judged []string
	if cut := listed.unjudgedCut(after, known); cut != "" {
		if judged = []string{cut}; len(listed.Cut.Messages) > 0 {
			losses = append(losses, Loss{Stream: s.Name, Found: time.Now().UTC(), Messages: uint64(len(listed.Cut.Messages)), Before: slices.Max(listed.Cut.Messages) + 1})
		}
	}
	if loss, err := after.unreadable(ctx, gaps, listed, known); err != nil {
		return err
	} else if loss.Messages > 0 {
		losses = append(losses, loss)
	}
	_, err = w.record(ctx, known, losses, judged)
	w.Hurry()
	return err
}

// unreadable finds the positions in gaps that NATS has not freed, and that no loss accounts for.
func (s sighting) unreadable(ctx context.Context, gaps [][2]uint64, listed details, known *ledger) (Loss, error) {
	var missing []uint64
	earlier := known.of(s.Name)
	for _, gap := range gaps {
		for position := gap[0]; listed.listed && position <= gap[1]; position++ {
			accounted := func(loss Loss) bool {
				return s.holds(loss) && loss.UnreadableFrom <= position && position < loss.Before
			}
			if listed.freed(position) || slices.ContainsFunc(earlier, accounted) {
				continue
			}
			if _, err := s.AtLeader(ctx, position); errors.Is(err, stream.ErrNotFound) {
				missing = append(missing, position)
			} else if err != nil {
				return Loss{}, err
			} else {
				slog.Error("a replica cannot read a message that its leader has; replace that replica's files", "stream", s.Name, "position", position)
			}
		}
	}
	if missing == nil {
		return Loss{}, nil
	}
	// The replica that was read may have been ahead of the leader in freeing them.
	listed, err := s.details(ctx)
	if missing = slices.DeleteFunc(missing, listed.freed); err != nil || len(missing) == 0 || !listed.listed {
		return Loss{}, err
	}
	if err := s.askToMend(ctx, missing[0]); err != nil {
		return Loss{}, err
	}
	if err := s.cover(ctx, missing); err != nil {
		return Loss{}, err
	}
	return Loss{Stream: s.Name, Found: time.Now().UTC(), Messages: uint64(len(missing)), UnreadableFrom: missing[0], StreamCreated: s.Created, Before: missing[len(missing)-1] + 1}, nil
}

// gaps has the server read and check each message of a range, and returns the stretches that gave none.
func (s sighting) gaps(ctx context.Context, first, last uint64) (gaps [][2]uint64, err error) {
	consumer, drop, err := s.Feed(ctx, stream.Patience, jetstream.ConsumerConfig{HeadersOnly: true, InactiveThreshold: time.Minute})
	if err != nil {
		return nil, err
	}
	defer drop()

	next, delivered := max(first, 1), uint64(0)
	for batches := 0; next <= last; batches++ {
		began, deliveredBefore := time.Now(), delivered
		batch, err := consumer.FetchNoWait(stream.FeedBatch)
		if err != nil {
			return nil, err
		}
		for msg := range batch.Messages() {
			meta, err := msg.Metadata()
			if delivered++; err != nil || meta.Sequence.Consumer != delivered {
				return nil, errors.New("a message was lost on the way")
			}
			if position := meta.Sequence.Stream; position > next && next <= last {
				gaps = append(gaps, [2]uint64{next, min(position-1, last)})
			}
			next = meta.Sequence.Stream + 1
		}
		if delivered == deliveredBefore {
			// Either the end was reached, or the replica or the answer is late.
			if message, err := s.Next(ctx, ">", next-1); errors.Is(err, stream.ErrNotFound) || message.Position > last {
				return append(gaps, [2]uint64{next, last}), nil
			}
			return nil, fmt.Errorf("nothing came after position %d", next-1)
		}
		if batches >= auditBurst && !pace.Pause(ctx, min(auditRest*time.Since(began), 10*time.Second)) {
			return nil, ctx.Err()
		}
	}
	return gaps, nil
}
