package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

// Peeked is a file as a turn would find it.
type Peeked struct {
	api.File
	Exists bool
	// Content is empty for a file over the limit that was given.
	Content string
}

// Peek reads a file as a mission's next turn would find it now: in its scope, or else among the agent's own.
func (s *Service) Peek(ctx context.Context, caller directory.Caller, agentID, missionID, path string, limit int64) (Peeked, error) {
	agent, err := s.findAgent(ctx, caller, agentID)
	if err != nil {
		return Peeked{}, err
	}
	layers, found := workspace.Layers{Shared: agent.Settings.GetWorkspace() == api.WorkspaceShared}, false
	err = s.read.Fresh(ctx, agent.Log, func(x index.Snapshot) {
		var row index.Mission
		row, found = x.Mission(missionID)
		scope := cmp.Or(row.Named, row.Conversation, row.ID)
		if layers.Shared {
			scope = events.SharedScope
		}
		layers.Own, layers.Scope = x.State().Workspace, x.Scope(scope).Manifest
	})
	if err != nil || !found {
		return Peeked{}, cmp.Or[error](err, refusal.ErrMissionNotFound)
	}
	file, err := download(ctx, s.workspaceOver(agent.Log, layers), path)
	if errors.Is(err, errFileNotFound) {
		return Peeked{}, nil
	}
	var content bytes.Buffer
	if err == nil && file.Size <= limit {
		err = file.Send(ctx, &content)
	}
	return Peeked{File: file.File, Exists: true, Content: content.String()}, err
}
