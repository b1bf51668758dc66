package erase

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// idlePoll is how often the local index is asked whether an agent has become idle.
const idlePoll = 25 * time.Millisecond

// isLatest is false once another erasure has followed, whose job then looks after the files.
// A delete leaves them only to another delete.
func (e erasure) isLatest(ctx context.Context) (bool, error) {
	followed, err := e.agent.AnyErasure(ctx, e.position, func(later *eventsv1.Erased) bool { return e.lazy || isDelete(later) })
	return !followed, err
}

// sweep frees the workspace's chunks that neither its files nor any mission's versions need.
//
// A later manifest can name only chunks of this erasure's, and chunks stored after it: whoever
// stored one earlier and has not yet named it is fenced, unless it is the running turn.
// Spared says that it left chunks which may be that turn's.
func (e erasure) sweep(ctx context.Context) (spared bool, err error) {
	stored, err := e.log.Chunks.Positions(ctx, e.filesSubject(), e.GetLastBlob()+1)
	if err != nil {
		return false, err
	}
	if e.GetRunning() != 0 {
		// All that the turn stores comes after the manifest that it began with.
		var began uint64
		if manifest := e.GetWorkspace().GetChunks(); len(manifest) > 0 {
			began = manifest[len(manifest)-1].GetPosition()
		}
		earlier, _ := slices.BinarySearch(stored, began+1)
		stored, spared = stored[:earlier], earlier < len(stored)
	}
	return spared, e.freeUnneeded(ctx, stored)
}

func (e erasure) filesSubject() string { return blob.Subject(e.agent.Agent, blob.WorkspaceOwner) }

func (e erasure) freeUnneeded(ctx context.Context, stored []uint64) error {
	if len(stored) == 0 {
		return nil
	}
	needed, err := e.needed(ctx, stored)
	if err != nil && !errors.Is(err, stream.ErrUnavailable) {
		if latest, _ := e.isLatest(ctx); latest {
			slog.Warn("a manifest is unreadable, so no old version of the agent's files is freed", "agent", e.agent.ID, "error", err)
		}
		return nil
	} else if err != nil {
		return err
	}

	oldest := slices.IndexFunc(stored, func(position uint64) bool { return needed[position] })
	if oldest > 1 {
		err, stored = e.freeAll(ctx, e.log.Chunks, e.filesSubject(), stored[oldest]), stored[oldest:]
	}
	for _, position := range stored {
		if err == nil && !needed[position] {
			err = e.freeOne(ctx, e.log.Chunks, position)
		}
	}
	return err
}

// needed marks the chunks to keep. It reads no more missions once all that are stored are marked.
func (e erasure) needed(ctx context.Context, stored []uint64) (map[uint64]bool, error) {
	needed, unmarked := map[uint64]bool{}, len(stored)
	keep := func(chunks []*eventsv1.Chunk, err error) error {
		for _, chunk := range chunks {
			if _, found := slices.BinarySearch(stored, chunk.GetPosition()); found && !needed[chunk.GetPosition()] {
				needed[chunk.GetPosition()] = true
				unmarked--
			}
		}
		return err
	}
	if err := keep(workspace.Chunks(ctx, e.agent.Files(), e.GetWorkspace())); err != nil {
		return nil, err
	}
	var turns []index.Turn
	err := e.survivors(ctx, func(x index.Snapshot) {
		for mission := range x.Below(e.position) {
			turns = append(turns, slices.DeleteFunc(mission.Turns, func(turn index.Turn) bool { return !turn.Files })...)
		}
	})
	for _, turn := range turns {
		if err == nil && unmarked > 0 {
			err = unlessMissing(keep(e.versions(ctx, turn)))
		}
	}
	return needed, err
}

// versions are the chunks from which a turn's files are downloaded.
func (e erasure) versions(ctx context.Context, turn index.Turn) ([]*eventsv1.Chunk, error) {
	command, err := e.agent.Message(ctx, turn.Start)
	if err != nil {
		return nil, err
	}
	ending, err := e.agent.Message(ctx, turn.End)
	if err != nil {
		return nil, err
	}
	before, after := agentlog.Outline(command).Event.GetStarted(), agentlog.Outline(ending).Event.GetEnded()
	return workspace.ChangedChunks(ctx, e.agent.Files(), before.GetWorkspace(), after.GetWorkspace())
}

// tidy takes the saved tool results of erased missions out of the workspace, in another erasure,
// whose sweep also sees to what this one spared. A running turn owns the workspace, so it waits
// for the agent to be idle.
func (e erasure) tidy(ctx context.Context, spared bool) error {
	stale, err := e.staleOutputs(ctx, workspace.At(e.agent.Files(), e.GetWorkspace()), e.position)
	if err != nil || (len(stale) == 0 && !spared) {
		return unlessDamaged(err)
	}
	for checked := time.Now(); pace.Pause(ctx, idlePoll); {
		if state, err := e.index.State(e.agent.Agent); err != nil || state.Removed {
			return err
		} else if !state.Busy() {
			if err := e.mark(ctx, e.agent.Agent, nil, e.withoutStaleOutputs); !errors.Is(err, events.ErrBusy) {
				return unlessDamaged(err)
			}
		} else if time.Since(checked) > lease {
			if latest, err := e.isLatest(ctx); !latest || err != nil {
				return err
			}
			checked = time.Now()
		}
	}
	return ctx.Err()
}

func (e erasure) withoutStaleOutputs(ctx context.Context, state events.State) (*eventsv1.Erased, error) {
	if state.Busy() {
		return nil, events.ErrBusy
	}
	files := workspace.At(e.agent.Files(), state.Workspace)
	stale, err := e.staleOutputs(ctx, files, state.Head)
	for _, path := range stale {
		if err == nil {
			err = files.Remove(ctx, path)
		}
	}
	if err != nil {
		return nil, err
	}
	changes, err := files.Commit(ctx)
	return &eventsv1.Erased{Workspace: changes.GetWorkspace()}, err
}

func (e erasure) staleOutputs(ctx context.Context, files *workspace.Workspace, reached uint64) (stale []string, err error) {
	list, err := files.List(ctx)
	if err != nil {
		return nil, err
	}
	err = e.view(e.agent.Agent, reached, func(x index.Snapshot) {
		for _, file := range list {
			if mission, ok := workspace.OutputOwner(file.Path); ok && !x.Has(mission) {
				stale = append(stale, file.Path)
			}
		}
	})
	return stale, err
}

// unlessMissing forgives what a later erasure has freed already.
func unlessMissing(err error) error {
	if errors.Is(err, stream.ErrNotFound) || errors.Is(err, blob.ErrLost) {
		return nil
	}
	return err
}

// unlessDamaged keeps only the errors that another try may cure.
func unlessDamaged(err error) error {
	if errors.Is(err, stream.ErrUnavailable) || errors.Is(err, stream.ErrOutcomeUnknown) {
		return err
	}
	return nil
}
