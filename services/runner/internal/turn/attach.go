package turn

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// attaching runs a runtime once the turn's attachments are in its workspace. To the runtime, the turn began with them.
type attaching struct {
	runtime runtimes.Runtime
	turn    *turn
}

func (a attaching) Run(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
	if err := a.turn.attach(ctx); err != nil {
		return runtimes.Outcome{}, fmt.Errorf("the attachments cannot be put in the workspace: %w", err)
	}
	return a.runtime.Run(ctx, turn)
}

func (t *turn) attach(ctx context.Context) error {
	if len(t.started.GetAttachments()) == 0 || t.attached {
		return nil
	}
	ws := workspace.Begun(t, t.started)
	for _, file := range t.started.GetAttachments() {
		if err := ws.Attach(ctx, t.command.Event.GetMissionId(), file); err != nil {
			return err
		}
	}
	changes, err := ws.Commit(ctx)
	if err != nil {
		return err
	}
	t.writing.Lock()
	defer t.writing.Unlock()
	t.beginWith(changes.GetWorkspace())
	return t.append(&eventsv1.Event{Body: &eventsv1.Event_FileChanges{FileChanges: &eventsv1.FileChanges{Workspace: changes.GetWorkspace(), Attached: true}}})
}

// beginWith takes the manifest that has the attachments. That of an earlier leg is nil, since the present command has a later one.
func (t *turn) beginWith(manifest *eventsv1.Blob) {
	if t.attached = true; manifest != nil {
		t.started = proto.CloneOf(t.started)
		t.started.Workspace = manifest
	}
}
