package turn

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// reportClaim tells the operator of a stored claim. displaced is the runner that had not let go, if any.
func (t *turn) reportClaim(displaced string) {
	command := t.command.Event
	switch {
	case t.lease.Attempt == 1:
		// A gateway's clock stamped the command, and may be ahead.
		metrics.TurnWait.Observe(max(time.Since(command.GetTime().AsTime()), 0).Seconds())
	case displaced != "":
		metrics.Takeovers.Inc()
		slog.Warn("took over a turn", "mission", command.GetMissionId(), "attempt", t.lease.Attempt, "from", displaced)
	default:
		slog.Info("resumed a turn that was handed over", "mission", command.GetMissionId(), "attempt", t.lease.Attempt)
	}
}

// observe counts the attempt as running until done, and gives it a span in the request's trace.
func (t *turn) observe(ctx context.Context) (_ context.Context, done func()) {
	command := t.command.Event
	ctx, span := tracing.Work(tracing.Within(ctx, command.GetTraceparent()), "turn")
	span.About(command.GetMissionId(), command.GetTurn())
	span.Set("houston.agent", t.log.ID)
	span.Count("houston.attempt", int(t.lease.Attempt))
	if woken := t.started.GetWoken(); woken != nil {
		span.Set("houston.woken_by", woken.GetCause())
	}
	metrics.TurnsRunning.Inc()
	return ctx, func() {
		metrics.TurnsRunning.Dec()
		span.End()
	}
}

// reportUsage counts the tokens of a stored reply, so that the total is that of the missions' usage.
func (t *turn) reportUsage(reply *eventsv1.Reply) {
	if usage := reply.GetUsage(); usage != nil {
		source := cmp.Or(t.command.Event.GetStarted().GetSettings().GetProgram(), reply.GetProvider())
		metrics.Tokens.WithLabelValues(source, "input").Add(float64(usage.GetContextTokens()))
		metrics.Tokens.WithLabelValues(source, "output").Add(float64(usage.GetOutputTokens()))
		metrics.Tokens.WithLabelValues(source, "cached").Add(float64(usage.GetCachedTokens()))
	}
}

// reportFinish puts on the attempt's span what came of storing its last event.
func (t *turn) reportFinish(last *eventsv1.Event, err error) {
	outcome := "handed_over"
	if err != nil {
		outcome = "lost"
	} else if ended := last.GetEnded(); ended != nil {
		outcome = metrics.Outcome(ended.GetStatus())
	}
	if events.Suspends(last) {
		slog.Debug("suspended a turn", "mission", last.GetMissionId(), "turn", last.GetTurn(), "kind", last.GetEnded().GetWait().GetKind())
	}
	span := tracing.Current(t.ctx)
	span.Set("houston.outcome", outcome)
	if outcome == "failed" || outcome == "lost" {
		span.Fail(outcome)
	}
}

// describePanic gives only the type of a value that the runtime chose, since it may hold a user's text.
func describePanic(panicked any) string {
	if fault, ok := panicked.(runtime.Error); ok {
		return fault.Error()
	}
	return fmt.Sprintf("a value of type %T", panicked)
}
