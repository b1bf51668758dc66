// Package files reads and changes an agent's own files, and finds those of a scope and those that a mission left.
// Every method decides access through the directory.
package files

import (
	"cmp"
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
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/lookup"
)

var errFileNotFound = refusal.New(http.StatusNotFound, "", "file not found")

// Service holds no state of its own.
type Service struct {
	log       *store.Log
	index     *index.Index
	directory *directory.Directory
	desk      *inbox.Desk
	read      *lookup.Reader
}

// New makes a service.
func New(log *store.Log, x *index.Index, dir *directory.Directory, desk *inbox.Desk) *Service {
	return &Service{log: log, index: x, directory: dir, desk: desk, read: lookup.New(log, x, dir)}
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
	return fileRefusal(d.workspace.Copy(ctx, to, d.Path))
}

// Place names a set of files. With no more than its agent, that is the agent's own files, under
// the shared scope's if its workspace is shared.
type Place struct {
	AgentID string
	// Scope names a scope, and ScopeOf a mission that stands for its scope. Either has only the files that the scope's turns wrote.
	Scope, ScopeOf string
}

// List lists a place's files. During a turn, a scope's are those which the turn began with.
// Whoever sees an agent may read its files, as they may its missions, but only with an account token.
func (s *Service) List(ctx context.Context, caller directory.Caller, place Place) (api.FileList, error) {
	var files []workspace.File
	err := s.readWorkspace(ctx, caller, place, func(ws storedWorkspace) (err error) {
		if files, err = ws.List(ctx); err != nil {
			return err
		}
		const listed = 400 // What a file takes in the reply. Its manifest's base may have been in memory, and then held nothing.
		return ws.blobs.hold(ctx, max(int64(listed*len(files))-ws.blobs.held, 0))
	})
	list := api.FileList{Files: make([]api.File, len(files))}
	for i, file := range files {
		list.Files[i] = shownFile(file)
	}
	return list, err
}

// Open finds one of the files that [Service.List] lists.
func (s *Service) Open(ctx context.Context, caller directory.Caller, place Place, path string) (file Download, err error) {
	err = s.readWorkspace(ctx, caller, place, func(ws storedWorkspace) (err error) {
		file, err = download(ctx, ws, path)
		return err
	})
	return file, err
}

// readWorkspace reads the present manifests, and the next if those were replaced and freed meanwhile.
func (s *Service) readWorkspace(ctx context.Context, caller directory.Caller, place Place, read func(storedWorkspace) error) error {
	for tried := uint64(0); ; {
		agent, err := s.findAgent(ctx, caller, place.AgentID)
		if err != nil {
			return err
		}
		var layers workspace.Layers
		var head uint64
		var refused error
		err = s.read.Fresh(ctx, agent.Log, func(x index.Snapshot) {
			head = x.State().Head
			layers, refused = place.layers(x, agent)
		})
		if err := cmp.Or(err, refused); err != nil {
			return err
		}
		if err := read(s.workspaceOver(agent.Log, layers)); !errors.Is(err, blob.ErrLost) || head == tried {
			return err
		}
		tried = head
	}
}

func (p Place) layers(x index.Snapshot, agent directory.Agent) (workspace.Layers, error) {
	scope := events.NamedScope(p.Scope)
	if err := directory.CheckScope(p.Scope); err != nil {
		return workspace.Layers{}, err
	} else if p.Scope != "" && p.ScopeOf != "" {
		return workspace.Layers{}, refusal.Invalid("give 'scope' or 'mission', not both")
	} else if p.ScopeOf != "" {
		row, found := x.Mission(p.ScopeOf)
		if !found {
			return workspace.Layers{}, refusal.ErrMissionNotFound
		}
		scope = cmp.Or(row.ActiveScope(), row.Last().Workspace())
	}
	switch {
	case scope == events.SharedScope, scope == "" && agent.Settings.GetWorkspace() == api.WorkspaceShared:
		return workspace.Layers{Own: x.State().Workspace, Scope: x.Scope(events.SharedScope).Manifest, Shared: true}, nil
	case scope == "":
		return workspace.Layers{Own: x.State().Workspace}, nil
	}
	return workspace.Layers{Scope: x.Scope(scope).Manifest}, nil
}

// OpenOfMission finds a file that a mission lists, as the last of its ended turns to change it left it.
// What others wrote there between or after its turns is never shown. Failing that, it finds one of its attachments.
func (s *Service) OpenOfMission(ctx context.Context, caller directory.Caller, agentID, missionID, path string) (Download, error) {
	agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
	if err != nil {
		return Download{}, err
	}
	if path, err = workspace.Clean(path); err != nil {
		return Download{}, fileRefusal(err)
	}
	file, err := s.openWritten(ctx, agent, row, path)
	if errors.Is(err, errFileNotFound) {
		return s.openAttached(ctx, agent, row, path, "")
	}
	return file, err
}

func (s *Service) openWritten(ctx context.Context, agent events.Agent, row index.Mission, path string) (file Download, err error) {
	err = s.findWritten(ctx, agent, row, []string{path}, func(_ string, ws storedWorkspace) (err error) {
		file, err = download(ctx, ws, path)
		return err
	})
	if err == nil && file.Path == "" {
		err = errFileNotFound
	}
	return file, err
}

// findWritten shows found each of the paths that the mission lists, with the files of the last turn that changed it.
func (s *Service) findWritten(ctx context.Context, agent events.Agent, row index.Mission, paths []string, found func(string, storedWorkspace) error) error {
	for _, turn := range slices.Backward(row.Turns) {
		if turn.End == 0 || !turn.Ran() || len(paths) == 0 {
			continue
		}
		ending, err := s.read.At(ctx, agent, turn.End)
		if err != nil {
			return err
		}
		listed := view.Carried(ending.Event).GetFiles()
		sought := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
			return !slices.Contains(listed.GetCreated(), path) && !slices.Contains(listed.GetModified(), path)
		})
		if paths = nil; len(sought) == 0 {
			break
		}
		after := s.workspaceOver(agent, workspace.Layers{Scope: ending.Event.GetEnded().GetWorkspace()}) // This lets go of the ending.
		command, err := s.read.At(ctx, agent, turn.Start)
		if err != nil {
			return err
		}
		before := workspace.At(after.blobs, command.Event.GetStarted().GetWorkspace())
		for _, path := range sought {
			if changed, err := workspace.Changed(ctx, before, after.Workspace, path); err != nil {
				return err
			} else if !changed {
				paths = append(paths, path)
			} else if err := found(path, after); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Service) findAgent(ctx context.Context, caller directory.Caller, agentID string) (directory.Agent, error) {
	if !caller.Account {
		return directory.Agent{}, refusal.ErrAPIKeyScope
	}
	return s.directory.Agent(ctx, caller, agentID)
}

// workspaceOver is only for reading.
func (s *Service) workspaceOver(agent events.Agent, layers workspace.Layers) storedWorkspace {
	blobs := &workspaceBlobs{Workspace: s.log.Agent(agent).Files("")}
	return storedWorkspace{workspace.Over(blobs, layers), blobs}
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
