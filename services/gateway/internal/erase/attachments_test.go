package erase_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/attachments"
	"github.com/houston/houston/services/gateway/internal/files"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func (s scene) uploadAttachment(caller directory.Caller, name, content string) api.Attachment {
	return api.Attachment{Upload: rig.Must(attachments.New(s.Log, s.Directory).Upload(s.t.Context(), caller, s.agent.ID, func() (attachments.File, error) {
		return attachments.File{Name: name, Size: -1, Content: strings.NewReader(content)}, nil
	})).ID}
}

func (s scene) attach(request missions.Request, files ...api.Attachment) *rig.Turn {
	request.Attachments = files
	turn := s.agent.Begin(request)
	turn.Attach()
	turn.Complete("")
	return turn
}

func TestAttachmentsGoWithTheirMissionFromAScopeThatLasts(t *testing.T) {
	for name, erase := range map[string]func(scene, ...*rig.Turn){"delete": scene.delete, "retention": func(s scene, _ ...*rig.Turn) { s.expire() }} {
		for _, kind := range []string{api.WorkspacePrivate, api.WorkspaceShared} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				s := newScene(t, &eventsv1.Settings{Workspace: kind})
				written := s.write(rig.In("ann", "go"), "b", "lasting")
				doomed := s.attach(rig.In("ann", "go"), api.Attachment{Name: "a-name", Data: []byte("inline-file")}, s.uploadAttachment(s.Owner, "b-name", "uploaded-file"))
				s.sees(rig.In("ann", "go"), "inline-file uploaded-file lasting")
				rig.Check(s.eraser.FreeUnclaimed(t.Context(), time.Now()))
				erase(s, doomed, written)
				s.awaitGone("inline-file", "uploaded-file", "a-name", "b-name")
				s.sees(rig.In("ann", "go"), "lasting")
			})
		}
	}
}

func TestATurnThatRunsDuringTheDeleteFindsTheAttachmentGone(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	doomed := s.attach(rig.In("ann", "go"), s.uploadAttachment(s.Owner, "a-name", "doomed-file"))
	s.attach(rig.In("ann", "go"), api.Attachment{Name: "b", Data: []byte("kept")})
	running := s.agent.Begin(rig.In("ann", "go"))
	s.delete(doomed)
	s.awaitGone("doomed-file")
	if got := readable(t, running); got != "kept" {
		t.Errorf("the running turn has %q", got)
	}
	file := rig.Must(s.Files.Open(t.Context(), s.Owner, files.Place{AgentID: s.agent.ID, Scope: "ann"}, "attachments/a-name"))
	rig.Refused(t, "a download", file.Send(t.Context(), &strings.Builder{}), http.StatusNotFound)
	running.Complete("")
	s.awaitGone("a-name")
	s.sees(rig.In("ann", "go"), "kept")
}

func TestRetentionSparesTheFilesOfAMissionThatIsArriving(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	arriving := attachments.New(s.Log, s.Directory).Batch(s.Owner, s.agent.Agent, []api.Attachment{{Data: []byte("arriving-file")}})
	rig.Check(arriving.Store(t.Context(), ids.Ordered(time.Now()), true))
	s.attach(rig.Input("go"), api.Attachment{Data: []byte("expired-file")})
	s.expire()
	s.awaitGone("expired-file")
	rig.Check(s.eraser.FreeUnclaimed(t.Context(), time.Now().Add(time.Minute)))
	if !s.stores("arriving-file") {
		t.Fatal("the file was freed before its mission's first event")
	}

	// One gateway never learns that its request was not stored, and another dies just after its own was.
	arriving.Settle(t.Context(), false, stream.ErrOutcomeUnknown)
	arrived := attachments.New(s.Log, s.Directory).Batch(s.Owner, s.agent.Agent, []api.Attachment{{Data: []byte("arrived-file")}})
	rig.Check(arrived.Store(t.Context(), s.agent.Run("go"), true))
	rig.Check(s.eraser.FreeUnclaimed(t.Context(), time.Now().Add(2*time.Hour)))
	if left := rig.Must(s.Log.Blobs.Arrivals(t.Context(), s.agent.Agent)); s.stores("arriving-file") || !s.stores("arrived-file") || len(left) > 0 {
		t.Errorf("the abandoned file is stored: %t, and the other: %t, with %v", s.stores("arriving-file"), s.stores("arrived-file"), left)
	}
}

func TestUnusedUploadsGoWithTheirScopeAndTheirAgent(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	s.uploadAttachment(s.ScopedTo(s.agent, "ann"), "a", "anns-upload")
	s.uploadAttachment(s.ScopedTo(s.agent, "bob"), "a", "bobs-upload")
	s.write(rig.In("ann", "go"), "a", "file")
	rig.Check(s.Missions.DeleteScope(t.Context(), s.Owner, s.agent.ID, "ann"))
	if s.awaitGone("anns-upload"); !s.stores("bobs-upload") {
		t.Error("another scope's upload went too")
	}
	rig.Must(s.Directory.RemoveAgent(t.Context(), s.Owner, s.agent.ID))
	s.awaitGone("bobs-upload")
}

// readable is what a program or a shell command would be given.
func readable(t *testing.T, turn *rig.Turn) string {
	var all strings.Builder
	rig.Check(turn.Files().Each(t.Context(), func(_ workspace.File, send func(io.Writer) error) error { return send(&all) }))
	return all.String()
}

func TestAScopeInWhichNothingRanLosesItsUploads(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	rig.Check(s.Missions.Pause(t.Context(), s.Owner, s.agent.ID, true))
	s.agent.Send(rig.In("bob", "go"))
	for _, scope := range []string{"ann", "bob"} {
		s.uploadAttachment(s.ScopedTo(s.agent, scope), "a", "upload-of-"+scope)
		rig.Check(s.Missions.DeleteScope(t.Context(), s.Owner, s.agent.ID, scope))
		s.awaitGone("upload-of-" + scope)
	}
	rig.Refused(t, "a scope that has nothing", s.Missions.DeleteScope(t.Context(), s.Owner, s.agent.ID, "eve"), http.StatusNotFound)
}
