package survey

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
)

// Ask is a mission that waits for a person. Its position orders an organization's asks by their time.
type Ask struct {
	Agent directory.Agent
	index.Ask
}

// AskQuery selects a page of asks, the oldest first unless it says otherwise.
type AskQuery struct {
	NewestFirst bool
	// After is the position of the last ask of the page before, or 0.
	After uint64
	Limit int
}

// Asks lists those of some of the agents that [Service.Activities] just gave. It reads only the index.
func (s *Service) Asks(agents []Activity, query AskQuery) (asks []Ask, err error) {
	order := cmp.Compare[uint64]
	if query.NewestFirst {
		order, query.After = func(a, b uint64) int { return cmp.Compare(b, a) }, cmp.Or(query.After, math.MaxUint64)
	}
	for _, agent := range agents {
		// take reports whether an ask is on the page so far.
		take := func(ask index.Ask) bool {
			at, _ := slices.BinarySearchFunc(asks, ask.Position, func(a Ask, position uint64) int { return order(a.Position, position) })
			asks = slices.Insert(asks, at, Ask{agent.Agent, ask})
			asks = asks[:min(len(asks), query.Limit)]
			return at < query.Limit
		}
		for _, ask := range agent.oldAsks {
			if order(query.After, ask.Position) < 0 {
				take(ask)
			}
		}
		if agent.Asks > len(agent.oldAsks) {
			err = cmp.Or(err, s.index.View(agent.Log, func(x index.Snapshot) {
				for ask := range x.Asks(query.After, query.NewestFirst) {
					if !take(ask) {
						return
					}
				}
			}))
		}
	}
	return asks, err
}

// ReadAsk gives the mission of an ask, and when it asked. It is zero if it has gone on since, and has nothing pending if its ending is damaged.
// The caller must release the memory that it borrows.
func (s *Service) ReadAsk(ctx context.Context, ask Ask) (_ api.Mission, at time.Time, err error) {
	row, err := s.read.Row(ask.Agent.Log, ask.MissionID)
	var ending events.Record
	if err == nil && row.Latest() == ask.Position && row.Rests() {
		ending, err = s.read.At(ctx, ask.Agent.Log, ask.Position)
	}
	if errors.Is(err, refusal.ErrMissionNotFound) {
		return api.Mission{}, at, nil
	} else if err != nil || ending.Event == nil {
		return api.Mission{}, at, err
	}
	return s.read.Show(ask.Agent.Log, row, ending.Event), ending.Event.GetTime().AsTime(), nil
}

// settlement is what the blobs said of an agent's doubtful asks. Format 1 left those, so they only get fewer.
type settlement struct {
	build  int
	doubts uint64
	asks   []index.Ask
	// known says of each position that was read whether it asks.
	known map[uint64]bool
}

// settle gives the doubtful asks that are real. It reads each blob once, and keeps its progress if it fails.
func (s *Service) settle(ctx context.Context, agent events.Agent, doubts uint64) ([]index.Ask, error) {
	if doubts == 0 {
		return nil, nil
	}
	now := &settlement{build: s.index.Build(agent.Partition), known: map[uint64]bool{}}
	stored, _ := s.settlements.Load(agent)
	before, found := stored.(*settlement)
	if !found || before.build != now.build {
		before = &settlement{}
	} else if before.doubts == doubts {
		return before.asks, nil
	}
	var doubtful []index.Ask
	err := s.index.View(agent, func(x index.Snapshot) { doubts, doubtful = x.AskCount().Doubts, slices.Collect(x.DoubtfulAsks()) })
	if err != nil {
		return nil, err
	}
	defer budget.Release(ctx)
	for _, ask := range doubtful {
		asks, known := before.known[ask.Position]
		if !known && err == nil {
			var mission api.Mission
			mission, _, err = s.ReadAsk(ctx, Ask{directory.Agent{Log: agent}, ask})
			asks, known = mission.PendingInteraction != nil, err == nil
		}
		if known {
			now.known[ask.Position] = asks
		}
		if asks {
			now.asks = append(now.asks, ask)
		}
	}
	if err == nil {
		now.doubts = doubts
	}
	s.settlements.Store(agent, now)
	return now.asks, err
}
