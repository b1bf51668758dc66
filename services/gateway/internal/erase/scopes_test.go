package erase_test

import (
	"bytes"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/erase"
	"github.com/houston/houston/services/gateway/internal/missions"
	. "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// scene is a gateway that frees what is erased, and one agent.
type scene struct {
	*Rig
	t      *testing.T
	agent  Agent
	eraser *erase.Eraser
}

func newScene(t *testing.T, settings *eventsv1.Settings) scene {
	t.Parallel()
	r := New(t)
	settings.Concurrency, settings.WhenBusy = 4, "queue"
	s := scene{Rig: r, t: t, agent: r.NewAgentWith(settings), eraser: erase.New(r.Log, r.Index, r.Desk)}
	var running sync.WaitGroup
	running.Go(func() { s.eraser.Run(t.Context(), r.Directory, 0) })
	t.Cleanup(running.Wait)
	return s
}

func (s scene) write(request missions.Request, path, content string) *Turn {
	turn := s.agent.Begin(request)
	turn.Write(path, content)
	turn.Complete(content)
	return turn
}

func (s scene) upload(path, content string) {
	Must(s.Files.Upload(s.t.Context(), s.Owner, s.agent.ID, path, -1, func() ([]byte, error) { return []byte(content), nil }))
}

func (s scene) delete(turns ...*Turn) {
	for _, turn := range turns {
		Check(s.Missions.Delete(s.t.Context(), s.Owner, s.agent.ID, turn.ID))
	}
}

// expire erases all that has ended. An index has times in milliseconds.
func (s scene) expire() {
	Check(s.Index.Sync(s.t.Context(), s.agent.Agent))
	Check(s.eraser.Expire(s.t.Context(), time.Now().Add(time.Millisecond)))
}

func (s scene) work(r *Rig) events.Inbox {
	Check(r.Index.Sync(s.t.Context(), s.agent.Agent))
	return Must(r.Index.Inbox(s.agent.Agent))
}

func (s scene) stores(text string) bool {
	for _, stream := range []*stream.Stream{s.Log.Partition(0), s.Log.Chunks} {
		for message, err := range stream.Range(s.t.Context(), ">", 0, Must(stream.End(s.t.Context()))) {
			if Check(err); bytes.Contains(message.Data, []byte(text)) {
				return true
			}
		}
	}
	return false
}

func (s scene) awaitGone(texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		for deadline := time.Now().Add(time.Minute); s.stores(text); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				s.t.Fatalf("%q is still stored", text)
			}
		}
	}
}

func contents(t *testing.T, ws *workspace.Workspace) string {
	var all []string
	for _, file := range Must(ws.List(t.Context())) {
		all = append(all, string(Must(ws.Read(t.Context(), file.Path))))
	}
	return strings.Join(all, " ")
}

// sees checks the files of a new turn on this gateway, and on one that builds its index from what is left.
func (s scene) sees(request missions.Request, want string) {
	s.t.Helper()
	for _, r := range []*Rig{s.Another(), s.Rig} {
		turn := s.agent.Via(r).Begin(request)
		if got := contents(s.t, turn.Files()); got != want {
			s.t.Errorf("a turn in %q sees %q, want %q", request.Scope, got, want)
		}
		turn.Complete("")
	}
}

func TestANamedScopeOutlivesItsMissions(t *testing.T) {
	for name, erase := range map[string]func(scene, ...*Turn){"delete": scene.delete, "retention": func(s scene, _ ...*Turn) { s.expire() }} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, &eventsv1.Settings{})
			s.upload("0", "uploaded")
			replaced, saved := s.write(In("ann", "go"), "a", "replaced-version"), s.agent.Begin(In("ann", "go"))
			saved.Write("a", "lasting")
			saved.Write(workspace.OutputPath(saved.ID, ids.New(ids.Long)), "saved-result")
			saved.Complete("its-result")
			alone := s.write(Input("go"), "a", "own-conversation")
			erase(s, replaced, saved, alone)
			s.awaitGone("replaced-version", "saved-result", "its-result", "own-conversation")
			// The event that now holds the manifest goes too.
			s.agent.Run("later-mission")
			s.expire()
			s.awaitGone("later-mission")
			s.sees(In("ann", "go"), "uploaded lasting")
			s.sees(In("bob", "go"), "uploaded")
		})
	}
}

func TestAConversationKeepsItsFilesUntilItsLastMissionGoes(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	first, sibling := s.write(Input("go"), "a", "first-file"), Input("go")
	sibling.ConversationID = first.Mission.ConversationID
	second := s.write(sibling, "b", "second-file")
	s.delete(second)
	s.sees(Message(first.ID, "go"), "first-file second-file")
	s.delete(first)
	s.awaitGone("first-file", "second-file")
}

