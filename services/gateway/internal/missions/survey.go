package missions

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
)

// SurveyWindow is how many missions a survey reads.
const SurveyWindow = 500

// Activity is an agent, and the mission that it is running, if any.
type Activity struct {
	directory.Agent
	Running string
}

// Activities lists the agents that the caller may see, oldest first.
func (s *Service) Activities(ctx context.Context, caller directory.Caller) ([]Activity, error) {
	agents, err := s.directory.Agents(ctx, caller)
	if err != nil || len(agents) == 0 {
		return nil, err
	}
	// An organization's agents share its partition.
	if err := s.index.Sync(ctx, events.Agent{Partition: agents[0].Log.Partition, Org: caller.OrgID, ID: "*"}); err != nil {
		return nil, err
	}
	activities := make([]Activity, len(agents))
	for i, agent := range agents {
		activities[i].Agent = agent
		err = cmp.Or(err, s.index.View(agent.Log, func(x index.Snapshot) {
			if state := x.State(); state.Busy() {
				activities[i].Running = state.Turn.MissionID
			}
		}))
	}
	return activities, err
}

// Summary is a mission without its long texts.
type Summary struct {
	api.Mission
	// WaitsFor is the kind of the first thing that a person must answer, if there is one.
	WaitsFor string
	// Position orders an organization's missions by their beginning.
	Position uint64
}

// Survey selects missions across agents. Used again, it reads from the log only what has changed.
type Survey struct {
	// Status is empty for any, and Before is a summary's position or 0.
	Status api.Status
	Before uint64

	known map[uint64]Summary // By the position of the latest event.
}

type surveyed struct {
	agent events.Agent
	index.Mission
}

func newestFirst(a, b surveyed) int { return cmp.Compare(b.Turns[0].Start, a.Turns[0].Start) }

// Survey returns the newest missions of some of the agents that [Service.Activities] just gave.
func (s *Service) Survey(ctx context.Context, agents []Activity, survey *Survey) ([]Summary, error) {
	rows, err := s.surveyRows(agents, survey)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	known, unread, byID := map[uint64]Summary{}, []index.Mission{}, map[string]surveyed{}
	for _, row := range rows {
		if summary, read := survey.known[row.Latest()]; read {
			known[row.Latest()] = summary
		} else {
			unread, byID[row.ID] = append(unread, row.Mission), row
		}
	}
	defer budget.Release(ctx)
	missions, err := s.readMissions(ctx, rows[0].agent, unread)
	if err != nil {
		return nil, err
	}
	for mission, err := range missions {
		if err != nil {
			return nil, err
		}
		if row, found := byID[mission.ID]; found {
			known[row.Latest()] = summarize(row, mission)
		}
	}
	survey.known = known
	var summaries []Summary
	for _, row := range rows {
		if summary, read := known[row.Latest()]; read {
			summaries = append(summaries, summary)
		}
	}
	return summaries, nil
}

func summarize(row surveyed, mission api.Mission) Summary {
	summary := Summary{Position: row.Turns[0].Start, Mission: api.Mission{
		ID: mission.ID, AgentSlug: row.agent.ID, Status: mission.Status, Turn: mission.Turn, Usage: mission.Usage,
		CreatedAt: mission.CreatedAt, CompletedAt: mission.CompletedAt,
		// By way of runes, a copy that does not keep a large text alive.
		Title: string([]rune(view.Clip(mission.Title, 2*titleLength))),
	}}
	if pending := mission.PendingInteraction; pending != nil {
		summary.WaitsFor = pending.Steps[0].Kind
	}
	return summary
}

// surveyRows looks at each agent's newest mission first, and so lists only the agents that count.
func (s *Service) surveyRows(agents []Activity, survey *Survey) (rows []surveyed, err error) {
	list := func(to []surveyed, agent events.Agent, limit int) []surveyed {
		err = cmp.Or(err, s.index.View(agent, func(x index.Snapshot) {
			for _, row := range x.List(survey.Status, cmp.Or(survey.Before, math.MaxUint64), limit) {
				to = append(to, surveyed{agent, row})
			}
		}))
		return to
	}
	var newest []surveyed
	for _, agent := range agents {
		newest = list(newest, agent.Log, 1)
	}
	slices.SortFunc(newest, newestFirst)
	for _, first := range newest {
		if len(rows) == SurveyWindow && newestFirst(first, rows[len(rows)-1]) > 0 {
			break
		}
		rows = list(rows, first.agent, SurveyWindow)
		slices.SortFunc(rows, newestFirst)
		rows = rows[:min(len(rows), SurveyWindow)]
	}
	return rows, err
}

// Used is how many turns the caller's organization has started in the present window of a limit,
// and when that window ends.
func (s *Service) Used(ctx context.Context, caller directory.Caller, limit directory.Limit) (used int, resetsAt time.Time, err error) {
	resetsAt = windowEnd(limit.Per, time.Now())
	for partition := range s.log.Partitions() {
		count := &eventsv1.Count{}
		last, err := s.log.Partition(partition).Last(ctx, eventlog.CountSubject(partition, caller.OrgID))
		if errors.Is(err, eventlog.ErrNotFound) {
			continue
		} else if err := cmp.Or(err, eventlog.Unmarshal(last.Data, count)); err != nil {
			return 0, resetsAt, err
		}
		if !windowEnd(limit.Per, count.GetTime().AsTime()).Before(resetsAt) {
			used += countedIn(count, limit.Per)
		}
	}
	return used, resetsAt, nil
}
