// Package erase deletes missions, applies retention, and frees what removed agents stored.
//
// All three store one event in the agent's log, under its guard, before anything is freed. That
// event hides the missions from every index, carries the agent's state past the events that will
// go, and is the job of freeing them, which any gateway may take up or take over. It is later than
// all that it erases, so the agent's head never moves back.
package erase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

const (
	// markTimeout bounds storing an erasure, with all its retries.
	markTimeout = 10 * time.Second
	// namedTurns is how many of a mission's last turns an erasure names one by one. It keeps the
	// event small, since it is stored whole.
	namedTurns = 1000
)

var errIndexBehind = fmt.Errorf("%w: the index is behind the log", stream.ErrUnavailable)

// Eraser holds no state of its own.
type Eraser struct {
	log   *store.Log
	index *index.Index
}

// New makes an eraser. Nothing is freed unless some gateway's [Eraser.Run] runs.
func New(log *store.Log, x *index.Index) *Eraser { return &Eraser{log: log, index: x} }

// Mission erases a mission that has ended. It decides no access: that is the caller's job.
func (e *Eraser) Mission(ctx context.Context, agent events.Agent, missionID string, actor *eventsv1.Actor) error {
	return e.mark(ctx, agent, actor, func(ctx context.Context, state events.State) (*eventsv1.Erased, error) {
		var mission index.Mission
		var found bool
		switch err := e.view(agent, state.Head, func(x index.Snapshot) { mission, found = x.Mission(missionID) }); {
		case err != nil:
			return nil, err
		case !found:
			return nil, refusal.ErrMissionNotFound
		case mission.Last().End == 0:
			return nil, refusal.ErrMissionRunning
		}
		erased := &eventsv1.Erased{MissionId: missionID}
		for _, turn := range lastTurns(mission) {
			erased.Spans = append(erased.Spans, &eventsv1.Span{Start: turn.Start, End: turn.End})
			if turn.KeyHash != "" {
				erased.KeyHashes = append(erased.KeyHashes, []byte(turn.KeyHash))
			}
		}
		erased.Spans[0].Start = mission.Turns[0].Start
		return erased, e.vouch(ctx, agent, erased, positionsOf(mission))
	})
}

func lastTurns(mission index.Mission) []index.Turn {
	return mission.Turns[max(len(mission.Turns)-namedTurns, 0):]
}

func positionsOf(mission index.Mission) (positions []uint64) {
	for _, turn := range lastTurns(mission) {
		positions = append(positions, turn.Start, turn.End)
	}
	return positions
}

// vouch names events at which a gateway that is down may have stopped, which spares it a rebuild.
func (e *Eraser) vouch(ctx context.Context, agent events.Agent, erased *eventsv1.Erased, positions []uint64) error {
	for _, position := range slices.Compact(positions) {
		message, err := e.log.Agent(agent).Message(ctx, position)
		if err == nil {
			erased.OperationIds = append(erased.OperationIds, message.OperationID())
		} else if !errors.Is(err, stream.ErrNotFound) {
			return err
		}
	}
	return nil
}

// plan says what to erase from a state, or returns nil for nothing. It may read the index again:
// if that has moved on, the guard fails.
type plan func(context.Context, events.State) (*eventsv1.Erased, error)

// mark stores an erasure, planning it again each time that the head moves first.
func (e *Eraser) mark(ctx context.Context, agent events.Agent, actor *eventsv1.Actor, plan plan) error {
	ctx, cancel := context.WithTimeout(ctx, markTimeout)
	defer cancel()
	for {
		if err := e.tryMark(ctx, agent, actor, plan); !errors.Is(err, stream.ErrConflict) {
			return err
		}
	}
}

func (e *Eraser) tryMark(ctx context.Context, agent events.Agent, actor *eventsv1.Actor, plan plan) error {
	if err := e.index.Sync(ctx, agent); err != nil {
		return err
	}
	state, err := e.index.State(agent)
	if err != nil {
		return err
	}
	erased, err := plan(ctx, state)
	if err != nil || erased == nil {
		return err
	}
	// Read before the append, these bound what was stored by writers that it will fence.
	if erased.LastBlob, err = e.log.Chunks.End(ctx); err != nil {
		return err
	}
	if erased.LastDelivery, err = e.log.Deliveries.End(ctx); err != nil {
		return err
	}
	fold := e.log.Agent(agent).From(state)
	if err = fold.SkipProgress(ctx); err == nil {
		_, err = fold.Try(ctx, events.Erase{Actor: actor, Erased: erased})
	}
	return err
}

// view reads the index only if it has reached a position of the agent's log. What an index lacks
// gets freed, so one that is being rebuilt must not be believed.
func (e *Eraser) view(agent events.Agent, reached uint64, read func(index.Snapshot)) error {
	behind := false
	err := e.index.View(agent, func(x index.Snapshot) {
		if behind = x.State().Head < reached; !behind {
			read(x)
		}
	})
	if behind {
		return errIndexBehind
	}
	return err
}
