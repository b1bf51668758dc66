package erase

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/attachments"
	"github.com/houston/houston/services/gateway/internal/index"
)

const (
	unclaimedEvery = 30 * time.Second
	// abandonedAfter is far longer than a request takes to store its attachments and its event.
	abandonedAfter = time.Hour
)

var anyAgent = events.Agent{Org: "*", ID: "*"}

// FreeUnclaimed erases the uploads that are used or have expired by a time, and the attachments of
// the requests that were given up without a mission.
func (e *Eraser) FreeUnclaimed(ctx context.Context, now time.Time) error {
	expired := false
	err := e.eraseUploads(ctx, anyAgent, func(upload blob.Upload) bool {
		expired = expired || attachments.Expired(upload, now)
		return attachments.Expired(upload, now)
	})
	arrivals, unlisted := e.log.Blobs.Arrivals(ctx, anyAgent)
	for _, arrival := range arrivals {
		if now.Sub(ids.TimeOf(arrival.MissionID)) > abandonedAfter {
			err, expired = errors.Join(err, e.endArrival(ctx, arrival)), true
		}
	}
	if expired { // A scrub is dear, and a used upload's bytes are its mission's too.
		err = errors.Join(err, scrub(ctx, e.log.Chunks))
	}
	return errors.Join(err, unlisted)
}

// eraseUploads erases those of an agent's that were used, and those that are doomed.
func (e *Eraser) eraseUploads(ctx context.Context, agent events.Agent, doomed func(blob.Upload) bool) error {
	uploads, err := e.log.Blobs.Uploads(ctx, blob.UploadsOf(agent))
	for upload, stored := range uploads {
		if err == nil && (stored.Used || doomed(upload)) {
			err = e.log.Chunks.EraseAll(ctx, upload.Subject("*"), stream.Everything)
		}
	}
	return err
}

// eraseUploadsOfDelete takes those from which the mission may have copied, and those that waited in a scope that is cleared.
func (e erasure) eraseUploadsOfDelete(ctx context.Context) error {
	return e.eraseUploads(ctx, e.agent.Agent, func(upload blob.Upload) bool {
		return slices.Contains(e.GetCleared(), upload.Scope) && ids.TimeOf(upload.ID).Before(e.time)
	})
}

func (e *Eraser) endArrival(ctx context.Context, arrival blob.Arrival) error {
	if err := e.index.Sync(ctx, arrival.Agent); err != nil {
		return err
	}
	arrived := true
	err := e.index.View(arrival.Agent, func(x index.Snapshot) { arrived = x.Has(arrival.MissionID) })
	if err == nil && !arrived {
		err = e.log.Chunks.EraseAll(ctx, blob.Subject(arrival.Agent, arrival.MissionID), stream.Everything)
	}
	if err != nil {
		return err
	}
	return e.log.Chunks.Purge(ctx, arrival.Subject(), stream.Everything)
}

// withoutArrivals takes out of some subjects of chunks those whose missions are on their way into the log.
// An arrival ends only after its mission's first event, so the index then has all the others that made it.
func (e erasure) withoutArrivals(ctx context.Context, subjects []string) ([]string, error) {
	arrivals, err := e.log.Blobs.Arrivals(ctx, e.agent.Agent)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(subjects, func(subject string) bool {
		return slices.ContainsFunc(arrivals, func(arrival blob.Arrival) bool { return subject == blob.Subject(arrival.Agent, arrival.MissionID) })
	}), e.index.SyncInbox(ctx, e.agent.Agent)
}
