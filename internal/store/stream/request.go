package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/segmentio/encoding/json"

	"github.com/houston/houston/internal/ops/pace"
)

const (
	// TryTimeout bounds one request to NATS.
	TryTimeout = 2 * time.Second
	// Patience bounds all the tries of one read or write.
	Patience = 5 * time.Second
	// ReplicaTimeout is how long any replica may take before the leader is asked instead.
	ReplicaTimeout = 500 * time.Millisecond
)

// Answer is embedded in each type that [Decode] reads.
type Answer struct {
	Error *jetstream.APIError `json:"error"`
}

func (a Answer) refusal() *jetstream.APIError { return a.Error }

// Decode takes what a request to JetStream's API returned, and gives the answer or the refusal in it.
func Decode[T interface{ refusal() *jetstream.APIError }](reply *nats.Msg, err error) (T, error) {
	var answer T
	if err == nil {
		err = json.Unmarshal(reply.Data, &answer)
	}
	if err == nil && answer.refusal() != nil {
		err = answer.refusal()
	}
	return answer, err
}

// RefusedWith reports whether JetStream refused a request with one of these codes.
func RefusedWith(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}

// Retry spaces the tries of one operation, and ends them when patience runs out.
type Retry struct {
	deadline time.Time
	next     time.Duration
}

// NewRetry starts the clock.
func NewRetry() Retry { return Retry{deadline: time.Now().Add(Patience), next: time.Millisecond} }

// Wait reports whether to try again.
func (r *Retry) Wait(ctx context.Context) bool {
	wait := r.next
	r.next = min(2*wait, 100*time.Millisecond)
	return time.Now().Before(r.deadline) && pace.Pause(ctx, wait)
}

// Retried repeats a request that is safe to repeat, until it succeeds or patience runs out.
func Retried[T any](ctx context.Context, what string, request func(context.Context) (T, error)) (T, error) {
	for retry := NewRetry(); ; {
		try, cancel := context.WithTimeout(ctx, TryTimeout)
		value, err := request(try)
		cancel()
		if err == nil {
			return value, nil
		}
		if !retry.Wait(ctx) {
			return value, fmt.Errorf("%w: %s: %w", ErrUnavailable, what, err)
		}
	}
}

// DespiteOutage repeats an operation that finds NATS unavailable, for as long as ctx lasts.
func DespiteOutage[T any](ctx context.Context, operation func() (T, error)) (T, error) {
	for {
		value, err := operation()
		if !errors.Is(err, ErrUnavailable) || !pace.Pause(ctx, 100*time.Millisecond) {
			return value, err
		}
	}
}
