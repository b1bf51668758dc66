package model

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/provider"
)

const (
	// Backoff doubles, so these tries outlast an outage of about a minute.
	maxTries     = 8
	firstBackoff = 500 * time.Millisecond
	// Each stall has already cost a whole timeout.
	maxStalls = 2
	// Rate limits are by the minute, and the agent is busy while it waits.
	maxRetryAfter = time.Minute
)

// tooLongError marks a request that did not fit the model's context window.
type tooLongError struct{ error }

// call gets one whole reply, trying again while that may help.
func (l *loop) call(ctx context.Context, request provider.Request, sink provider.Sink) (*eventsv1.Reply, error) {
	stalls, began := 0, time.Now()
	for try := 1; ; try++ {
		if err := l.mayBegin(ctx); err != nil {
			return nil, err
		}
		// Takes back what an earlier try, or an earlier runner, streamed and did not finish.
		if err := l.turn.Sync(l.tally.text.String()); err != nil {
			return nil, err
		}
		reply, err := l.stream(ctx, request, sink)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err == nil {
			reply.Duration = durationpb.New(time.Since(began))
			return reply, nil
		}
		failure, ok := errors.AsType[*provider.Error](err)
		if !ok {
			return nil, err
		}
		if failure.Cause == provider.Stalled {
			stalls++
		}
		if (failure.Cause != provider.Transient && failure.Cause != provider.Stalled) || try == maxTries || stalls == maxStalls {
			err := l.connection.explain(failure, request.Model, try)
			if failure.Cause == provider.ContextTooLong {
				err = tooLongError{err}
			}
			return nil, cmp.Or(l.charge(&eventsv1.Reply{Usage: failure.Usage, Duration: durationpb.New(time.Since(began))}), err)
		}
		wait := backoff(l.firstBackoff, try, failure.RetryAfter)
		// The server's words stay out of the log, since they may quote the user.
		slog.WarnContext(ctx, "model call failed and will be tried again",
			"mission", l.turn.Info().MissionID, "provider", l.connection.name, "try", try, "wait", wait)
		select {
		case <-time.After(wait):
		case <-l.turn.Draining():
			return nil, runtimes.ErrHandOver
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// backoff is the wait after a failed try. Jitter keeps turns that failed together from returning together.
func backoff(first time.Duration, try int, asked *time.Duration) time.Duration {
	wait := first << (try - 1)
	if asked != nil {
		wait = min(max(*asked, 0), maxRetryAfter)
	}
	return wait + rand.N(wait/4+1)
}
