package spending

import (
	"cmp"
	"context"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/books"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/quota"
)

const (
	day = 24 * time.Hour
	// MaxDays bounds a period. One of over maxDaily has a step for each seven days.
	MaxDays, maxDaily = 366, 92
)

// Period is the time from From up to To, in steps of which the last may be short. All are in UTC.
type Period struct {
	From, To time.Time
	Step     time.Duration
}

// LastHours is 24 hours that end with the present one. No earlier ones are sure to be kept by the hour.
func LastHours(now time.Time) Period {
	to := now.UTC().Truncate(time.Hour).Add(time.Hour)
	return Period{From: to.Add(-day), To: to, Step: time.Hour}
}

// Days is the UTC days that hold two times, and those between.
func Days(first, last time.Time) (Period, error) {
	p := Period{From: first.UTC().Truncate(day), To: last.UTC().Truncate(day).Add(day), Step: day}
	switch length := p.To.Sub(p.From); {
	case length <= 0:
		return p, refusal.Invalid("the period ends before it begins: swap the two days")
	case length > MaxDays*day:
		return p, refusal.Invalid("a period can have %d days at most: choose a shorter one", MaxDays)
	case length > maxDaily*day:
		p.Step = 7 * day
	}
	return p, nil
}

// Sums are of the calls and the turns that ended in some time.
type Sums struct {
	index.Cost
	index.Outcomes
}

// Include adds others.
func (s *Sums) Include(more Sums) {
	s.Cost = s.Plus(more.Cost)
	s.Add(more.Outcomes)
}

// Trend is a period's sums. Its costs are those of [Service.Usage], which no erasure refunds. Its outcomes are
// those of the missions that still exist, rehearsals aside.
type Trend struct {
	Period
	Steps []Sums
	Total Sums
	// Agents are by their ids. For an owner they include those that were removed.
	Agents map[string]*Sums
	Models map[string]index.Cost
	// Budget is the organization's, as it stands now, if it has one.
	Budget *api.Budget
}

// Trend sums a period for the agents with some ids or, with none, for all that the caller sees.
func (s *Service) Trend(ctx context.Context, caller directory.Caller, agentIDs []string, period Period) (*Trend, error) {
	seen, err := s.directory.Overview(ctx, caller, agentIDs)
	if err != nil {
		return nil, err
	} else if err := cmp.Or(s.index.Sync(ctx, seen.Org), s.index.SyncBooks(ctx, seen.Org)); err != nil {
		return nil, err
	}
	trend, err := s.trend(ctx, seen.Org, seen.Covers, period)
	if budget := quota.BudgetOf(s.directory, index.Spender{Agent: events.Agent{Partition: seen.Org.Partition, Org: seen.Org.Org}}); err == nil && budget.Budget != nil {
		err = s.index.View(seen.Org, func(x index.Snapshot) { trend.Budget = new(budget.Standing(x, time.Now())) })
	}
	return trend, err
}

// Recent sums [LastHours] for some agents of one organization that the directory just gave, as the index now has them.
func (s *Service) Recent(ctx context.Context, agents []directory.Agent) (*Trend, error) {
	org, wanted := events.Agent{}, make(map[string]bool, len(agents))
	for _, agent := range agents {
		org, wanted[agent.Log.ID] = agent.Log, true
	}
	return s.trend(ctx, org, func(id string) bool { return wanted[id] }, LastHours(time.Now()))
}

// trend takes a snapshot for each day, so that no write waits long for it.
func (s *Service) trend(ctx context.Context, org events.Agent, wanted func(agentID string) bool, p Period) (*Trend, error) {
	t := &Trend{Period: p, Steps: make([]Sums, (p.To.Sub(p.From)+p.Step-1)/p.Step), Agents: map[string]*Sums{}, Models: map[string]index.Cost{}}
	for from := p.From.Truncate(day); from.Before(p.To) && org.Org != ""; from = from.Add(day) {
		err := s.index.View(org, func(x index.Snapshot) {
			for c := range x.Costs(books.Day(from), p.Step < day, wanted) {
				if t.add(from.Add(time.Duration(c.Hour)*time.Hour), c.AgentID, Sums{Cost: c.Cost}) {
					t.Models[c.Model] = t.Models[c.Model].Plus(c.Cost)
				}
			}
			for o := range x.Outcomes(from, from.Add(day), wanted) {
				t.add(o.At, o.AgentID, Sums{Outcomes: o.Outcomes})
			}
		})
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// add reports whether the time is in the period.
func (t *Trend) add(at time.Time, agentID string, more Sums) bool {
	if at.Before(t.From) || !at.Before(t.To) {
		return false
	}
	if t.Agents[agentID] == nil {
		t.Agents[agentID] = &Sums{}
	}
	for _, sums := range [...]*Sums{&t.Total, &t.Steps[at.Sub(t.From)/t.Step], t.Agents[agentID]} {
		sums.Include(more)
	}
	return true
}
