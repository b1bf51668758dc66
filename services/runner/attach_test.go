package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// beginAttached begins a turn that has the attachment a.txt, in a scope that has some files.
func (m *mission) beginAttached(paths ...string) {
	start, ws := firstTurn("test"), workspace.At(m.log.Agent(m.agent).Files("scope"), nil)
	content, err := m.log.Blobs.Put(m.t.Context(), m.agent, start.MissionID, []byte("attached"))
	for _, path := range paths {
		err = errors.Join(err, ws.Write(m.t.Context(), path, []byte("written")))
	}
	changes, failure := ws.Commit(m.t.Context())
	if err := errors.Join(err, failure); err != nil {
		m.t.Fatal(err)
	}
	start.Started.Workspace, start.Started.Attachments = changes.GetWorkspace(), []*eventsv1.Attachment{{Name: "a.txt", Content: content}}
	m.follow(m.inbox.Begin(start))
}

func TestAttachmentsArePlacedOnceAcrossRunnersAndLegs(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	m := newMission(t, cluster.Log(), ids.New(ids.Short))
	launch(t, cluster.Connect(), func(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
		info := turn.Info()
		content, err := workspace.Begun(turn, info.Command).Read(ctx, "attachments/a.txt")
		if err == nil && (string(content) != "attached" || len(turn.Recorded()) > 0 || len(info.Command.GetAttachments()) != 1) {
			err = fmt.Errorf("the turn has %q, after %v", content, turn.Recorded())
		}
		if err != nil || info.Command.GetWoken() != nil {
			return runtimes.Outcome{Result: "read"}, err
		} else if info.Attempt == 1 {
			return runtimes.Outcome{}, runtimes.ErrHandOver
		}
		return runtimes.Outcome{Wait: nap()}, nil
	})
	m.beginAttached("other")
	m.suspension()
	m.wake(&eventsv1.Started{Workspace: m.last().Event.GetEnded().GetWorkspace()})
	ended := m.ending()
	if ended.GetResult() != "read" || ended.GetMission().GetFiles() != nil || m.types() != "claimed file_changes released claimed ended claimed ended" {
		t.Errorf("got %v after %s", ended, m.types())
	}
}

func TestATurnFailsIfItsWorkspaceCannotTakeItsAttachments(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	m := newMission(t, cluster.Log(), ids.New(ids.Short))
	launch(t, cluster.Connect(), func(context.Context, runtimes.Turn) (runtimes.Outcome, error) {
		return runtimes.Outcome{Result: "ran"}, nil
	})
	m.beginAttached("attachments")
	if ended := m.ending(); !strings.Contains(ended.GetError(), `cannot be put in the workspace: a file and a folder cannot share a name: "attachments" is a file`) {
		t.Errorf("got %v", ended)
	}
}
