package spending

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/books"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/usd"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/quota"
)

// Indexed hears of each message that the index has applied.
func (s *Service) Indexed(org events.Agent, message stream.Message) {
	if org.ID != "*" {
		return
	}
	posting, _ := books.Read(message) // The index has reported it.
	for _, call := range posting.GetCalls() {
		s.stirAccount(org, call.GetAccount())
	}
}

func (s *Service) stirAccount(org events.Agent, account *eventsv1.Account) {
	org.ID = account.GetAgent()
	for _, budget := range quota.Binding(s.directory, org, account.GetScopeAgent(), account.GetScopeKey()) {
		s.stir(budget.Spender)
	}
}

func (s *Service) stir(spender index.Spender) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stirred[spender] = true
	select {
	case s.news <- struct{}{}:
	default:
	}
}

// stirScopes finds the alerts that a gateway died before posting, and those of a scopes' budget that was lowered.
func (s *Service) stirScopes(now time.Time) error {
	seen := map[string]bool{}
	for _, agent := range s.directory.Budgeted() {
		if s.directory.Budgets(agent).Scope == nil || seen[agent.Org] {
			continue
		}
		seen[agent.Org] = true
		for page, err := range s.index.Usage(agent, books.Day(now.AddDate(0, 0, -1)), books.Day(now)) {
			if err != nil {
				return err
			}
			for _, usage := range page {
				s.stirAccount(agent, usage.GetAccount())
			}
		}
	}
	return nil
}

// alert reviews a budget whenever something is spent from it, and all but the scopes' whenever the directory changes.
func (s *Service) alert(ctx context.Context) {
	for changed := (<-chan struct{})(nil); ctx.Err() == nil; {
		if changed == nil {
			changed = s.directory.Changed()
			for _, agent := range s.directory.Budgeted() {
				s.stir(index.Spender{Agent: agent})
			}
		}
		s.mu.Lock()
		stirred := s.stirred
		s.stirred = map[index.Spender]bool{}
		s.mu.Unlock()
		failed := false
		for spender := range stirred {
			if failed = failed || !s.review(ctx, spender); failed {
				s.stir(spender)
			}
		}
		if failed {
			pace.Pause(ctx, time.Second)
		}
		select {
		case <-s.news:
		case <-changed:
			changed = nil
		case <-ctx.Done():
		}
	}
}

// review posts the alerts that a budget is due. The guard of their subject lets each through once.
func (s *Service) review(ctx context.Context, spender index.Spender) (done bool) {
	for {
		due, err := s.dueAlert(spender)
		if due == nil && err == nil {
			return true
		} else if err == nil {
			err = s.post(ctx, spender.Agent, books.Alerts(spender.Agent), func() (*eventsv1.Posting, error) {
				if due, err = s.dueAlert(spender); due == nil {
					return nil, err
				}
				return &eventsv1.Posting{Alert: due}, nil
			})
		}
		if err != nil && !errors.Is(err, stream.ErrConflict) {
			if !errors.Is(err, stream.ErrUnavailable) && ctx.Err() == nil {
				slog.Warn("cannot post a budget's alert; will try again", "org", spender.Org, "error", err)
			}
			return false
		}
	}
}

// post stores what is made from an index that has the subject's last posting, and returns once the index has that too.
func (s *Service) post(ctx context.Context, org events.Agent, subject string, compose func() (*eventsv1.Posting, error)) error {
	partition := s.log.Partition(org.Partition)
	head, err := partition.Head(ctx, subject)
	if err != nil {
		return err
	} else if err := s.index.Reach(ctx, org.Partition, head); err != nil {
		return err
	}
	posting, err := compose()
	if posting == nil {
		return err
	}
	position, err := partition.Append(ctx, books.Write(subject, head, posting))
	if err != nil {
		return err
	}
	return s.index.Reach(ctx, org.Partition, position)
}

// dueAlert gives the warning first, even if one call has gone from below it to beyond the budget.
func (s *Service) dueAlert(spender index.Spender) (due *eventsv1.Alert, err error) {
	budget := quota.BudgetOf(s.directory, spender)
	if budget.Budget == nil {
		return nil, nil
	}
	err = s.index.View(spender.Agent, func(x index.Snapshot) {
		standing := budget.Standing(x, time.Now())
		alert := &eventsv1.Alert{
			Agent: spender.ID, ScopeKey: spender.Scope, Budget: budget.Budget, Spent: standing.Spent.String(), ResetsAt: timestamppb.New(standing.ResetsAt.Time),
		}
		if !quota.IsNearlySpent(standing) {
			return
		} else if alert.Exceeded = x.Alerted(alert); !alert.GetExceeded() || (quota.IsSpent(standing) && !x.Alerted(alert)) {
			due = alert
		}
	})
	return due, err
}

// AlertIn is the budget that a posting tells of, as it then stood.
func (s *Service) AlertIn(ctx context.Context, org events.Agent, message stream.Message) (api.Budget, error) {
	posting, _ := books.Read(message) // The index made a notice of it.
	alert := posting.GetAlert()
	org.ID = alert.GetAgent()
	spender := index.Spender{Agent: org, Scope: alert.GetScopeKey()}
	budget := quota.Budget{Spender: spender, Budget: alert.GetBudget()}.Having(usd.Of(alert.GetSpent()), alert.GetResetsAt().AsTime())
	if spender.Scope == "" {
		return budget, nil
	}
	names, err := s.scopeNames(ctx, org, map[string][]string{spender.Scope: {spender.ID}})
	budget.Scope = names[spender.Scope]
	return budget, err
}

// Measure counts the budgets that are nearly spent, or spent. A label never comes from a user, so it names none.
func (s *Service) Measure() {
	now, counts := time.Now(), map[[2]string]float64{}
	for spender := range s.index.AlertedSince(now) {
		if budget := quota.BudgetOf(s.directory, spender); budget.Budget != nil {
			_ = s.index.View(spender.Agent, func(x index.Snapshot) { // An index that is being rebuilt has its own metric.
				if standing := budget.Standing(x, now); quota.IsSpent(standing) {
					counts[[2]string{standing.Level, "exceeded"}]++
				} else if quota.IsNearlySpent(standing) {
					counts[[2]string{standing.Level, "warning"}]++
				}
			})
		}
	}
	for _, level := range []string{api.LevelOrg, api.LevelAgent, api.LevelScope} {
		for _, state := range []string{"warning", "exceeded"} {
			metrics.Budgets.WithLabelValues(level, state).Set(counts[[2]string{level, state}])
		}
	}
}
