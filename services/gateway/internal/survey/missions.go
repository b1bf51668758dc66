package survey

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
)

// Summary is a mission without its long texts.
type Summary struct {
	api.Mission
	// WaitsFor is the kind of the first thing that a person must answer, if there is one.
	WaitsFor string
}

// Query selects a page of missions across agents. Used again, it reads from the log little but what has changed.
type Query struct {
	index.Criteria
	// ID finds one mission whatever the criteria. Those count if there is no such mission.
	ID string
	// Older is 0 for the first page, and else what the page before gave.
	Older uint64
	Limit int

	known map[uint64]Summary // By the position of the last change.
}

// Missions searches some of the agents that [Service.Activities] just gave, newest first. Older is 0 on the last page.
func (s *Service) Missions(ctx context.Context, agents []Activity, query *Query) (summaries []Summary, older uint64, err error) {
	defer budget.Release(ctx)
	rows, older, err := s.find(ctx, agents, query)
	if err != nil || len(rows) == 0 {
		return nil, 0, err
	}
	known, unread, changed := map[uint64]Summary{}, []index.Mission{}, map[string]uint64{}
	for _, row := range rows {
		if summary, read := query.known[row.Changed()]; read {
			known[row.Changed()] = summary
		} else {
			unread, changed[row.ID] = append(unread, row), row.Changed()
		}
	}
	missions, err := s.read.Missions(ctx, agents[0].Log.Partition, unread)
	if err != nil {
		return nil, 0, err
	}
	for mission, err := range missions {
		if err != nil {
			return nil, 0, err
		}
		known[changed[mission.ID]] = summarize(mission)
	}
	query.known = known
	for _, row := range rows {
		if summary, read := known[row.Changed()]; read {
			summaries = append(summaries, summary)
		}
	}
	return summaries, older, nil
}

func (s *Service) find(ctx context.Context, agents []Activity, query *Query) (_ []index.Mission, older uint64, _ error) {
	var logs []events.Agent
	for _, agent := range agents {
		if logs = append(logs, agent.Log); query.ID == "" {
			continue
		}
		if row, err := s.read.Row(agent.Log, query.ID); !errors.Is(err, refusal.ErrMissionNotFound) {
			return []index.Mission{row}, 0, err
		}
	}
	criteria := query.Criteria
	criteria.Unasking = slices.Contains(criteria.Statuses, api.Completed) && !slices.Contains(criteria.Statuses, api.Waiting)
	rows, more, err := s.read.Search(ctx, logs, criteria, cmp.Or(query.Older, math.MaxUint64), query.Limit)
	if more {
		older = rows[len(rows)-1].First
	}
	return rows, older, err
}

func summarize(mission api.Mission) Summary {
	summary := Summary{Mission: api.Mission{
		ID: mission.ID, AgentSlug: mission.AgentSlug, Status: mission.Status, Turn: mission.Turn, Scope: mission.Scope, Usage: mission.Usage,
		CreatedAt: mission.CreatedAt, CompletedAt: mission.CompletedAt, Waiting: mission.Waiting, StartAt: mission.StartAt,
		// By way of runes, a copy that does not keep a large text alive.
		Title: string([]rune(view.Clip(mission.Title, titleLength))),
	}}
	if pending := mission.PendingInteraction; pending != nil {
		summary.WaitsFor = pending.Steps[0].Kind
	}
	return summary
}
