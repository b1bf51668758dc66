package erase

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// deleteBatch is how many missions one round erases.
const deleteBatch = 32

// Mission erases a mission that does not run. It decides no access: that is the caller's job.
func (e *Eraser) Mission(ctx context.Context, agent events.Agent, missionID string, actor *eventsv1.Actor) error {
	return e.MissionIf(ctx, agent, missionID, actor, func(index.Mission) error { return nil })
}

// MissionIf is [Eraser.Mission] unless check refuses the mission as it is at that moment.
func (e *Eraser) MissionIf(ctx context.Context, agent events.Agent, missionID string, actor *eventsv1.Actor, check func(index.Mission) error) error {
	return e.delete(ctx, agent, actor, "", func(x index.Snapshot) ([]index.Mission, error) {
		mission, found := x.Mission(missionID)
		if !found {
			return nil, refusal.ErrMissionNotFound
		} else if mission.Status == api.Running {
			return nil, refusal.ErrMissionRunning
		} else if err := check(mission); err != nil {
			return nil, err
		}
		return []index.Mission{mission}, nil
	})
}

var (
	errScopeRunning  = refusal.New(http.StatusConflict, api.CodeMissionRunning, "a mission of the scope is running: cancel it first")
	errScopeNotFound = refusal.New(http.StatusNotFound, "", "scope not found: it has no missions, files or uploads")
)

// Scope erases the files, uploads and missions of a named scope in which nothing runs. It takes the queued
// missions first, the next to start before the others. One that starts all the same is given to cancel.
// Cut short, it can be repeated.
func (e *Eraser) Scope(ctx context.Context, agent events.Agent, key string, actor *eventsv1.Actor, cancel func(missionID string) error) error {
	ofScope := blob.UploadsOf(agent)
	ofScope.Scope = key
	uploads, err := e.log.Blobs.Uploads(ctx, ofScope)
	if err != nil {
		return err
	}
	for begun := false; ; begun = true {
		var running, missions []index.Mission
		err := e.delete(ctx, agent, actor, key, func(x index.Snapshot) ([]index.Mission, error) {
			if running = x.List(index.Filter{Scope: key, Status: api.Running}, math.MaxUint64, 1); len(running) > 0 {
				return nil, errScopeRunning
			}
			if missions = oldest(x, index.Filter{Scope: key, Status: api.Queued}); len(missions) == 0 {
				missions = oldest(x, index.Filter{Scope: key})
			}
			if len(missions) == 0 && x.Scope(key).Manifest == nil && (begun || len(uploads) == 0) {
				return nil, errScopeNotFound
			}
			return missions, nil
		})
		switch {
		case begun && errors.Is(err, errScopeRunning):
			err = cancel(running[0].ID)
		case begun && errors.Is(err, errScopeNotFound):
			return nil
		case len(missions) == 0:
			return err
		}
		if err != nil {
			return err
		}
	}
}

func oldest(x index.Snapshot, filter index.Filter) (missions []index.Mission) {
	for mission := range x.Oldest(filter) {
		if missions = append(missions, mission); len(missions) == deleteBatch {
			break
		}
	}
	return missions
}

// delete stores an erasure for each mission that pick gives. With the key of a scope, they also clear that.
func (e *Eraser) delete(ctx context.Context, agent events.Agent, actor *eventsv1.Actor, named string, pick func(index.Snapshot) ([]index.Mission, error)) error {
	return e.mark(ctx, agent, func(ctx context.Context, base *eventsv1.Erased) (inbox.Decision, error) {
		var missions []index.Mission
		var refused error
		if err := e.index.View(agent, func(x index.Snapshot) { missions, refused = pick(x) }); err != nil || refused != nil {
			return nil, cmp.Or(err, refused)
		}
		erasures := make([]*eventsv1.Erased, len(missions))
		for i, mission := range missions {
			erasures[i] = erasureOf(mission)
			if err := e.vouch(ctx, agent, erasures[i], positionsOf(mission)); err != nil {
				return nil, err
			}
		}
		return func(r *inbox.Round) error {
			now, err := pick(r.Index)
			if err != nil {
				return err
			} else if !slices.EqualFunc(now, missions, func(a, b index.Mission) bool { return a.ID == b.ID && a.Changed() == b.Changed() }) {
				return inbox.ErrChanged
			}
			scopes, cleared, err := releaseScopes(r, missions, named)
			if len(missions) == 0 && len(cleared) > 0 && err == nil {
				erased := proto.CloneOf(base)
				erased.Scopes, erased.Cleared = scopes, cleared
				return r.Erase(events.Erase{Actor: actor, Erased: erased}, 0)
			}
			ticks := r.Index.Ticks()
			for i, mission := range missions {
				erased := proto.CloneOf(erasures[i])
				if proto.Merge(erased, base); i == 0 {
					erased.Cleared = cleared // First, since the batch may be torn, and a scope must not outlive its manifest's event.
				}
				erased.Ticks = slices.DeleteFunc(slices.Clone(ticks), func(tick *eventsv1.Tick) bool { return tick.GetMissionId() != mission.ID })
				if i == len(missions)-1 {
					erased.Scopes = scopes // Last, so that its job finds all the missions gone.
				}
				err = cmp.Or(err, r.Erase(events.Erase{Actor: actor, Erased: erased}, len(mission.Waiting())))
			}
			return err
		}, nil
	})
}

