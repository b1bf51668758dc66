// Package survey is the console's view across an organization's agents: how their work stands,
// and their newest missions.
package survey

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/lookup"
)

// Window is how many missions a survey reads, and titleLength how many characters it keeps of a title.
const Window, titleLength = 500, 160

// Service holds no state that it cannot read again.
type Service struct {
	index     *index.Index
	directory *directory.Directory
	read      *lookup.Reader
	// settlements has a *settlement for each agent that has had doubtful asks.
	settlements sync.Map
}

// New makes a service.
func New(log *store.Log, x *index.Index, dir *directory.Directory) *Service {
	return &Service{index: x, directory: dir, read: lookup.New(log, x, dir)}
}

// Activity is an agent, and how its work stands.
type Activity struct {
	directory.Agent
	Inbox events.Inbox
	// Asks is exactly how many of its missions wait for a person.
	Asks int

	// oldAsks are those of them that the index is not sure of.
	oldAsks []index.Ask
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
		a, count := &activities[i], index.AskCount{}
		if err = s.index.View(agent.Log, func(x index.Snapshot) { a.Inbox, count = x.Inbox(), x.AskCount() }); err != nil {
			return nil, err
		}
		if a.oldAsks, err = s.settle(ctx, agent.Log, count.Doubts); err != nil {
			return nil, err
		}
		a.Agent, a.Asks = agent, count.Sure+len(a.oldAsks)
	}
	return activities, nil
}

// Summary is a mission without its long texts.
type Summary struct {
	api.Mission
	// WaitsFor is the kind of the first thing that a person must answer, if there is one.
	WaitsFor string
	// Position orders an organization's missions by their beginning.
	Position uint64
}

// Query selects missions across agents. Used again, it reads from the log only what has changed.
type Query struct {
	// Status is empty for any, and may be [api.Waiting]. Before is a summary's position or 0.
	Status api.Status
	Before uint64

	known map[uint64]Summary // By the position of the last change.
}

type surveyed struct {
	agent events.Agent
	index.Mission
}

func newestFirst(a, b surveyed) int { return cmp.Compare(b.First, a.First) }

// Missions returns the newest missions of some of the agents that [Service.Activities] just gave.
func (s *Service) Missions(ctx context.Context, agents []Activity, query *Query) ([]Summary, error) {
	rows, err := s.newestRows(agents, query)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	known, unread, byID := map[uint64]Summary{}, []index.Mission{}, map[string]surveyed{}
	for _, row := range rows {
		if summary, read := query.known[row.Changed()]; read {
			known[row.Changed()] = summary
		} else {
			unread, byID[row.ID] = append(unread, row.Mission), row
		}
	}
	defer budget.Release(ctx)
	missions, err := s.read.Missions(ctx, rows[0].agent.Partition, unread)
	if err != nil {
		return nil, err
	}
	for mission, err := range missions {
		if err != nil {
			return nil, err
		}
		if row, found := byID[mission.ID]; found {
			known[row.Changed()] = summarize(row, mission)
		}
	}
	query.known = known
	var summaries []Summary
	for _, row := range rows {
		if summary, read := known[row.Changed()]; read {
			summaries = append(summaries, summary)
		}
	}
	return summaries, nil
}

func summarize(row surveyed, mission api.Mission) Summary {
	summary := Summary{Position: row.First, Mission: api.Mission{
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

// newestRows looks at each agent's newest mission first, and so lists only the agents that count.
func (s *Service) newestRows(agents []Activity, query *Query) (rows []surveyed, err error) {
	list := func(to []surveyed, agent events.Agent, limit int) []surveyed {
		err = cmp.Or(err, s.index.View(agent, func(x index.Snapshot) {
			for _, row := range x.List(index.Filter{Status: query.Status}, cmp.Or(query.Before, math.MaxUint64), limit) {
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
		if len(rows) == Window && newestFirst(first, rows[len(rows)-1]) > 0 {
			break
		}
		rows = list(rows, first.agent, Window)
		slices.SortFunc(rows, newestFirst)
		rows = rows[:min(len(rows), Window)]
	}
	return rows, err
}
