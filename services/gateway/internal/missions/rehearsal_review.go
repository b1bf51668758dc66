package missions

import (
	"context"
	"iter"
	"slices"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

// Review is a rehearsal for a person, who reads a page of it at a time.
type Review struct {
	api.Rehearsal
	// Ended are the missions that have: those that changed, then those that could not be compared, then the same.
	Ended []Rehearsed

	twin events.Agent
}

// Rehearsed stands for a comparison, which no longer changes.
type Rehearsed struct{ row index.Mission }

// SourceID is that of the mission that was copied.
func (r Rehearsed) SourceID() string { return r.row.Source }

// Review reads no comparison that it has scored before.
func (r *Rehearsals) Review(ctx context.Context, caller directory.Caller, agentID, id string) (Review, error) {
	found, err := r.find(ctx, caller, agentID, id)
	if err != nil {
		return Review{}, err
	}
	review := Review{twin: found.twin}
	if review.Rehearsal, err = r.summarize(ctx, found); err != nil {
		return Review{}, err
	}
	var changed, uncompared, same []Rehearsed
	for _, row := range found.rows {
		switch kept, _ := r.scores.get(row.ID); {
		case row.Status.Active():
		case !kept.compared:
			uncompared = append(uncompared, Rehearsed{row})
		case kept.changed:
			changed = append(changed, Rehearsed{row})
		default:
			same = append(same, Rehearsed{row})
		}
	}
	review.Ended = slices.Concat(changed, uncompared, same)
	return review, nil
}

// Compare reads some of a review's missions, each only as it is reached.
func (r *Rehearsals) Compare(ctx context.Context, review Review, some []Rehearsed) iter.Seq2[api.Rehearsed, error] {
	rows := make([]index.Mission, len(some))
	for i, one := range some {
		rows[i] = one.row
	}
	return r.each(ctx, review.twin, rows)
}
