package erase

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// The agent's own files, and each scope's, have a subject of chunks that is swept by itself. Here the
// own files are the scope with no key.
const ownFiles = ""

// isLatest is false once another erasure has followed whose job looks after a scope's files.
// A delete leaves them only to another delete.
func (e erasure) isLatest(ctx context.Context, scope string) (latest bool, err error) {
	if scope != ownFiles {
		err = e.view(e.agent.Agent, e.position, func(x index.Snapshot) { latest = x.Scope(scope).DeletedAt <= e.position })
		return latest, err
	}
	followed, err := e.agent.AnyErasure(ctx, e.position, func(later *eventsv1.Erased) bool { return e.lazy || isDelete(later) })
	return !followed, err
}

// hasFiles reports whether anything may need a chunk of a scope's.
func hasFiles(x index.Snapshot, inbox events.Inbox, scope string) bool {
	_, runs := inbox.RunningIn(scope)
	return runs || x.Scope(scope).Manifest != nil || len(x.Versions(scope)) > 0
}

// sweep frees the chunks that neither present files nor any mission's versions need. It lists the scopes that
// are still to be tidied, each with the running turns that kept it from freeing all.
//
// A later manifest can name only chunks of the present one, and chunks stored after this erasure:
// whoever stored one earlier and has not yet named it is fenced, unless it is a running turn.
func (e erasure) sweep(ctx context.Context) (map[string][]uint64, error) {
	left := map[string][]uint64{}
	for _, scope := range append([]string{ownFiles}, e.GetScopes()...) {
		if latest, err := e.isLatest(ctx, scope); err != nil {
			return nil, err
		} else if !latest {
			continue
		}
		// This comes first, since a queued turn may tidy the scope just after the sweep has spared its files.
		stale, err := e.isStale(ctx, scope)
		if unlessDamaged(err) != nil {
			return nil, err
		}
		running, err := e.sweepScope(ctx, scope)
		if err != nil {
			return nil, err
		} else if stale || len(running) > 0 {
			left[scope] = running
		}
	}
	return left, nil
}

// uses is what may need a scope's chunks.
type uses struct {
	manifest *eventsv1.Blob
	versions []*eventsv1.Span
	// writer is the command of a turn that may have stored chunks which no manifest names yet, or 0.
	writer uint64
	// readers are those of the turns that began with own files which may have been replaced since.
	readers []uint64
}

func (e erasure) usesOf(x index.Snapshot, scope string) uses {
	u := uses{manifest: x.Scope(scope).Manifest, versions: x.Versions(scope)}
	if scope == ownFiles {
		u.manifest, u.writer = e.GetWorkspace(), e.GetRunning()
	}
	for _, turn := range x.Inbox().Running {
		switch {
		case turn.Start > e.position || turn.Lane == 0:
		case scope == ownFiles:
			u.readers = append(u.readers, turn.Start)
		case scope == turn.Scope:
			u.writer = turn.Start
		}
	}
	return u
}

func (e erasure) sweepScope(ctx context.Context, scope string) (running []uint64, err error) {
	subject := blob.Subject(e.agent.Agent, e.agent.Files(scope).Owner())
	// Most scopes have no files, and a list of positions costs a consumer.
	if _, err := e.log.Chunks.Last(ctx, subject); err != nil {
		return nil, unlessMissing(err)
	}
	stored, err := e.log.Chunks.Positions(ctx, subject, e.GetLastBlob()+1)
	if err != nil {
		return nil, err
	}
	var u uses
	if err := e.survivors(ctx, func(x index.Snapshot) { u = e.usesOf(x, scope) }); err != nil {
		return nil, err
	}
	if u.writer != 0 {
		// All that the turn stores comes after the manifest that it began with.
		var began uint64
		if manifest := u.manifest.GetChunks(); len(manifest) > 0 {
			began = manifest[len(manifest)-1].GetPosition()
		}
		if earlier, _ := slices.BinarySearch(stored, began+1); earlier < len(stored) {
			stored, running = stored[:earlier], []uint64{u.writer}
		}
	}
	needed, readers, err := e.needed(ctx, stored, u)
	if err != nil && !errors.Is(err, stream.ErrUnavailable) {
		if latest, _ := e.isLatest(ctx, scope); latest {
			slog.Warn("a manifest is unreadable, so no old version of its files is freed", "agent", e.agent.ID, "error", err)
		}
		return running, nil
	} else if err != nil {
		return nil, err
	}
	return append(running, readers...), e.freeUnneeded(ctx, subject, stored, needed)
}

func (e erasure) freeUnneeded(ctx context.Context, subject string, stored []uint64, needed map[uint64]bool) (err error) {
	oldest := slices.IndexFunc(stored, func(position uint64) bool { return needed[position] })
	if oldest < 0 && len(stored) > 0 {
		return e.freeAll(ctx, e.log.Chunks, subject, stored[len(stored)-1]+1)
	} else if oldest > 1 {
		err, stored = e.freeAll(ctx, e.log.Chunks, subject, stored[oldest]), stored[oldest:]
	}
	for _, position := range stored {
		if err == nil && !needed[position] {
			err = e.freeOne(ctx, e.log.Chunks, position)
		}
	}
	return err
}

// needed marks the chunks to keep, and lists the readers if only they need some. It reads no more
// once all that are stored are marked.
func (e erasure) needed(ctx context.Context, stored []uint64, u uses) (needed map[uint64]bool, readers []uint64, err error) {
	needed = map[uint64]bool{}
	keep := func(read func() ([]*eventsv1.Chunk, error)) error {
		if len(needed) == len(stored) {
			return nil
		}
		chunks, err := read()
		for _, chunk := range chunks {
			if _, found := slices.BinarySearch(stored, chunk.GetPosition()); found {
				needed[chunk.GetPosition()] = true
			}
		}
		return err
	}
	blobs := e.agent.Files(ownFiles)
	err = keep(func() ([]*eventsv1.Chunk, error) { return workspace.Chunks(ctx, blobs, u.manifest) })
	for _, turn := range u.versions {
		if err == nil {
			err = unlessMissing(keep(func() ([]*eventsv1.Chunk, error) { return e.versions(ctx, turn) }))
		}
	}
	without, seen := len(needed), map[uint64]bool{}
	for _, start := range u.readers {
		if err == nil {
			err = unlessMissing(keep(func() ([]*eventsv1.Chunk, error) {
				command, err := e.outline(ctx, start)
				own := command.GetStarted().GetOwnFiles()
				if err != nil || own == nil || seen[own.GetChunks()[0].GetPosition()] {
					return nil, err
				}
				seen[own.GetChunks()[0].GetPosition()] = true
				return workspace.Chunks(ctx, blobs, own)
			}))
		}
	}
	if len(needed) > without {
		readers = u.readers
	}
	return needed, readers, err
}

func (e erasure) outline(ctx context.Context, position uint64) (*eventsv1.Event, error) {
	message, err := e.agent.Message(ctx, position)
	if err != nil {
		return nil, err
	}
	return agentlog.Outline(message).Event, nil
}

// versions are the chunks from which a turn's files are downloaded.
func (e erasure) versions(ctx context.Context, turn *eventsv1.Span) ([]*eventsv1.Chunk, error) {
	command, err := e.outline(ctx, turn.GetStart())
	if err != nil {
		return nil, err
	}
	ending, err := e.outline(ctx, turn.GetEnd())
	if err != nil {
		return nil, err
	}
	return workspace.ChangedChunks(ctx, e.agent.Files(ownFiles), command.GetStarted().GetWorkspace(), ending.GetEnded().GetWorkspace())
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
