package missions

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
)

const (
	// recentWindow is how many of the newest missions are sorted, since the index is in order of creation.
	recentWindow = 10_000
	// searchWindow is how many of those are read from the log, for a filter that the index cannot answer.
	searchWindow = 1000
)

// RecentQuery selects a page of an agent's missions, by their last change. Limit is required.
type RecentQuery struct {
	Query
	ConversationID string
	ChangedSince   time.Time
	// Waiting, if set, says whether a mission must wait for a person's answer, or must not.
	Waiting *bool
}

// RecentPage is some of an agent's missions, the last to change first.
type RecentPage struct {
	Missions   []api.Mission
	NextCursor string
	// Total counts the matches on all pages.
	Total int
}

// Recent returns a page of missions in the order of their last change of status.
func (s *Service) Recent(ctx context.Context, caller directory.Caller, agentID string, query RecentQuery) (RecentPage, error) {
	agent, err := s.directory.Agent(ctx, caller, agentID)
	if err != nil {
		return RecentPage{}, err
	}
	before, err := s.readCursor(agent.Log, query.Cursor)
	if err != nil {
		return RecentPage{}, refusal.Invalid("invalid page token: use the one that an earlier page gave")
	}
	rows, err := s.recentRows(ctx, agent.Log, query)
	if err != nil {
		return RecentPage{}, err
	}
	page := RecentPage{Total: len(rows)}
	rows = slices.DeleteFunc(rows, func(row index.Mission) bool { return row.Latest() >= before })
	taken, err := s.read.Reserve(ctx, agent.Log, rows[:min(query.Limit, len(rows))])
	if err != nil {
		return RecentPage{}, err
	}
	missions, err := s.read.Missions(budget.Prepaid(ctx), agent.Log.Partition, rows[:taken])
	if err != nil {
		return RecentPage{}, err
	}
	for mission, err := range missions {
		if err != nil {
			return RecentPage{}, err
		}
		page.Missions = append(page.Missions, mission)
	}
	if taken < len(rows) {
		page.NextCursor = s.cursor(agent.Log, rows[taken-1].Latest())
	}
	return page, nil
}

func (s *Service) recentRows(ctx context.Context, agent events.Agent, query RecentQuery) (rows []index.Mission, err error) {
	if err := s.read.Fresh(ctx, agent, func(x index.Snapshot) { rows = x.List(query.Status, math.MaxUint64, recentWindow) }); err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b index.Mission) int { return cmp.Compare(b.Latest(), a.Latest()) })
	if query.ConversationID == "" && query.ChangedSince.IsZero() && query.Waiting == nil {
		return rows, nil
	}

	// The outline of a large ending leaves out what is pending.
	return s.read.Filter(ctx, agent, rows[:min(len(rows), searchWindow)], query.Waiting != nil, query.matches)
}

func (q RecentQuery) matches(latest *eventsv1.Event) bool {
	return (q.ConversationID == "" || q.ConversationID == view.Carried(latest).GetConversationId()) &&
		!latest.GetTime().AsTime().Before(q.ChangedSince) &&
		(q.Waiting == nil || *q.Waiting == (len(latest.GetEnded().GetPending()) > 0))
}

// TurnStart says when the turn that a mission shows began, and at which SSE cursor.
func (s *Service) TurnStart(ctx context.Context, caller directory.Caller, mission api.Mission) (at time.Time, after int, err error) {
	agent, row, err := s.read.Find(ctx, caller, mission.AgentSlug, mission.ID)
	if err != nil {
		return at, 0, err
	}
	for _, turn := range row.Turns {
		if int(turn.Number) == mission.Turn {
			command, err := s.read.Outline(ctx, agent, turn.Start)
			return command.GetTime().AsTime(), int(turn.FirstSeq) - 1, err
		}
	}
	return at, 0, refusal.ErrMissionNotFound
}
