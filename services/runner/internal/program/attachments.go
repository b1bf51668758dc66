package program

import (
	"context"
	"path/filepath"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/supervise"
)

// filesOf is where a program has its copy of the workspace, or else only of the turn's attachments.
func filesOf(command supervise.Command) string { return filepath.Join(command.Own, "workspace") }

func attachmentsJSON(info runtimes.Info, dir string) string {
	listed := append([]api.Attached{}, view.Attached(info.Command.GetAttachments())...)
	for i := range listed {
		listed[i].Path = filepath.Join(dir, listed[i].Path)
	}
	line, _ := jsonline.Marshal(listed) // It has only strings and numbers.
	return string(line)
}

// onlyAttachments is a workspace that is never stored, for a program that does not get its scope's.
func onlyAttachments(ctx context.Context, turn runtimes.Turn) (*workspace.Workspace, error) {
	info := turn.Info()
	files := workspace.Begun(turn, &eventsv1.Started{Attachments: info.Command.GetAttachments()})
	for _, file := range info.Command.GetAttachments() {
		if err := files.Attach(ctx, info.MissionID, file); err != nil {
			return nil, err
		}
	}
	return files, nil
}
