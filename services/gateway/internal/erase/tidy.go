package erase

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// idlePoll is how often the local index is asked whether a scope has become idle.
const idlePoll = 25 * time.Millisecond

// tidy takes out of each scope the attachments and saved tool results of erased missions, and what a person's delete has
// replaced. That takes another erasure, whose sweep also sees to what running turns kept from this
// one's. A running turn owns its scope's files, so it waits until those turns have ended, and the scope is idle
// or a queued turn has begun with [Eraser.Tidy].
func (e erasure) tidy(ctx context.Context, left map[string][]uint64) error {
	for checked := time.Now(); len(left) > 0; {
		work, err := e.index.Inbox(e.agent.Agent)
		if err != nil || work.Removed {
			return err
		}
		check := time.Since(checked) > lease
		for scope, running := range left {
			done, waits := false, func(turn events.Running) bool { return slices.Contains(running, turn.Start) }
			if !work.Busy() && !slices.ContainsFunc(work.Running, waits) && !e.runsUntidy(scope) {
				err = e.mark(ctx, e.agent.Agent, e.tidying(scope))
				if done = !errors.Is(err, events.ErrBusy); unlessDamaged(err) != nil {
					return err
				}
			} else if check {
				latest, err := e.isLatest(ctx, scope)
				if done, checked = !latest, time.Now(); err != nil {
					return err
				}
			}
			if done {
				delete(left, scope)
			}
		}
		if len(left) > 0 && !pace.Pause(ctx, idlePoll) {
			return ctx.Err()
		}
	}
	return nil
}

func (e erasure) runsUntidy(scope string) (runs bool) {
	_ = e.index.View(e.agent.Agent, func(x index.Snapshot) { // The tidying meets any failure again.
		var turn events.Running
		turn, runs = x.Inbox().RunningIn(scope)
		runs = runs && (turn.Start < e.position || x.Scope(scope).Untidy || e.lazy)
	})
	return runs
}

// Tidied is a scope's files for a queued turn to begin with.
type Tidied struct {
	scope string
	// from is nil if they are the scope's as they are.
	from     *untidy
	manifest *eventsv1.Blob
}

// Tidy does for a queued turn what a delete's job does for an idle scope, which a scope with a queue never is.
func (e *Eraser) Tidy(ctx context.Context, agent events.Agent, scope string) (Tidied, error) {
	tidied, needed := Tidied{scope: scope}, false
	if err := e.index.View(agent, func(x index.Snapshot) { needed = x.Scope(scope).Untidy }); err != nil || !needed {
		return tidied, err
	}
	job := erasure{Eraser: e, agent: e.log.Agent(agent)}
	u, err := job.readUntidy(ctx, scope)
	if tidied.from, tidied.manifest = &u, u.layers.Scope; err == nil {
		var pruned *eventsv1.Blob
		if pruned, _, err = workspace.Prune(ctx, job.agent.Files(scope), u.layers, u.isStale); err == nil {
			tidied.manifest = pruned
		}
	}
	return tidied, unlessDamaged(err)
}

// Manifest returns [inbox.ErrChanged] if the scope or the agent's missions have changed since.
func (t Tidied) Manifest(x index.Snapshot) (*eventsv1.Blob, error) {
	switch now := x.Scope(t.scope); {
	case t.from == nil && !now.Untidy:
		return now.Manifest, nil
	case t.from == nil || !t.from.stands(x, t.scope):
		return nil, inbox.ErrChanged
	}
	return t.manifest, nil
}

func (u untidy) stands(x index.Snapshot, scope string) bool {
	return x.Scope(scope).Holder == u.holder && x.ErasedAt() == u.own.ErasedAt
}

// untidy is a scope's files as a tidying is made from them.
type untidy struct {
	own    inbox.OwnFiles
	layers workspace.Layers
	holder uint64
	// erased are the missions that are gone, of those whose attachments or saved results the files hold.
	erased map[string]bool
}

func (u untidy) isStale(file workspace.File) bool { return u.erased[file.MissionID] }

func (e erasure) readUntidy(ctx context.Context, scope string) (u untidy, err error) {
	var head uint64
	err = e.view(e.agent.Agent, e.position, func(x index.Snapshot) {
		u.own, u.holder, head = inbox.OwnFilesIn(x, scope == ownFiles), x.Scope(scope).Holder, x.State().Head
		if u.layers = (workspace.Layers{Own: u.own.Own, Scope: x.Scope(scope).Manifest, Shared: scope == events.SharedScope}); scope == ownFiles {
			u.layers = workspace.Layers{Scope: u.own.Own}
		}
	})
	if err != nil {
		return u, err
	}
	files, err := workspace.At(e.agent.Files(scope), u.layers.Scope).List(ctx)
	if err != nil {
		return u, err
	}
	u.erased = map[string]bool{}
	return u, e.view(e.agent.Agent, head, func(x index.Snapshot) {
		for _, file := range files {
			if file.MissionID != "" && !x.Has(file.MissionID) {
				u.erased[file.MissionID] = true
			}
		}
	})
}

func (e erasure) isStale(ctx context.Context, scope string) (bool, error) {
	u, err := e.readUntidy(ctx, scope)
	if err != nil || len(u.erased) > 0 || scope != events.SharedScope {
		return len(u.erased) > 0, err
	}
	// A shared turn that ran during a delete may have written the same file.
	prunable, err := workspace.Prunable(ctx, e.agent.Files(scope), u.layers, nil)
	return prunable || (u.own.Running && e.GetMissionId() == "" && e.GetFloor() == 0 && e.runsUntidy(scope)), err
}

func (e erasure) tidying(scope string) plan {
	return func(ctx context.Context, erased *eventsv1.Erased) (inbox.Decision, error) {
		u, err := e.readUntidy(ctx, scope)
		if err != nil {
			return nil, err
		} else if scope == ownFiles {
			return e.tidyingOwn(ctx, u, erased)
		}
		manifest, changed, err := workspace.Prune(ctx, e.agent.Files(scope), u.layers, u.isStale)
		erased.Scopes = []string{scope}
		return func(r *inbox.Round) error {
			if _, runs := r.RunningIn(scope); runs && changed {
				return events.ErrBusy
			} else if changed && !u.stands(r.Index, scope) {
				return inbox.ErrChanged
			} else if changed {
				if err := r.SetScope(events.SetScope{Scope: scope, Manifest: manifest}); err != nil {
					return err
				}
			}
			return r.Erase(events.Erase{Erased: erased}, 0)
		}, err
	}
}

// tidyingOwn is for the saved results that format 1 kept among the agent's own files.
func (e erasure) tidyingOwn(ctx context.Context, u untidy, erased *eventsv1.Erased) (inbox.Decision, error) {
	ws := workspace.Amend(e.agent.Files(ownFiles), u.own.Amendment)
	files, err := ws.List(ctx)
	for _, file := range files {
		if err == nil && u.isStale(file) {
			err = ws.Remove(ctx, file.Path)
		}
	}
	if err != nil {
		return nil, err
	}
	changes, err := ws.Commit(ctx)
	erased.Workspace = changes.GetWorkspace()
	return func(r *inbox.Round) error {
		if err := u.own.Stands(r.Index); err != nil && changes != nil {
			return err
		}
		return r.Erase(events.Erase{Erased: erased}, 0)
	}, err
}
