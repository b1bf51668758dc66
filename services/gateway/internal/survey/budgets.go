package survey

import (
	"context"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/quota"
)

// Budgets tells how an agent's own budget and its organization's stand, by their levels. One that is not set is left out.
func (s *Service) Budgets(ctx context.Context, agent directory.Agent) (map[string]api.Budget, error) {
	if err := s.index.SyncBooks(ctx, agent.Log); err != nil {
		return nil, err
	}
	standings := map[string]api.Budget{}
	err := s.index.View(agent.Log, func(x index.Snapshot) {
		for _, set := range quota.Binding(s.directory, agent.Log, "", "") {
			standing := set.Standing(x, time.Now())
			standings[standing.Level] = standing
		}
	})
	return standings, err
}

// OutOfBudget has the ids of those agents whose own budget, or whose organization's, is spent. It costs nothing where none is set.
func (s *Service) OutOfBudget(agents []Activity) (map[string]bool, error) {
	spent := map[string]bool{}
	for _, agent := range agents {
		if set := quota.Binding(s.directory, agent.Log, "", ""); len(set) > 0 {
			if err := s.index.View(agent.Log, func(x index.Snapshot) { spent[agent.Log.ID] = quota.Exhausted(x, set, time.Now()) != nil }); err != nil {
				return nil, err
			}
		}
	}
	return spent, nil
}
