package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/budget"
)

// fileTimeout bounds storing a change to a workspace, with all its retries.
const fileTimeout = time.Minute

var errNotFileManager = refusal.New(http.StatusForbidden, "", "only an owner, or an admin assigned to the agent, may change its files")

// Upload makes or replaces a file of an idle agent. Size is the content's if known, else -1.
// Content is read only once the caller, the path and the size have passed.
func (s *Service) Upload(ctx context.Context, caller directory.Caller, agentID, path string, size int64, content func() ([]byte, error)) (api.File, error) {
	if _, _, err := s.findIdle(ctx, caller, agentID); err != nil {
		return api.File{}, err
	}
	if _, err := workspace.Clean(path); err != nil {
		return api.File{}, fileRefusal(err)
	}
	if err := workspace.CheckSize(path, size); err != nil {
		return api.File{}, fileRefusal(err)
	}
	if err := s.log.Admit(int(max(size, 0))); err != nil {
		return api.File{}, err
	}
	data, err := content()
	if err != nil {
		return api.File{}, refusal.Invalid("the file was cut short or arrived too slowly, and was not stored")
	}
	if err := s.log.Admit(len(data) - int(max(size, 0))); err != nil {
		return api.File{}, err
	}
	var file workspace.File
	err = s.changeFiles(ctx, caller, agentID, setWorkspace, func(ctx context.Context, ws *workspace.Workspace) (err error) {
		if err = ws.Write(ctx, path, data); err == nil {
			file, err = ws.Stat(ctx, path)
		}
		return err
	})
	return shownFile(file), err
}

// Delete removes a file of an idle agent, and frees it. Missions that wrote it keep their versions.
func (s *Service) Delete(ctx context.Context, caller directory.Caller, agentID, path string) error {
	return s.changeFiles(ctx, caller, agentID, setAndFree, func(ctx context.Context, ws *workspace.Workspace) error { return ws.Remove(ctx, path) })
}

// manifestCommand makes a manifest that was just stored the agent's.
type manifestCommand func(*eventsv1.Actor, *eventsv1.Blob) events.Command

func setWorkspace(actor *eventsv1.Actor, manifest *eventsv1.Blob) events.Command {
	return events.SetWorkspace{Actor: actor, Manifest: manifest}
}

// setAndFree is an erasure of no mission, whose job frees the chunks that nothing needs.
func setAndFree(actor *eventsv1.Actor, manifest *eventsv1.Blob) events.Command {
	chunks := manifest.GetChunks()
	return events.Erase{Actor: actor, Erased: &eventsv1.Erased{Workspace: manifest, LastBlob: chunks[len(chunks)-1].GetPosition()}}
}

func (s *Service) findIdle(ctx context.Context, caller directory.Caller, agentID string) (events.Agent, events.State, error) {
	agent, state, err := s.findWorkspace(ctx, caller, agentID)
	switch {
	case err != nil:
	case !agent.Manager:
		err = errNotFileManager
	case state.Busy():
		err = refusal.ErrAgentBusy
	}
	return agent.Log, state, err
}

// changeFiles applies a change to the manifest at the log's head, and again if the head moves first.
func (s *Service) changeFiles(ctx context.Context, caller directory.Caller, agentID string, command manifestCommand, change func(context.Context, *workspace.Workspace) error) error {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	agent, indexed, err := s.findIdle(ctx, caller, agentID)
	if err != nil {
		return err
	}
	state := s.log.Agent(agent).From(indexed)
	blobs := &workspaceBlobs{Workspace: s.log.Agent(agent).Files()}
	try := func() error {
		blobs.held = 0
		ws := workspace.At(blobs, state.Workspace)
		if err := change(ctx, ws); err != nil {
			return fileRefusal(err)
		}
		changes, err := ws.Commit(ctx)
		if err != nil || changes == nil {
			return err
		}
		_, err = state.Try(ctx, command(caller.Actor(), changes.GetWorkspace()))
		return err
	}
	for !state.Busy() {
		// A manifest that is no longer the head's may have been freed.
		lost, failure := state.Head, try()
		if !errors.Is(failure, stream.ErrConflict) && !errors.Is(failure, blob.ErrLost) {
			return failure
		}
		switch err := state.CatchUp(ctx, blobs.notice); {
		case err != nil:
			return err
		case state.Head != lost:
		case errors.Is(failure, blob.ErrLost):
			return failure
		default:
			return fmt.Errorf("%w: the write lost to an event that this leader lacks", stream.ErrUnavailable)
		}
	}
	return refusal.ErrAgentBusy
}

// workspaceBlobs serves one request. It remembers its first write, which is an upload's content,
// so that a change that is applied again does not store the file again.
type workspaceBlobs struct {
	blob.Workspace

	first     []byte
	firstBlob *eventsv1.Blob
	// held counts the manifests that were read, and a chunk of the file that is being sent.
	held int64
}

func (b *workspaceBlobs) PutBlob(ctx context.Context, data []byte) (*eventsv1.Blob, error) {
	if b.firstBlob != nil && bytes.Equal(data, b.first) {
		return b.firstBlob, nil
	}
	blob, err := b.Workspace.PutBlob(ctx, data)
	if b.firstBlob == nil {
		b.first, b.firstBlob = data, blob
	}
	return blob, err
}

// notice forgets the first write after an erasure, which frees the blobs that no event names.
func (b *workspaceBlobs) notice(record events.Record) {
	if record.Event.GetErased() != nil {
		b.firstBlob = nil
	}
}

func (b *workspaceBlobs) GetBlob(ctx context.Context, blob *eventsv1.Blob) ([]byte, error) {
	// Only a manifest is read whole, with a size. Decoded, it takes several times that.
	const decoded = 4
	if err := b.hold(ctx, decoded*int64(blob.GetSize())); err != nil {
		return nil, err
	}
	return b.Workspace.GetBlob(ctx, blob)
}

func (b *workspaceBlobs) hold(ctx context.Context, more int64) error {
	b.held += more
	return budget.Hold(ctx, b.held)
}
