package survey

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/books"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/usd"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/quota"
)

const (
	// ScopesPerPage is small, since a page reads each one's files.
	ScopesPerPage = 25
	// MaxCounted is where a count of a scope's missions stops.
	MaxCounted = 1000
	// SpendingDays is how far back a scope's spending is summed.
	SpendingDays = 30
	// MaxRanked is how many scopes are compared to find the topSpenders.
	MaxRanked, topSpenders = 10_000, 10
)

// Scope is a named scope.
type Scope struct {
	// Name is empty once its last mission has gone, since only missions hold it.
	Key, Name                 string
	Missions, Running, Queued int
	// LatestID is its newest mission, and ActiveAt when that last began or ended a turn.
	LatestID string
	ActiveAt time.Time
	HasFiles bool
	Spent    usd.Amount
	// Budget is nil unless the agent gives each scope one.
	Budget *api.Budget

	latest uint64
}

// Scopes gives the page that follows a key, and the key for the next one if there is more. Pages go by
// the keys, which are hashes. Within one, the scope that was active last comes first.
func (s *Service) Scopes(ctx context.Context, agent directory.Agent, after string) (scopes []Scope, next string, err error) {
	scopes, err = s.describeScopes(ctx, agent, func(x index.Snapshot) []string {
		keys := x.NamedScopes(after, ScopesPerPage+1)
		if len(keys) > ScopesPerPage {
			keys, next = keys[:ScopesPerPage], keys[ScopesPerPage-1]
		}
		return keys
	})
	slices.SortStableFunc(scopes, func(a, b Scope) int { return cmp.Compare(b.latest, a.latest) })
	return scopes, next, err
}

// FindScope gives the scope with a name, or none if nothing is known of it.
func (s *Service) FindScope(ctx context.Context, agent directory.Agent, name string) ([]Scope, error) {
	scopes, err := s.describeScopes(ctx, agent, func(index.Snapshot) []string { return []string{events.NamedScope(name)} })
	if err != nil || (scopes[0].Missions == 0 && !scopes[0].HasFiles && scopes[0].Spent.Float() == 0) {
		return nil, err
	}
	scopes[0].Name = name
	return scopes, nil
}

// TopSpenders gives the scopes that have spent the most of the budget that each has. It is partial if there were over [MaxRanked].
func (s *Service) TopSpenders(ctx context.Context, agent directory.Agent) (top []Scope, partial bool, err error) {
	if agent.ScopeBudget == nil {
		return nil, false, nil
	}
	top, err = s.describeScopes(ctx, agent, func(x index.Snapshot) (keys []string) {
		spent, now, looked := map[string]float64{}, time.Now(), 0
		for key := range x.SpendingScopes() {
			if looked++; looked > MaxRanked {
				partial = true
				break
			} else if amount := scopeBudget(agent, key).Standing(x, now).Spent.Float(); amount > 0 {
				keys, spent[key] = append(keys, key), amount
			}
		}
		slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(spent[b], spent[a]) })
		return keys[:min(len(keys), topSpenders)]
	})
	return top, partial, err
}

func scopeBudget(agent directory.Agent, key string) quota.Budget {
	return quota.Budget{Spender: index.Spender{Agent: agent.Log, Scope: key}, Budget: agent.ScopeBudget}
}

func (s *Service) describeScopes(ctx context.Context, agent directory.Agent, pick func(index.Snapshot) []string) (scopes []Scope, _ error) {
	if err := s.index.SyncBooks(ctx, agent.Log); err != nil {
		return nil, err
	}
	var positions []uint64
	err := s.read.Fresh(ctx, agent.Log, func(x index.Snapshot) {
		for _, key := range pick(x) {
			scope := scopeIn(x, agent, key)
			if scopes = append(scopes, scope); scope.latest != 0 {
				positions = append(positions, scope.latest)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	messages, err := s.read.Messages(ctx, agent.Log.Partition, positions)
	if err != nil {
		return nil, err
	}
	for message, err := range messages {
		if err != nil {
			return nil, err
		}
		event := agentlog.Outline(message).Event
		scope := &scopes[slices.IndexFunc(scopes, func(scope Scope) bool { return scope.latest == message.Position })]
		scope.Name, scope.ActiveAt = view.Carried(event).GetScope(), view.Time(event.GetTime()).Time
	}
	return scopes, nil
}

func scopeIn(x index.Snapshot, agent directory.Agent, key string) Scope {
	count := func(status api.Status) int { return x.CountUpTo(index.Filter{Scope: key, Status: status}, MaxCounted) }
	now := time.Now()
	scope := Scope{
		Key: key, Missions: count(""), Running: count(api.Running), Queued: count(api.Queued), HasFiles: x.Scope(key).Manifest != nil,
		Spent: x.Spent(agent.Log.ID, key, books.Day(now.AddDate(0, 0, 1-SpendingDays))),
	}
	if newest := x.List(index.Filter{Scope: key}, math.MaxUint64, 1); len(newest) > 0 {
		scope.LatestID, scope.latest = newest[0].ID, newest[0].Latest()
	}
	if agent.ScopeBudget != nil {
		standing := scopeBudget(agent, key).Standing(x, now)
		scope.Budget = &standing
	}
	return scope
}
