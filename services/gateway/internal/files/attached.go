package files

import (
	"context"
	"encoding/hex"
	"path"
	"slices"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// OpenAttachment finds a file as it was sent, whatever has had its name since. Its SHA-256 is in hex.
func (s *Service) OpenAttachment(ctx context.Context, caller directory.Caller, agentID, missionID, name, sha256 string) (Download, error) {
	agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
	if err != nil {
		return Download{}, err
	}
	return s.openAttached(ctx, agent, row, events.AttachmentPath(&eventsv1.Attachment{Name: name}), sha256)
}

// openAttached finds the attachment that was last sent under a path, whether or not its turn has run.
// With no sha256, any content will do.
func (s *Service) openAttached(ctx context.Context, agent events.Agent, row index.Mission, wanted, sha256 string) (Download, error) {
	if events.AttachmentPath(&eventsv1.Attachment{Name: path.Base(wanted)}) != wanted {
		return Download{}, errFileNotFound
	}
	var requests []uint64
	for _, entry := range row.Entries {
		requests = append(requests, entry.Position)
	}
	for _, turn := range row.Turns {
		requests = append(requests, turn.Start)
	}
	slices.Sort(requests)
	for _, position := range slices.Backward(requests) {
		request, err := s.read.Outline(ctx, agent, position)
		if err != nil {
			return Download{}, err
		} else if request.GetStarted().GetEntry() != 0 {
			continue // It was sent when its entry was.
		}
		for _, file := range slices.Concat(request.GetStarted().GetAttachments(), request.GetQueued().GetAttachments()) {
			if events.AttachmentPath(file) != wanted || (sha256 != "" && hex.EncodeToString(file.GetSha256()) != sha256) {
				continue
			}
			ws := s.workspaceOver(agent, workspace.Layers{})
			if err := ws.Attach(ctx, row.ID, file); err != nil {
				return Download{}, err
			}
			return download(ctx, ws, wanted)
		}
	}
	return Download{}, errFileNotFound
}
