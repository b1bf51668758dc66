// Package fork copies what a fork remembers into its own chunks, so that erasing its source changes nothing.
package fork

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/past"
	"github.com/houston/houston/internal/text/messagejson"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// The limits of a copy, in bytes. Its turns are held in memory, and its files pass through a chunk at a time.
const (
	MaxTurns = 32 << 20
	MaxFiles = 512 << 20
)

// What [Bequeath] refuses. Any other error is a failure of the store.
var (
	ErrGone      = errors.New("the turn, or something that it remembers, was erased or is unreadable")
	ErrFilesGone = errors.New("the files that the turn left are no longer all stored: fork a later turn")
	ErrTooLarge  = fmt.Errorf("a fork copies at most %d MiB of turns and %d MiB of files: fork an earlier turn", MaxTurns>>20, MaxFiles>>20)
)

// Bequeath stores, for a fork's first command, a copy of a conversation up to and including its turn last.
// withFiles adds the scope's files as that turn left them. It waits out an outage until ctx ends. Even if
// it fails it may have stored chunks, which it then tries to free.
func Bequeath(
	ctx context.Context, log *store.Log, agent events.Agent, last *eventsv1.Span, gaps []*eventsv1.Gap, forkID string, withFiles bool,
) (_ *eventsv1.Blob, err error) {
	reader := past.Of(log, agent)
	next, turns, err := remembered(ctx, reader, last, gaps)
	if err != nil {
		return nil, err
	}
	c := &copier{log: log, agent: agent, forkID: forkID, copies: map[uint64]*eventsv1.Blob{}}
	defer func() {
		if err != nil {
			log.Blobs.Drop(context.WithoutCancel(ctx), &c.stored)
		}
	}()
	bequest, missions := &eventsv1.Bequest{}, map[string]bool{}
	for _, turn := range turns {
		missions[turn.MissionID] = missions[turn.MissionID] || !turn.Inherited
	}
	if bequest.Turns, err = c.turns(ctx, turns); err != nil {
		return nil, lostAs(ErrGone, err)
	}
	if withFiles {
		// A source that is itself a fork may have ended before it had its files.
		unplaced, err := reader.UnplacedFiles(ctx, next)
		if err != nil {
			return nil, lostAs(ErrFilesGone, err)
		}
		// A manifest may still name what was erased with another mission.
		wanted := func(file workspace.File) bool { return file.MissionID == "" || missions[file.MissionID] }
		duplicate := func(content *eventsv1.Blob) (*eventsv1.Blob, error) { return c.duplicate(ctx, content) }
		if bequest.Files, err = workspace.CopyFor(ctx, c, cmp.Or(unplaced, turns[0].Ended.GetWorkspace()), forkID, wanted, duplicate); err != nil {
			return nil, lostAs(ErrFilesGone, err)
		}
	}
	// An erasure is stored before anything goes. So with none by now, no part of a mission went while it was read.
	if erased, err := log.Agent(agent).AnyErasure(ctx, last.GetEnd(), func(e *eventsv1.Erased) bool { return past.TakesAny(e, missions) }); err != nil {
		return nil, err
	} else if erased {
		return nil, ErrGone
	}
	data, err := messagejson.Append(nil, bequest)
	if err != nil {
		return nil, err
	}
	return c.PutBlob(ctx, data)
}

// remembered returns a command that would follow last, and the turns before it, newest first.
func remembered(
	ctx context.Context, reader past.Reader, last *eventsv1.Span, gaps []*eventsv1.Gap,
) (next *eventsv1.Started, turns []runtimes.Past, _ error) {
	newest, err := reader.Turn(ctx, last)
	if errors.Is(err, past.ErrGone) {
		return nil, nil, ErrGone
	} else if err != nil {
		return nil, nil, err
	}
	next = &eventsv1.Started{Mission: newest.Command.GetMission(), Previous: last, Gaps: slices.Concat(gaps, newest.Command.GetGaps())}
	for turn, err := range reader.Before(ctx, next, MaxTurns) {
		if _, tooLarge := errors.AsType[past.TooLargeError](err); tooLarge {
			return nil, nil, ErrTooLarge
		} else if err != nil {
			return nil, nil, lostAs(ErrGone, err)
		}
		turns = append(turns, turn)
	}
	if len(turns) == 0 || turns[0].End != last.GetEnd() || turns[0].Partial {
		return nil, nil, ErrGone
	}
	return next, turns, nil
}

func lostAs(refusal, err error) error {
	if errors.Is(err, blob.ErrLost) {
		return refusal
	}
	return err
}
