package files

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// fileTimeout bounds storing a change to a workspace, with all its retries.
const fileTimeout = time.Minute

var errNotFileManager = refusal.New(http.StatusForbidden, "", "only an owner, or an admin assigned to the agent, may change its files")

// Upload makes or replaces one of an agent's own files. Size is the content's if known, else -1.
// Content is read only once the caller, the path and the size have passed.
func (s *Service) Upload(ctx context.Context, caller directory.Caller, agentID, path string, size int64, content func() ([]byte, error)) (api.File, error) {
	if _, err := s.findManaged(ctx, caller, agentID); err != nil {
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

// Delete removes one of an agent's own files, and frees it. Missions that wrote it keep their versions.
func (s *Service) Delete(ctx context.Context, caller directory.Caller, agentID, path string) error {
	return s.changeFiles(ctx, caller, agentID, setAndFree, func(ctx context.Context, ws *workspace.Workspace) error { return ws.Remove(ctx, path) })
}

// manifestCommand makes a manifest that was just stored the agent's.
type manifestCommand func(*inbox.Round, *eventsv1.Actor, *eventsv1.Blob) error

func setWorkspace(r *inbox.Round, actor *eventsv1.Actor, manifest *eventsv1.Blob) error {
	return r.SetWorkspace(events.SetWorkspace{Actor: actor, Manifest: manifest})
}

// setAndFree is an erasure of no mission, whose job frees the chunks that nothing needs. The file
// may have been the shared scope's.
func setAndFree(r *inbox.Round, actor *eventsv1.Actor, manifest *eventsv1.Blob) error {
	chunks := manifest.GetChunks()
	erased := &eventsv1.Erased{Workspace: manifest, LastBlob: chunks[len(chunks)-1].GetPosition()}
	if _, runs := r.RunningIn(events.SharedScope); runs || r.Index.Scope(events.SharedScope).Manifest != nil {
		erased.Scopes = []string{events.SharedScope}
	}
	return r.Erase(events.Erase{Actor: actor, Erased: erased}, 0)
}

func (s *Service) findManaged(ctx context.Context, caller directory.Caller, agentID string) (directory.Agent, error) {
	agent, err := s.findAgent(ctx, caller, agentID)
	if err == nil && !agent.Manager {
		err = errNotFileManager
	}
	return agent, err
}

// changeFiles applies a change to the agent's present files, and again if those change first.
func (s *Service) changeFiles(ctx context.Context, caller directory.Caller, agentID string, command manifestCommand, change func(context.Context, *workspace.Workspace) error) error {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	agent, err := s.findManaged(ctx, caller, agentID)
	if err != nil {
		return err
	}
	blobs := &workspaceBlobs{Workspace: s.log.Agent(agent.Log).Files("")}
	try := func(files inbox.OwnFiles) error {
		blobs.held, files.Shown = 0, agent.Settings.GetWorkspace() == api.WorkspaceShared
		ws := workspace.Amend(blobs, files.Amendment)
		if err := change(ctx, ws); err != nil {
			return fileRefusal(err)
		}
		changes, err := ws.Commit(ctx)
		if err != nil || changes == nil {
			return err
		}
		_, err = s.desk.Write(ctx, agent.Log, inbox.Request{Alone: true, Decide: func(r *inbox.Round) error {
			if err := files.Stands(r.Index); err != nil {
				return err
			}
			return command(r, caller.Actor(), changes.GetWorkspace())
		}})
		return err
	}
	var files inbox.OwnFiles
	for failure := error(nil); ; {
		before := files
		if err := s.read.Fresh(ctx, agent.Log, func(x index.Snapshot) { files = inbox.OwnFilesIn(x, failure != nil) }); err != nil {
			return err
		}
		if files.ErasedAt != before.ErasedAt {
			blobs.firstBlob = nil // An erasure frees the blobs that no event names.
		} else if errors.Is(failure, blob.ErrLost) {
			return failure // Only an erasure could have freed a manifest.
		}
		switch failure = try(files); {
		case errors.Is(failure, events.ErrBusy):
			return refusal.ErrAgentBusy
		case !errors.Is(failure, inbox.ErrChanged) && !errors.Is(failure, blob.ErrLost):
			return failure
		}
	}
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
