package missions

import (
	"context"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

// MaxAhead is how far a mission's place in the queue is counted.
const MaxAhead = 1000

// Holdup is what keeps a mission in its agent's queue, which its own events do not tell.
type Holdup struct {
	// Place counts from 1, and is 0 for a mission that is not in line. It stops at one past [MaxAhead].
	Place int
	// Budget is nil unless one is spent.
	Budget *api.Wait
}

// Holdup is for a row that the caller has read.
func (s *Service) Holdup(ctx context.Context, agent events.Agent, row index.Mission) (holdup Holdup, err error) {
	if row.Runs() || len(row.Waiting()) == 0 || (row.Suspended() && row.Waking() == 0) {
		return holdup, nil
	}
	latest, err := s.read.Outline(ctx, agent, row.Latest())
	if err != nil {
		return holdup, err
	}
	if wait := s.read.Show(agent, row, latest).Waiting; wait != nil && wait.Kind == api.WaitBudget {
		holdup.Budget = wait
	}
	err = s.index.View(agent, func(x index.Snapshot) {
		if ahead, inLine := x.Ahead(row.ID, MaxAhead); inLine {
			holdup.Place = ahead + 1
		}
	})
	return holdup, err
}
