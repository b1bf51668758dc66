package erase_test

import (
	"bytes"
	"errors"
	"net/http"
	"runtime"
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
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// scene is a gateway that frees what is erased, and one agent.
type scene struct {
	*rig.Rig
	t      *testing.T
	agent  rig.Agent
	eraser *erase.Eraser
}

func newScene(t *testing.T, settings *eventsv1.Settings) scene {
	t.Parallel()
	r := rig.New(t)
	settings.Concurrency, settings.WhenBusy = 4, "queue"
	s := scene{Rig: r, t: t, agent: r.NewAgentWith(settings), eraser: erase.New(r.Log, r.Index, r.Desk)}
	var running sync.WaitGroup
	running.Go(func() { s.eraser.Run(t.Context(), r.Directory, 0) })
	t.Cleanup(running.Wait)
	return s
}

func (s scene) write(request missions.Request, path, content string) *rig.Turn {
	turn := s.agent.Begin(request)
	turn.Write(path, content)
	turn.Complete(content)
	return turn
}

func (s scene) upload(path, content string) {
	rig.Must(s.Files.Upload(s.t.Context(), s.Owner, s.agent.ID, path, -1, func() ([]byte, error) { return []byte(content), nil }))
}

func (s scene) delete(turns ...*rig.Turn) {
	for _, turn := range turns {
		rig.Check(s.Missions.Delete(s.t.Context(), s.Owner, s.agent.ID, turn.ID))
	}
}

// expire erases all that has ended. An index has times in milliseconds.
func (s scene) expire() {
	rig.Check(s.Index.Sync(s.t.Context(), s.agent.Agent))
	rig.Check(s.eraser.Expire(s.t.Context(), time.Now().Add(time.Millisecond)))
}

func (s scene) work(r *rig.Rig) events.Inbox {
	rig.Check(r.Index.Sync(s.t.Context(), s.agent.Agent))
	return rig.Must(r.Index.Inbox(s.agent.Agent))
}

func (s scene) stores(text string) bool {
	for _, stream := range []*stream.Stream{s.Log.Partition(0), s.Log.Chunks} {
		for message, err := range stream.Range(s.t.Context(), ">", 0, rig.Must(stream.End(s.t.Context()))) {
			if rig.Check(err); bytes.Contains(message.Data, []byte(text)) {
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
	for _, file := range rig.Must(ws.List(t.Context())) {
		all = append(all, string(rig.Must(ws.Read(t.Context(), file.Path))))
	}
	return strings.Join(all, " ")
}

// sees checks the files of a new turn on this gateway, and on one that builds its index from what is left.
func (s scene) sees(request missions.Request, want string) {
	s.t.Helper()
	for _, r := range []*rig.Rig{s.Another(), s.Rig} {
		turn := s.agent.Via(r).Begin(request)
		if got := contents(s.t, turn.Files()); got != want {
			s.t.Errorf("a turn in %q sees %q, want %q", request.Scope, got, want)
		}
		turn.Complete("")
	}
}

func TestANamedScopeOutlivesItsMissions(t *testing.T) {
	for name, erase := range map[string]func(scene, ...*rig.Turn){"delete": scene.delete, "retention": func(s scene, _ ...*rig.Turn) { s.expire() }} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, &eventsv1.Settings{})
			s.upload("0", "uploaded")
			replaced, saved := s.write(rig.In("ann", "go"), "a", "replaced-version"), s.agent.Begin(rig.In("ann", "go"))
			saved.Write("a", "lasting")
			saved.Write(workspace.OutputPath(saved.ID, ids.New(ids.Long)), "saved-result")
			saved.Complete("its-result")
			alone := s.write(rig.Input("go"), "a", "own-conversation")
			erase(s, replaced, saved, alone)
			s.awaitGone("replaced-version", "saved-result", "its-result", "own-conversation")
			// The event that now holds the manifest goes too.
			s.agent.Run("later-mission")
			s.expire()
			s.awaitGone("later-mission")
			s.sees(rig.In("ann", "go"), "uploaded lasting")
			s.sees(rig.In("bob", "go"), "uploaded")
		})
	}
}