// releaseScopes lists the scopes in which missions that are to go may have files, and those that go with
// them. It states again the files of any other whose manifest is in one of the missions' events.
func releaseScopes(r *inbox.Round, missions []index.Mission, named string) (scopes, cleared []string, err error) {
	doomed, positions := map[string]bool{}, map[uint64]bool{}
	for _, mission := range missions {
		if doomed[mission.ID] = true; r.Index.Scope(mission.Conversation).Manifest != nil {
			scopes = append(scopes, mission.Conversation)
		}
		for _, turn := range mission.Turns {
			if positions[turn.Start], positions[turn.End] = true, true; turn.Lane != 0 {
				scopes = append(scopes, turn.Scope)
			}
		}
	}
	if named != "" {
		scopes = append(scopes, named)
	}
	slices.Sort(scopes)
	scopes = slices.Compact(scopes)
	for _, key := range scopes {
		switch scope := r.Index.Scope(key); {
		case key == named || !lasts(r.Index, key, func(mission index.Mission) bool { return doomed[mission.ID] }):
			cleared = append(cleared, key)
		case positions[scope.Holder]:
			err = cmp.Or(err, r.SetScope(events.SetScope{Scope: key, Manifest: scope.Manifest}))
		}
	}
	return scopes, cleared, err
}

// lasts reports whether a scope keeps its files when the doomed missions go.
func lasts(x index.Snapshot, key string, doomed func(index.Mission) bool) bool {
	if events.OutlivesMissions(key) {
		return true
	}
	for mission := range x.Thread(key) {
		if !doomed(mission) {
			return true
		}
	}
	return false
}

func erasureOf(mission index.Mission) *eventsv1.Erased {
	erased, spans := &eventsv1.Erased{MissionId: mission.ID, Gone: goneOf(mission)}, spansOf(mission)
	// Those that are too many to name become one stretch for each lane.
	early, merged := spans[:max(len(spans)-maxNamed, 0)], map[uint32]*eventsv1.Span{}
	for _, span := range early {
		if merged[span.GetLane()] == nil {
			merged[span.GetLane()], erased.Spans = span, append(erased.Spans, span)
		}
		merged[span.GetLane()].End = max(merged[span.GetLane()].GetEnd(), span.GetEnd())
	}
	erased.Spans = append(erased.Spans, spans[len(early):]...)
	hashes := mission.KeyHashes()
	for _, hash := range hashes[max(len(hashes)-maxNamed, 0):] {
		erased.KeyHashes = append(erased.KeyHashes, []byte(hash))
	}
	return erased
}

func goneOf(missions ...index.Mission) (gone []*eventsv1.Gone) {
	for _, mission := range missions {
		if len(gone) == 0 || gone[len(gone)-1].GetScopeKey() != mission.Named {
			gone = append(gone, &eventsv1.Gone{ScopeKey: mission.Named})
		}
		last := gone[len(gone)-1]
		last.MissionIds = append(last.MissionIds, mission.ID)
	}
	return gone
}

// spansOf are the stretches that hold a mission's events, each command before the rest of its turn.
// That of a running turn has no end.
func spansOf(mission index.Mission) (spans []*eventsv1.Span) {
	for _, entry := range mission.Entries {
		spans = append(spans, &eventsv1.Span{Start: entry.Position, End: entry.Position})
	}
	for _, note := range mission.Notes {
		spans = append(spans, &eventsv1.Span{Start: note.Position, End: note.Position})
	}
	for _, turn := range mission.Turns {
		if turn.Lane != 0 {
			spans = append(spans, &eventsv1.Span{Start: turn.Start, End: turn.Start})
		}
		spans = append(spans, &eventsv1.Span{Lane: turn.Lane, Start: turn.Start, End: cmp.Or(turn.End, math.MaxUint64)})
	}
	slices.SortStableFunc(spans, func(a, b *eventsv1.Span) int { return cmp.Compare(a.GetStart(), b.GetStart()) })
	return spans
}

// positionsOf are the last of a mission's events that an index reads.
func positionsOf(mission index.Mission) (positions []uint64) {
	for _, span := range spansOf(mission) {
		if span.GetEnd() != math.MaxUint64 {
			positions = append(positions, span.GetStart(), span.GetEnd())
		}
	}
	slices.Sort(positions)
	positions = slices.Compact(positions)
	return positions[max(len(positions)-maxNamed, 0):]
}
