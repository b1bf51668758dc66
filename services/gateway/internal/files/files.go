// Package files reads and changes an agent's workspace, and finds the files that a mission left.
// Every method decides access through the directory.
package files

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/lookup"
)

var errFileNotFound = refusal.New(http.StatusNotFound, "", "file not found")

// Service holds no state of its own.
type Service struct {
	log       *store.Log
	index     *index.Index
	directory *directory.Directory
	read      *lookup.Reader
}

// New makes a service.
func New(log *store.Log, x *index.Index, dir *directory.Directory) *Service {
	return &Service{log: log, index: x, directory: dir, read: lookup.New(log, x, dir)}
}

// Download is a file that the caller may read.
type Download struct {
	api.File
	workspace storedWorkspace
}

// storedWorkspace is a workspace with the store that borrows for it.
type storedWorkspace struct {
	*workspace.Workspace
	blobs *workspaceBlobs
}

// Send writes the content, holding only a chunk of it at a time.
func (d Download) Send(ctx context.Context, to io.Writer) error {
	const chunk = 512 << 10
	if err := d.workspace.blobs.hold(ctx, 2*min(d.Size, chunk)); err != nil { // As it was received, and as it is sent.
		return err
	}
	return d.workspace.Copy(ctx, to, d.Path)
}

// List lists an agent's workspace. During a turn, that is the workspace which the turn began with.
// Whoever sees an agent may read its files, as they may its missions, but only with an account token.
func (s *Service) List(ctx context.Context, caller directory.Caller, agentID string) (api.FileList, error) {
	var files []workspace.File
	err := s.readWorkspace(ctx, caller, agentID, func(ws storedWorkspace) (err error) {
		files, err = ws.List(ctx)
		return err
	})
	list := api.FileList{Files: make([]api.File, len(files))}
	for i, file := range files {
		list.Files[i] = shownFile(file)
	}
	return list, err
}

// Open finds a file of a mission, or with no mission, one of those that [Service.List] lists.
func (s *Service) Open(ctx context.Context, caller directory.Caller, agentID, missionID, path string) (file Download, err error) {
	if missionID != "" {
		return s.missionFile(ctx, caller, agentID, missionID, path)
	}
	err = s.readWorkspace(ctx, caller, agentID, func(ws storedWorkspace) (err error) {
		file, err = download(ctx, ws, path)
		return err
	})
	return file, err
}

// readWorkspace reads the present manifest, and the next if that one was replaced and freed meanwhile.
func (s *Service) readWorkspace(ctx context.Context, caller directory.Caller, agentID string, read func(storedWorkspace) error) error {
	for tried := uint64(0); ; {
		agent, state, err := s.findWorkspace(ctx, caller, agentID)
		if err != nil {
			return err
		}
		if err := read(s.workspaceAt(agent.Log, state.Workspace)); !errors.Is(err, blob.ErrLost) || state.Head == tried {
			return err
		}
		tried = state.Head
	}
}

// missionFile finds a file that a mission lists, as the last of its ended turns to change it left it.
// What others wrote there between or after its turns is never shown.
func (s *Service) missionFile(ctx context.Context, caller directory.Caller, agentID, missionID, path string) (Download, error) {
	agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
	if err != nil {
		return Download{}, err
	}
	if path, err = workspace.Clean(path); err != nil {
		return Download{}, fileRefusal(err)
	}
	for _, turn := range slices.Backward(row.Turns) {
		if turn.End == 0 {
			continue
		}
		ending, err := s.read.At(ctx, agent, turn.End)
		if err != nil {
			return Download{}, err
		}
		listed := view.Carried(ending.Event).GetFiles()
		if !slices.Contains(listed.GetCreated(), path) && !slices.Contains(listed.GetModified(), path) {
			break
		}
		after := s.workspaceAt(agent, ending.Event.GetEnded().GetWorkspace()) // This lets go of the ending.
		command, err := s.read.At(ctx, agent, turn.Start)
		if err != nil {
			return Download{}, err
		}
		before := workspace.At(after.blobs, command.Event.GetStarted().GetWorkspace())
		if changed, err := workspace.Changed(ctx, before, after.Workspace, path); err != nil {
			return Download{}, err
		} else if changed {
			return download(ctx, after, path)
		}
	}
	return Download{}, errFileNotFound
}

// findWorkspace checks access, and returns the agent's state as of now.
func (s *Service) findWorkspace(ctx context.Context, caller directory.Caller, agentID string) (agent directory.Agent, state events.State, err error) {
	if !caller.Account {
		return agent, state, refusal.ErrAPIKeyScope
	}
	if agent, err = s.directory.Agent(ctx, caller, agentID); err != nil {
		return agent, state, err
	}
	if err := s.index.Sync(ctx, agent.Log); err != nil {
		return agent, state, err
	}
	state, err = s.index.State(agent.Log)
	return agent, state, err
}

func (s *Service) workspaceAt(agent events.Agent, manifest *eventsv1.Blob) storedWorkspace {
	blobs := &workspaceBlobs{Workspace: s.log.Agent(agent).Files()}
	return storedWorkspace{workspace.At(blobs, manifest), blobs}
}

func download(ctx context.Context, ws storedWorkspace, path string) (Download, error) {
	file, err := ws.Stat(ctx, path)
	return Download{File: shownFile(file), workspace: ws}, fileRefusal(err)
}

func shownFile(file workspace.File) api.File {
	return api.File{Path: file.Path, Size: file.Size, SHA256: hex.EncodeToString(file.SHA256[:])}
}

func fileRefusal(err error) error {
	switch {
	case errors.Is(err, workspace.ErrNotFound):
		return errFileNotFound
	case errors.Is(err, workspace.ErrPath), errors.Is(err, workspace.ErrClash):
		return refusal.Invalid("%v", err)
	case errors.Is(err, workspace.ErrFileSize):
		return refusal.New(http.StatusRequestEntityTooLarge, "", err.Error())
	case errors.Is(err, workspace.ErrLimit):
		return refusal.New(http.StatusConflict, api.CodeWorkspaceFull, err.Error())
	}
	return err
}
