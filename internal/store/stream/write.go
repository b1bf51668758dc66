package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/ops/metrics"
)

const headerOperation = "Houston-Operation"

// Write is a message to store on one condition: that Head is the position of the last message
// that matches Guard, or 0 if none does. All writers of those subjects must spell Guard alike.
type Write struct {
	Subject string
	Guard   string
	Head    uint64
	// OperationID is unique to this write, and stays the same when it is sent again.
	OperationID string
	Header      nats.Header
	Data        []byte
	// Continues says that it is stored right after the write before it, whose guard and head it has.
	// The guard must have a wildcard, and only the last of an Append's guards may be continued.
	Continues bool
	// Resent says that an earlier Append of this write ended in [ErrOutcomeUnknown].
	Resent bool
}

var errSameGuard = errors.New("two writes of one batch share a guard, and the server would store both")

// Append stores all of the writes or none, and returns the last one's position once it is on disk.
// A single server at its storage limit may store only the first, so the one that matters goes last.
// Its errors are [ErrConflict], [ErrUnavailable] and [ErrOutcomeUnknown].
func (s *Stream) Append(ctx context.Context, writes ...Write) (uint64, error) {
	began := time.Now()
	position, err := s.append(ctx, writes)
	s.measure(time.Since(began), err)
	return position, err
}

func (s *Stream) append(ctx context.Context, writes []Write) (uint64, error) {
	inDoubt := false
	for i, write := range writes {
		inDoubt = inDoubt || write.Resent
		for _, earlier := range writes[:i] {
			if earlier.Guard == write.Guard && !write.Continues {
				return 0, errSameGuard
			}
		}
	}
	// When a cluster first and last turned the write away. A single server's word is final.
	var firstRefusal, lastRefusal time.Time
	for retry := NewRetry(); ; {
		clustered := s.Conn.ConnectedClusterName() != ""
		position, err := s.publish(ctx, writes)
		switch {
		case err == nil:
			return position, nil
		case RefusedWith(err, codeWrongHead):
			// What is in the way may be this very write.
			if position, err := s.outcome(ctx, writes, inDoubt || clustered); !errors.Is(err, ErrOutcomeUnknown) {
				return position, err
			}
			inDoubt = true
		case RefusedWith(err, codeGuardInFlight):
			// So may what is in flight.
			inDoubt = true
		case turnedAway(err) && clustered:
			lastRefusal = time.Now()
			firstRefusal = cmp.Or(firstRefusal, lastRefusal)
		case !turnedAway(err) && !reachedNoStream(err):
			inDoubt = true
		}
		if retry.Wait(ctx) {
			continue
		}
		// A successor that stored the write would have answered one of so many tries.
		if brief := !firstRefusal.IsZero() && lastRefusal.Sub(firstRefusal) < TryTimeout; inDoubt || brief {
			return 0, fmt.Errorf("%w: write %s: %w", ErrOutcomeUnknown, s.Name, err)
		}
		return 0, fmt.Errorf("%w: write %s: %w", ErrUnavailable, s.Name, err)
	}
}

// send sends the writes once, as an atomic batch if there are several.
func (s *Stream) send(ctx context.Context, writes []Write) (uint64, error) {
	if err := cmp.Or(ctx.Err(), context.Cause(s.Outdated)); err != nil {
		return 0, fmt.Errorf("%w: %w", errNotSent, err)
	}
	if !s.Conn.IsConnected() {
		return 0, fmt.Errorf("%w: %w", errNotSent, nats.ErrDisconnected)
	}
	if len(writes) == 1 {
		return s.store(ctx, s.message(writes[0]))
	}
	messages := make([]*nats.Msg, len(writes))
	for i, write := range writes {
		messages[i] = s.message(write)
	}
	position, err := s.storeBatch(ctx, messages...)
	if outOfRoom(err) {
		// The server is done with the batch, so its first write tells whether any of it fitted.
		next, unread := s.askLeader(ctx, getRequest{NextFor: writes[0].Guard, Seq: writes[0].Head + 1})
		if next.OperationID() == writes[0].OperationID || (unread != nil && !errors.Is(unread, ErrNotFound)) {
			s.batches.noteUnfinished(messages[0].Header.Get(headerBatchID))
			return 0, errTorn
		}
	}
	return position, err
}

var errTorn = errors.New("the storage limit was reached, perhaps within a batch")

// Put stores a message with no guard, perhaps twice. Its only error is [ErrUnavailable].
func (s *Stream) Put(ctx context.Context, subject string, data []byte) (uint64, error) {
	return Retried(ctx, "write "+s.Name, func(ctx context.Context) (uint64, error) {
		return s.store(ctx, &nats.Msg{Subject: s.WriteSubject(subject), Data: data})
	})
}

// store sends one message and reads JetStream's acknowledgement.
func (s *Stream) store(ctx context.Context, msg *nats.Msg) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, TryTimeout)
	defer cancel()
	ack, err := Decode[struct {
		Answer
		Seq uint64 `json:"seq"`
	}](s.Conn.RequestMsgWithContext(ctx, msg))
	if err != nil {
		return 0, err
	}
	s.Acknowledged(s.Name, Stamp{Position: ack.Seq, OperationID: msg.Header.Get(headerOperation)})
	return ack.Seq, nil
}

func (s *Stream) message(w Write) *nats.Msg {
	header := nats.Header{
		jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(w.Head, 10)}, jetstream.ExpectedLastSubjSeqSubjHeader: {w.Guard},
	}
	for name, value := range w.Headers {
		header.Set(name, value)
	}
	return &nats.Msg{Subject: s.WriteSubject(w.Subject), Header: header, Data: w.Data}
}

// Headers gives those of the write, but for its guard.
func (w Write) Headers(yield func(name, value string) bool) {
	more := yield(headerOperation, w.OperationID)
	for name := range w.Header {
		more = more && yield(name, w.Header.Get(name))
	}
}

// measure counts one append.
func (s *Stream) measure(took time.Duration, err error) {
	switch {
	case err == nil:
		metrics.Appends.WithLabelValues(s.Name).Observe(took.Seconds())
	case errors.Is(err, ErrConflict):
		metrics.AppendFailures.WithLabelValues("conflict").Inc()
	case errors.Is(err, ErrOutcomeUnknown):
		metrics.AppendFailures.WithLabelValues("unknown").Inc()
	default:
		metrics.AppendFailures.WithLabelValues("unavailable").Inc()
	}
}