func TestErasingAScopeTakesItsFilesAndMissionsOnly(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	for range 40 {
		s.write(In("ann", "anns-input"), "a", "anns-file")
	}
	other, running := s.agent.Begin(In("bob", "go")), s.agent.Begin(In("ann", "go"))
	other.Write("b", "bobs-file")
	queued := s.agent.Send(In("ann", "anns-queued"))
	Refused(t, "a running scope", s.Missions.DeleteScope(t.Context(), s.Owner, s.agent.ID, "ann"), http.StatusConflict)
	Check(s.Missions.Pause(t.Context(), s.Owner, s.agent.ID, true))
	running.Complete("")
	Check(s.Missions.DeleteScope(t.Context(), s.Owner, s.agent.ID, "ann"))
	if _, err := s.Missions.Get(t.Context(), s.Owner, s.agent.ID, queued.Mission.ID); !errors.Is(err, refusal.ErrMissionNotFound) {
		t.Errorf("its queued mission gives %v", err)
	}
	Refused(t, "a scope that is gone", s.Missions.DeleteScope(t.Context(), s.Owner, s.agent.ID, "ann"), http.StatusNotFound)
	s.awaitGone("anns-", `"ann"`)
	if work := s.work(s.Another()); !work.Paused || work.Waiting != 0 || len(work.Running) != 1 {
		t.Errorf("a new index has %+v", work)
	}
	other.Complete("")
	Check(s.Missions.Pause(t.Context(), s.Owner, s.agent.ID, false))
	s.sees(In("ann", "go"), "")
	s.sees(In("bob", "go"), "bobs-file")
}

func TestRunningTurnsKeepTheFilesThatTheyNeed(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	s.upload("0", "deleted-upload")
	old := s.write(In("ann", "old-input"), "a", "old-version")
	s.write(In("ann", "go"), "a", "new-version")
	turn := s.agent.Begin(In("ann", "go"))
	turn.Write("b", "written")
	Check(s.Files.Delete(t.Context(), s.Owner, s.agent.ID, "0"))
	s.delete(old)
	s.awaitGone("old-input", "old-version")
	if got := contents(t, turn.Files()); got != "deleted-upload new-version written" {
		t.Errorf("the running turn sees %q", got)
	}
	turn.Complete("")
	s.awaitGone("deleted-upload")
	s.sees(In("ann", "go"), "new-version written")
}

func TestADeleteOnASharedAgentTakesWhatTurnsWrote(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{Workspace: api.WorkspaceShared})
	s.delete(s.write(Input("go"), "a", "deleted-file"))
	turn := s.agent.Begin(Input("go"))
	turn.Write("b", "overridden")
	turn.Write("c", "kept")
	s.upload("b", "uploaded")
	Check(s.Files.Delete(t.Context(), s.Owner, s.agent.ID, "a"))
	turn.Complete("")
	s.awaitGone("deleted-file")
	s.sees(Input("go"), "uploaded kept")
	s.agent.Change(func(settings *eventsv1.Settings) { settings.Workspace = api.WorkspacePrivate })
	s.sees(Input("go"), "uploaded")
}

func TestARunnerThatSleptThroughAnErasureClaimsNothing(t *testing.T) {
	for name, erase := range map[string]func(scene, ...*Turn){"delete": scene.delete, "retention": func(s scene, _ ...*Turn) { s.expire() }} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, &eventsv1.Settings{})
			turn := s.agent.Begin(Input("erased-input"))
			command := Must(s.Reader().At(t.Context(), s.agent.Agent, turn.Lease.Start))
			turn.Complete("erased-result")
			erase(s, turn)
			s.awaitGone("erased-")
			for range 2 { // With the seal as the lane's head, and then a later turn.
				_, err := s.Log.Agent(s.agent.Agent).FromCommand(command).Commit(t.Context(), events.Claim{Start: command.Position, Seq: 1, RunnerID: "late"})
				if !errors.Is(err, events.ErrEnded) {
					t.Errorf("a late claim got %v", err)
				}
				s.agent.Run("next")
			}
		})
	}
}

func TestRetentionKeepsWhatIsQueuedAndTheTurnsBeforeIt(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	continued := s.write(Input("kept-input"), "a", "kept-file")
	s.agent.Run("expired-input")
	Check(s.Missions.Pause(t.Context(), s.Owner, s.agent.ID, true))
	message, fresh := s.agent.Send(Message(continued.ID, "queued")), s.agent.Send(Input("queued"))
	s.expire()
	s.awaitGone("expired-input")
	rebuilt := s.Another()
	if work := s.work(rebuilt); !work.Paused || work.Waiting != 2 || !s.stores("kept-input") {
		t.Errorf("a new index has %+v", work)
	}
	Check(rebuilt.Missions.Pause(t.Context(), s.Owner, s.agent.ID, false))
	s.agent.Claim(fresh)
	if got := contents(t, s.agent.Via(rebuilt).Claim(message).Files()); got != "kept-file" {
		t.Errorf("the queued turn sees %q", got)
	}
}

func TestRemovalEndsTheQueueAndErasesTheLanes(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	s.agent.Begin(In("ann", "removed-input")).Write("a", "removed-file")
	s.agent.Begin(Input("go")).Say("removed-text")
	Check(s.Missions.Pause(t.Context(), s.Owner, s.agent.ID, true))
	s.agent.Send(Input("removed-entry"))
	Must(s.Directory.RemoveAgent(t.Context(), s.Owner, s.agent.ID))
	s.awaitGone("removed-")
}