func TestAConversationKeepsItsFilesUntilItsLastMissionGoes(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	first, sibling := s.write(rig.Input("go"), "a", "first-file"), rig.Input("go")
	sibling.ConversationID = first.Mission.ConversationID
	second := s.write(sibling, "b", "second-file")
	s.delete(second)
	s.sees(rig.Message(first.ID, "go"), "first-file second-file")
	s.delete(first)
	s.awaitGone("first-file", "second-file")
}

func TestErasingAScopeTakesItsFilesAndMissionsOnly(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	for range 40 {
		s.write(rig.In("ann", "anns-input"), "a", "anns-file")
	}
	other, running := s.agent.Begin(rig.In("bob", "go")), s.agent.Begin(rig.In("ann", "go"))
	other.Write("b", "bobs-file")
	queued := s.agent.Send(rig.In("ann", "anns-queued"))
	rig.Refused(t, "a running scope", s.Missions.DeleteScope(t.Context(), s.Owner, s.agent.ID, "ann"), http.StatusConflict)
	rig.Check(s.Missions.Pause(t.Context(), s.Owner, s.agent.ID, true))
	running.Complete("")
	rig.Check(s.Missions.DeleteScope(t.Context(), s.Owner, s.agent.ID, "ann"))
	if _, err := s.Missions.Get(t.Context(), s.Owner, s.agent.ID, queued.Mission.ID); !errors.Is(err, refusal.ErrMissionNotFound) {
		t.Errorf("its queued mission gives %v", err)
	}
	rig.Refused(t, "a scope that is gone", s.Missions.DeleteScope(t.Context(), s.Owner, s.agent.ID, "ann"), http.StatusNotFound)
	s.awaitGone("anns-", `"ann"`)
	if work := s.work(s.Another()); !work.Paused || work.Waiting != 0 || len(work.Running) != 1 {
		t.Errorf("a new index has %+v", work)
	}
	other.Complete("")
	rig.Check(s.Missions.Pause(t.Context(), s.Owner, s.agent.ID, false))
	s.sees(rig.In("ann", "go"), "")
	s.sees(rig.In("bob", "go"), "bobs-file")
}

func TestRunningTurnsKeepTheFilesThatTheyNeed(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	s.upload("0", "deleted-upload")
	old := s.write(rig.In("ann", "old-input"), "a", "old-version")
	s.write(rig.In("ann", "go"), "a", "new-version")
	turn := s.agent.Begin(rig.In("ann", "go"))
	turn.Write("b", "written")
	rig.Check(s.Files.Delete(t.Context(), s.Owner, s.agent.ID, "0"))
	s.delete(old)
	s.awaitGone("old-input", "old-version")
	if got := contents(t, turn.Files()); got != "deleted-upload new-version written" {
		t.Errorf("the running turn sees %q", got)
	}
	turn.Complete("")
	s.awaitGone("deleted-upload")
	s.sees(rig.In("ann", "go"), "new-version written")
}

func TestADeleteOnASharedAgentTakesWhatTurnsWrote(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{Workspace: api.WorkspaceShared})
	s.delete(s.write(rig.Input("go"), "a", "deleted-file"))
	turn := s.agent.Begin(rig.Input("go"))
	turn.Write("b", "overridden")
	turn.Write("c", "kept")
	s.upload("b", "uploaded")
	rig.Check(s.Files.Delete(t.Context(), s.Owner, s.agent.ID, "a"))
	turn.Complete("")
	s.awaitGone("deleted-file")
	s.sees(rig.Input("go"), "uploaded kept")
	s.agent.Change(func(settings *eventsv1.Settings) { settings.Workspace = api.WorkspacePrivate })
	s.sees(rig.Input("go"), "uploaded")
}

