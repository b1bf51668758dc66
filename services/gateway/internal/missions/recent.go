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
	criteria, err := query.Criteria(caller)
	if err != nil {
		return RecentPage{}, err
	}
	rows, err := s.recentRows(ctx, agent.Log, criteria, query)
	if err != nil {
		return RecentPage{}, err
	}
	page := RecentPage{Total: len(rows)}
	rows = slices.DeleteFunc(rows, func(row index.Mission) bool { return row.Moved() >= before })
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
		page.NextCursor = s.cursor(agent.Log, rows[taken-1].Moved())
	}
	return page, nil
}

func (s *Service) recentRows(ctx context.Context, agent events.Agent, criteria index.Criteria, query RecentQuery) ([]index.Mission, error) {
	if err := s.index.Sync(ctx, agent); err != nil {
		return nil, err
	}
	rows, err := s.index.Search(ctx, []events.Agent{agent}, criteria, math.MaxUint64, recentWindow)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b index.Mission) int { return cmp.Compare(b.Moved(), a.Moved()) })
	if query.ConversationID == "" && query.ChangedSince.IsZero() && query.Waiting == nil {
		return rows, nil
	}

	// The outline of a large ending leaves out what is pending.
	return s.read.Filter(ctx, agent, rows[:min(len(rows), searchWindow)], query.Waiting != nil, query.matches)
}

func (q RecentQuery) matches(row index.Mission, latest *eventsv1.Event) bool {
	return (q.ConversationID == "" || q.ConversationID == view.Carried(latest).GetConversationId()) &&
		!latest.GetTime().AsTime().Before(q.ChangedSince) &&
		(q.Waiting == nil || *q.Waiting == waitsForPerson(row, latest))
}

func waitsForPerson(row index.Mission, latest *eventsv1.Event) bool {
	return row.MayWait() && len(latest.GetEnded().GetPending()) > 0
}

// Current is the request of the turn that a mission shows, and when that turn began or was queued.
func (s *Service) Current(ctx context.Context, caller directory.Caller, mission api.Mission) (_ Started, at time.Time, err error) {
	agent, row, err := s.read.Find(ctx, caller, mission.AgentSlug, mission.ID)
	if err != nil {
		return Started{}, at, err
	}
	var position uint64
	if i := slices.IndexFunc(row.Turns, func(turn index.Turn) bool { return int(turn.Number) == mission.Turn }); i >= 0 {
		position = row.Turns[i].Start
	}
	// Between two of its turns, a mission that still runs is about the next.
	if waiting := row.Waiting(); len(waiting) > 0 && mission.Status.Active() && !row.Open() {
		position = waiting[0].Position
	} else if position == 0 {
		return Started{}, at, refusal.ErrMissionNotFound
	}
	event, err := s.read.Outline(ctx, agent, position)
	return Started{Mission: mission, After: cursorOf(row, position), position: position}, event.GetTime().AsTime(), err
}
