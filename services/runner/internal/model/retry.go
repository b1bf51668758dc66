package model

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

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

// callError is a call that another try would not help, in words for whoever started the mission.
type callError struct {
	error
	failure *provider.Error
	// partial is the text that came before the failure.
	partial string
}

// failedFor returns the error if it is that of a call which failed for one of the causes.
func failedFor(err error, causes ...provider.Cause) (callError, bool) {
	failed, ok := errors.AsType[callError](err)
	return failed, ok && slices.Contains(causes, failed.failure.Cause)
}

// call gets one whole reply, trying again while that may help. Each try that is no reply is charged for.
func (l *loop) call(ctx context.Context, request provider.Request, want expectation, shownTo runtimes.Turn) (*eventsv1.Reply, error) {
	var remedy provider.Dialect
	tries, stalls, began := 0, 0, time.Now()
	for {
		if err := l.mayBegin(ctx); err != nil {
			return nil, err
		}
		// Takes back what an earlier try, or an earlier runner, streamed and did not finish.
		if err := l.turn.Sync(l.tally.text.String()); err != nil {
			return nil, err
		}
		if err := l.afford(ctx, nil); err != nil {
			return nil, err
		}
		m := &meter{shownTo: shownTo, total: &l.output, tariff: l.tariff}
		request.Dialect = l.request.Dialect
		reply, err := l.stream(ctx, request, want, m)
		if err == nil && ctx.Err() == nil {
			l.connection.remember(request.Model, remedy)
			reply.Usage, reply.Duration = m.usage(request), durationpb.New(time.Since(began))
			return reply, nil
		}

		failure, ok := errors.AsType[*provider.Error](err)
		spent := &eventsv1.Reply{Duration: durationpb.New(time.Since(began))}
		if ok && (l.told == 0 || failure.Window < l.told) {
			spent.Window = uint32(failure.Window)
		}
		// A request that was refused cost nothing. One that we gave up on was being worked on.
		if m.begun() || ctx.Err() != nil || (ok && failure.Cause == provider.Stalled) {
			spent.Usage, began = m.usage(request), time.Now()
		}
		if unstored := l.charge(spent); ctx.Err() != nil || !ok || unstored != nil {
			return nil, cmp.Or(context.Cause(ctx), unstored, err)
		}

		if most := failure.MostOutput; most > 0 && (most < request.MaxOutputTokens || request.MaxOutputTokens == 0) {
			request.MaxOutputTokens = most
			continue
		}
		if quirk := request.Remedy(l.connection.Kind, failure); quirk != 0 {
			remedy, l.request.Dialect = quirk, request.Dialect|quirk
			continue
		}
		if tries++; failure.Cause == provider.Stalled {
			stalls++
		}
		if (failure.Cause != provider.Transient && failure.Cause != provider.Stalled) || tries == maxTries || stalls == maxStalls {
			return nil, callError{l.connection.explain(failure, request.Model, tries), failure, m.text.String()}
		}
		if err := l.pause(ctx, tries, failure); err != nil {
			return nil, err
		}
	}
}

// pause tells those who watch the mission why it waits, and until when.
func (l *loop) pause(ctx context.Context, tries int, failure *provider.Error) error {
	wait := backoff(l.firstBackoff, tries, failure.RetryAfter)
	next := time.Now().Add(wait)
	// The server's words stay out of the log, since they may quote the user.
	slog.WarnContext(ctx, "model call failed and will be tried again",
		"mission", l.turn.Info().MissionID, "provider", l.connection.name, "try", tries, "wait", wait)
	retrying := &eventsv1.Retrying{Tries: uint32(tries), Cause: l.connection.setback(failure), NextAt: timestamppb.New(next)}
	if err := l.turn.Record(&eventsv1.Event{Body: &eventsv1.Event_Retrying{Retrying: retrying}}); err != nil {
		return err
	}
	select {
	case <-time.After(time.Until(next)):
		return nil
	case <-l.turn.Draining():
		return runtimes.ErrHandOver
	case <-ctx.Done():
		return context.Cause(ctx)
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
