package lookup

import (
	"context"
	"slices"

	"github.com/houston/houston/internal/text/words"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

// Search gives the newest missions of one organization's agents that began before a position, and whether there are more.
func (r *Reader) Search(ctx context.Context, agents []events.Agent, criteria index.Criteria, before uint64, limit int) (rows []index.Mission, more bool, err error) {
	for more := len(agents) > 0; more && len(rows) <= limit; {
		found, err := r.index.Search(ctx, agents, criteria, before, limit+1)
		if more = len(found) > limit; more {
			before = found[limit].First
		}
		if err == nil {
			found, err = r.confirm(ctx, agents[0].Partition, criteria, found)
		}
		if rows = append(rows, found...); err != nil {
			return nil, false, err
		}
	}
	return rows[:min(len(rows), limit)], len(rows) > limit, nil
}

// confirm asks the log what the index only guesses: a title's words, and whether a large ending waits for a person.
func (r *Reader) confirm(ctx context.Context, partition int, criteria index.Criteria, rows []index.Mission) ([]index.Mission, error) {
	mayNotWait := func(row index.Mission) bool {
		return len(criteria.Statuses) > 0 && !slices.Contains(criteria.Statuses, row.Status) && row.Last().Large()
	}
	doubted, wrong := map[string]index.Mission{}, map[string]bool{}
	unsure := slices.DeleteFunc(slices.Clone(rows), func(row index.Mission) bool { return len(criteria.Words) == 0 && !mayNotWait(row) })
	for _, row := range unsure {
		doubted[row.ID] = row
	}
	missions, err := r.Missions(ctx, partition, unsure)
	if err != nil {
		return nil, err
	}
	for mission, err := range missions {
		if err != nil {
			return nil, err
		}
		wrong[mission.ID] = !words.Within(mission.Title, criteria.Words) || (mayNotWait(doubted[mission.ID]) && mission.PendingInteraction == nil)
	}
	return slices.DeleteFunc(rows, func(row index.Mission) bool { return wrong[row.ID] }), nil
}
