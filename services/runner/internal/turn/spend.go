package turn

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/houston/houston/internal/domain/spend"
	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/internal/store/books"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

const (
	// A turn that began with no budget asks only in case one has been set since, and so hardly waits for a gateway that hangs.
	briefly, patiently = 250 * time.Millisecond, 3 * time.Second
	askAgainAfter      = 200 * time.Millisecond
)

func (t *turn) account(at time.Time) *eventsv1.Account {
	return books.AccountOf(t.log.Agent, t.started.GetMission(), t.command.Event.GetActor(), at)
}

// charge posts what a step has used before it is stored, since the money is spent even if the fence then refuses it.
func (t *turn) charge(step *eventsv1.Event) {
	usage := step.GetReply().GetUsage()
	if usage == nil {
		return
	}
	if cost := events.CostOf(usage); cost != nil {
		metrics.Cost.WithLabelValues(cmp.Or(t.started.GetSettings().GetProgram(), step.GetReply().GetProvider())).Add(cost.Float())
	}
	now := time.Now()
	t.runner.Poster.Post(t.life, t.log.Agent, books.Call(t.account(now), step.GetReply(), now))
}

func (t *turn) Afford(ctx context.Context, priced bool) error {
	account := t.account(time.Now())
	question := spend.Question{
		Partition: t.log.Partition, Org: t.log.Org, Agent: account.GetAgent(),
		ScopeAgent: cmp.Or(account.GetScopeAgent(), account.GetAgent()), ScopeKey: account.GetScopeKey(),
	}
	for {
		bound, patience := t.started.GetBudgeted() || t.budgeted.Load(), briefly
		if bound {
			patience = patiently
		}
		question.OnlyWhether = !bound
		switch answer, err := spend.Afford.Ask(ctx, t.runner.Log.Conn, question, patience); {
		case err != nil && !bound:
			return context.Cause(ctx)
		case err != nil:
		case answer.Bound && !bound:
			t.budgeted.Store(true)
			continue
		case answer.Refusal != "":
			return errors.New(answer.Refusal)
		case answer.Bound && !priced:
			return runtimes.ErrNeedsPrice
		default:
			t.budgeted.Store(answer.Bound)
			return nil
		}
		select {
		case <-time.After(askAgainAfter):
		case <-t.runner.Draining:
			return runtimes.ErrHandOver
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