func TestARunnerThatSleptThroughAnErasureClaimsNothing(t *testing.T) {
	for name, erase := range map[string]func(scene, ...*rig.Turn){"delete": scene.delete, "retention": func(s scene, _ ...*rig.Turn) { s.expire() }} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, &eventsv1.Settings{})
			turn := s.agent.Begin(rig.Input("erased-input"))
			command := rig.Must(s.Reader().At(t.Context(), s.agent.Agent, turn.Lease.Start))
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
	continued := s.write(rig.Input("kept-input"), "a", "kept-file")
	s.agent.Run("expired-input")
	rig.Check(s.Missions.Pause(t.Context(), s.Owner, s.agent.ID, true))
	message, fresh := s.agent.Send(rig.Message(continued.ID, "queued")), s.agent.Send(rig.Input("queued"))
	s.expire()
	s.awaitGone("expired-input")
	rebuilt := s.Another()
	if work := s.work(rebuilt); !work.Paused || work.Waiting != 2 || !s.stores("kept-input") {
		t.Errorf("a new index has %+v", work)
	}
	rig.Check(rebuilt.Missions.Pause(t.Context(), s.Owner, s.agent.ID, false))
	s.agent.Claim(fresh)
	if got := contents(t, s.agent.Via(rebuilt).Claim(message).Files()); got != "kept-file" {
		t.Errorf("the queued turn sees %q", got)
	}
}

func TestRemovalEndsTheQueueAndErasesTheLanes(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	s.agent.Begin(rig.In("ann", "removed-input")).Write("a", "removed-file")
	s.agent.Begin(rig.Input("go")).Say("removed-text")
	rig.Check(s.Missions.Pause(t.Context(), s.Owner, s.agent.ID, true))
	s.agent.Send(rig.Input("removed-entry"))
	rig.Must(s.Directory.RemoveAgent(t.Context(), s.Owner, s.agent.ID))
	s.awaitGone("removed-")
}

func TestRetentionErasesWhatEndedBehindAnOldQueue(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	blocking := s.agent.Begin(rig.In("ann", "go"))
	queued := s.agent.Send(rig.In("ann", "queued"))
	for range 40 {
		s.agent.Run("held-back")
	}
	waiting := s.agent.Begin(rig.Input("go"))
	waiting.Complete("", rig.Approval("call"))
	s.expire()
	s.awaitGone("held-back")
	blocking.Complete("")
	if s.agent.Claim(queued); s.agent.Get(waiting.ID).PendingInteraction == nil {
		t.Error("a mission that waits for a person has changed")
	}
}

func TestAScopeThatIsNeverIdleLosesADeletedMissionsResults(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	saved := s.agent.Begin(rig.In("ann", "go"))
	saved.Write("a", "lasting")
	saved.Write(workspace.OutputPath(saved.ID, ids.New(ids.Long)), "saved-result")
	saved.Complete("")
	running, queued := s.agent.Begin(rig.In("ann", "go")), s.agent.Send(rig.In("ann", "go"))
	s.delete(saved)
	running.Complete("")
	next := s.agent.Claim(queued)
	s.awaitGone("saved-result")
	if got := contents(t, next.Files()); got != "lasting" {
		t.Errorf("the next turn sees %q", got)
	}
}

func TestAScopeIsErasedWholeThoughItsQueueMoves(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	s.write(rig.In("ann", "go"), "a", "anns-file")
	s.agent.Change(func(settings *eventsv1.Settings) { settings.Concurrency = 1 })
	other := s.agent.Begin(rig.Input("go"))
	for range 200 {
		s.agent.Send(rig.In("ann", "anns-input"))
	}
	erased := make(chan error, 1)
	go func() { erased <- s.Missions.DeleteScope(t.Context(), s.Owner, s.agent.ID, "ann") }()
	for s.work(s.Rig).Waiting == 200 {
		runtime.Gosched()
	}
	other.Complete("")
	rig.Check(<-erased)
	s.awaitGone("anns-")
}
