package damage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

// A single server keeps a damaged message in its file, and after its next kill drops all that
// follows it there. The server inside `houston serve` takes it out. With any other, no request does:
// a delete closes the stream. So new work is refused until a restore has made the stream anew.

// MendSubject is answered by a server that wipes. An empty request gets the losses that mending has
// caused. A stream's name has the server restart and mend that stream, and gets no answer.
const MendSubject = "houston.mend"

// ErrDamaged says that new work was refused, because it might not outlast a crash of NATS.
var ErrDamaged = fmt.Errorf("%w: a file of NATS is damaged, and a crash would drop what is added to it: stop houston's services, run `houston backup`, and `houston restore` into an empty NATS", stream.ErrUnavailable)

var errMending = errors.New("the server is to mend a damaged message")

// mendedLosses are those that the server has noted and the ledger lacks.
func (w *Watcher) mendedLosses(ctx context.Context, known *ledger) (losses []Loss, err error) {
	if mends, err := w.streams.Control.ServerWipes(ctx); !mends {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, stream.TryTimeout)
	defer cancel()
	reply, err := w.streams.Conn.RequestWithContext(ctx, MendSubject, nil)
	if err == nil {
		err = json.Unmarshal(reply.Data, &losses)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: ask on %s: %w", stream.ErrUnavailable, MendSubject, err)
	}
	return slices.DeleteFunc(losses, known.has), nil
}

// mendRequest is the last that was made for a stream.
type mendRequest struct {
	server   string
	position uint64
}

// askToMend returns nil if the server cannot mend the message at a position, or has tried in vain.
func (s sighting) askToMend(ctx context.Context, position uint64) error {
	if mends, err := s.ServerWipes(ctx); !mends {
		return err
	}
	asked := &s.watcher.mendRequests
	if last, ok := asked.Load(s.Name); ok && last.(mendRequest).position == position && last.(mendRequest).server != s.Server {
		return nil
	}
	asked.Store(s.Name, mendRequest{s.Server, position})
	return errors.Join(errMending, s.Conn.Publish(MendSubject, []byte(s.Name)))
}

// holds reports whether a loss is of messages that are still in this stream's files.
func (s sighting) holds(loss Loss) bool {
	return loss.Stream == s.Name && loss.UnreadableFrom != 0 && loss.StreamCreated.Equal(s.Created)
}

func (w *Watcher) noteDamage(streams []sighting) {
	damaged := slices.ContainsFunc(streams, func(s sighting) bool {
		return s.Config.Replicas <= 1 && slices.ContainsFunc(w.ledger.Load().Losses, s.holds)
	})
	if was := w.damaged.Swap(damaged); damaged && !was {
		slog.Error("new work is refused", "error", ErrDamaged)
	}
}

// Damaged reports whether new work gets [ErrDamaged], as of the last check.
func (w *Watcher) Damaged() bool { return w.damaged.Load() }

// cover stores an empty message after each unreadable one that is a guard's head. Nobody can learn
// such a head, so nobody could write there again. NATS cannot delete it: trying closes the stream.
func (s sighting) cover(ctx context.Context, unreadable []uint64) error {
	if s.Name == layout.BlobStream || s.Name == layout.DeliveryStream {
		return nil // These have no guard that outlives one piece of work.
	}
	subjects, err := s.Subjects(ctx, ">")
	if err != nil {
		return err
	}
	for _, subject := range subjects {
		if _, err := s.Last(ctx, subject); !errors.Is(err, stream.ErrNotFound) {
			if err != nil {
				return err
			}
			continue
		}
		write := stream.Write{Subject: subject, Guard: subject, Data: []byte("{}")}
		if agent, lane, _, _ := events.ParseLaneSubject(subject); s.Name == layout.ControlStream {
			write.Guard = layout.ControlSubjects
		} else if strings.HasPrefix(subject, events.SubjectPrefix) {
			write.Subject, write.Guard = agent.LaneSubject(lane, events.ClassProgress), agent.LaneGuard(lane)
		}
		// Only the server knows which position it is, and the guard asks it.
		for _, write.Head = range unreadable {
			write.OperationID = ids.New(ids.Long)
			if _, err := s.Append(ctx, write); err != nil && !errors.Is(err, stream.ErrConflict) {
				return err
			}
		}
	}
	return nil
}
