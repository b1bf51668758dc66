package wake_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestClientsSeeOneTurnThatWaits(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgent()
	first := agent.Begin(rig.Input("hello"))
	seen, waited := s.frames(agent, first.ID), make(chan api.Mission, 2)
	go func() { waited <- rig.Must(s.Missions.Wait(t.Context(), s.Owner, first.Started)) }()
	go func() { waited <- rig.Must(s.Missions.Poll(t.Context(), s.Owner, agent.ID, first.ID, time.Minute)) }()
	first.Say("before")
	first.Suspend(signal("go"))
	if m := agent.Get(first.ID); m.Status != api.Running || m.Waiting == nil || m.Waiting.Kind != api.WaitSignal || !m.CompletedAt.IsZero() || m.Turn != 1 {
		t.Errorf("got %+v", m)
	}
	rig.Check(s.signal(agent, first.ID, "go", "", ""))
	wait := sleep(30 * time.Millisecond)
	agent.Resume(first.ID).Suspend(wait)
	last := agent.Resume(first.ID)
	if m := agent.Get(first.ID); m.Waiting != nil || m.QueuedMessages != 0 || time.Now().Before(wait.GetUntil().AsTime()) {
		t.Errorf("woken at %v for %v: %+v", time.Now(), wait, m)
	}
	equal(t, "the first command", last.Command.GetWoken().GetFirst(), first.Lease.Start)
	last.Say("after")
	last.Complete("done")
	equal(t, "frames", seen(), "hello-1 text-1 waiting-1 waiting-1 text-1 done-1")
	equal(t, "what was waited for", (<-waited).Result+(<-waited).Result, "donedone")
	equal(t, "a replay", s.frames(agent, first.ID)(), "hello-1 text-1 waiting-1 waiting-1 text-1 done-1")
	equal(t, "the next turn's previous", agent.Begin(rig.Message(first.ID, "again")).Command.GetPrevious().GetStart(), last.Lease.Start)
}

func TestASuspendedTurnFreesItsSlotAndScopeAndWakesAheadOfTheQueue(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgentWith(&eventsv1.Settings{WhenBusy: "queue"})
	sleeper := agent.Begin(rig.In("ann", "sleeper"))
	own := agent.Send(rig.Message(sleeper.ID, "for later"))
	neighbour := agent.Send(rig.In("ann", "neighbour"))
	sleeper.Suspend(signal("go"))
	running := agent.Claim(neighbour) // The sleeper's own message, which is older, does not hold it up.
	running.Write("note.txt", "hi")
	queued := agent.Send(rig.In("bob", "queued"))
	rig.Check(s.signal(agent, sleeper.ID, "go", "", ""))
	equal(t, "messages", s.until(agent, sleeper.ID, func(row index.Mission) bool { return row.Waking() != 0 }).QueuedMessages, 1)
	running.Complete("")

	leg := agent.Resume(sleeper.ID)
	equal(t, "the older entry", agent.Get(queued.Mission.ID).Status, api.Queued)
	equal(t, "the scope's files", len(rig.Must(leg.Files().List(t.Context()))), 1)
	leg.Complete("")
	equal(t, "the message", agent.Claim(own).Command.GetInput(), "for later")
}

func TestASuspendedTurnKeepsItsConversation(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgent()
	id := s.suspend(agent, rig.Input("sleeper"), signal("go"))
	sibling := rig.Input("sibling")
	sibling.ConversationID = agent.Get(id).ConversationID
	for _, request := range []missions.Request{rig.Message(id, "more"), sibling} {
		rig.Refused(t, request.Input, second(s.Missions.Start(t.Context(), s.Owner, agent.ID, request)), http.StatusConflict)
	}
	rig.Refused(t, "a delete", s.Missions.Delete(t.Context(), s.Owner, agent.ID, id), http.StatusConflict)
	queued := agent.Send(rig.When(api.Queue, sibling))
	agent.Run("another conversation")
	equal(t, "the sibling", agent.Get(queued.Mission.ID).Status, api.Queued)
	interrupting := agent.Send(rig.When(api.Interrupt, sibling))
	agent.Claim(interrupting).Complete("")
	agent.Claim(queued)
	equal(t, "interrupted", agent.Get(id).Interrupted, true)
}

func TestCancelEndsASuspendedTurnWhetherOrNotItWasWoken(t *testing.T) {
	for _, woken := range []bool{false, true} {
		t.Run(fmt.Sprint(woken), func(t *testing.T) {
			s := newScene(t)
			agent := s.NewAgentWith(&eventsv1.Settings{WhenBusy: "queue"})
			turn := agent.Begin(rig.Input("hello"))
			turn.Suspend(signal("go"))
			seen, other := s.frames(agent, turn.ID), agent.Begin(rig.Input("other"))
			if agent.Send(rig.Message(turn.ID, "withdrawn")); woken {
				rig.Check(s.signal(agent, turn.ID, "go", "", ""))
				s.until(agent, turn.ID, func(row index.Mission) bool { return row.Waking() != 0 })
			}
			if m := rig.Must(s.Missions.Cancel(t.Context(), s.Owner, agent.ID, turn.ID)); m.Status != api.Canceled || m.Turn != 1 || m.Waiting != nil {
				t.Errorf("got %+v", m)
			}
			equal(t, "frames", seen(), "hello-1 waiting-1 done-1")
			other.Complete("")
			s.idle(time.Now().Add(time.Hour))
			if work := rig.Must(s.Index.Inbox(agent.Agent)); work.Waiting+work.Held+work.Suspended != 0 {
				t.Errorf("left %+v", work)
			}
			next := agent.Begin(rig.Message(turn.ID, "next"))
			equal(t, "the next turn", next.Mission.Turn, 2)
			equal(t, "its previous", next.Command.GetPrevious().GetStart(), turn.Lease.Start)
		})
	}
}

func TestInterruptsAndSteersReachATurnWhenEverItIsSuspended(t *testing.T) {
	for _, early := range []bool{false, true} {
		t.Run(fmt.Sprint("sent before the suspension: ", early), func(t *testing.T) {
			s := newScene(t)
			agent := s.NewAgent()
			turn := agent.Begin(rig.Input("hello"))
			seen := s.frames(agent, turn.ID)
			send := func(when api.WhenBusy, leg *rig.Turn) missions.Started {
				if !early {
					leg.Suspend(sleep(time.Hour))
				}
				sent := agent.Send(rig.When(when, rig.Message(turn.ID, string(when))))
				if early {
					leg.Suspend(sleep(time.Hour))
				}
				return sent
			}
			send(api.Steer, turn)
			leg := agent.Resume(turn.ID)
			equal(t, "the cause", leg.Command.GetWoken().GetCause(), events.WokenBySteer)
			leg.Steer(leg.Command.GetWoken().GetSteers()[0], "steer")

			s.StopDispatch() // Otherwise it would cancel the running leg.
			interrupting := send(api.Interrupt, leg)
			s.Another()
			agent.Claim(interrupting).Complete("")
			equal(t, "frames", seen(), "hello-1 waiting-1 steer-1 waiting-1 done-1 interrupt-2 done-2")
		})
	}
}

func TestAnInterruptOutlivesTheWakeOfItsTurn(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgent()
	id := s.suspend(agent, rig.Input("hello"), signal("go"))
	other := agent.Begin(rig.Input("other"))
	rig.Check(s.signal(agent, id, "go", "", ""))
	s.until(agent, id, func(row index.Mission) bool { return row.Waking() != 0 })
	s.StopTimers()
	interrupting := agent.Send(rig.When(api.Interrupt, rig.Message(id, "stop")))
	other.Complete("")
	equal(t, "the turn", agent.Claim(interrupting).Command.GetInput(), "stop")
}

func TestEachTurnIsWokenOnceAmongGateways(t *testing.T) {
	for _, replicas := range []int{1, 3} {
		t.Run(fmt.Sprint(replicas), func(t *testing.T) {
			t.Parallel()
			s := scene{rig.On(t, natstest.Start(t, replicas)), t}
			other := scene{s.Another(), t}
			s.Another()
			agent, at := s.NewAgentWith(&eventsv1.Settings{Concurrency: 20}), sleep(500*time.Millisecond).GetUntil()
			var all sync.WaitGroup
			for range 20 {
				all.Go(func() {
					wait := signal("go")
					wait.Until = at
					id := s.suspend(agent, rig.Input("hello"), wait)
					<-time.After(time.Until(at.AsTime())) // The signal races the timer.
					rig.Check(other.signal(agent, id, "go", "1", ""))
					leg := agent.Resume(id)
					unread := s.until(agent, id, func(row index.Mission) bool { return len(row.Notes) == 1 })
					want := map[string]int{events.WokenBySignal: 0, events.WokenByTime: 1}[leg.Command.GetWoken().GetCause()]
					equal(t, "unread signals", rig.Must(s.Reader().Row(agent.Agent, unread.ID)).UnreadSignals(), want)
					leg.Complete("")
				})
			}
			all.Wait()
			equal(t, "wakes", s.count(agent, func(e *eventsv1.Event) bool { return e.GetQueued().GetWoken() != nil }), 20)
			equal(t, "legs", s.count(agent, func(e *eventsv1.Event) bool { return e.GetStarted() != nil }), 40)
		})
	}
}

func TestAPausedAgentsClockStandsStill(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgent()
	turn := agent.Begin(rig.Input("hello"))
	rig.Check(s.Missions.Pause(t.Context(), s.Owner, agent.ID, true))
	turn.Suspend(sleep(-time.Hour))
	s.idle(time.Now())
	equal(t, "overdue", s.Index.Overdue(time.Now()), 0)
	s.StopTimers()
	rig.Check(s.Missions.Pause(t.Context(), s.Owner, agent.ID, false))
	agent.Get(turn.ID)
	equal(t, "overdue once resumed", s.Index.Overdue(time.Now()).Round(time.Hour), time.Hour)
	equal(t, "suspended", s.Index.Suspended(), 1)
	s.Another()
	agent.Resume(turn.ID)
}

func TestAWakeNeedsTheUsersAccessAndNotTheirKey(t *testing.T) {
	s := newScene(t)
	agent, member := s.Team()
	var turns []*rig.Turn
	for range 2 {
		turns = append(turns, agent.Claim(rig.Must(s.Missions.Start(t.Context(), member, agent.ID, rig.Input("hello")))))
		turns[len(turns)-1].Suspend(signal("go"))
	}
	ring := directory.Keyring{Tokens: true}
	_, _, err := s.Directory.CreateCredential(t.Context(), member, ring, "new")
	rig.Check(errors.Join(err, s.Directory.RevokeCredential(t.Context(), member, ring, member.CredentialID)))
	rig.Check(s.signal(agent, turns[0].ID, "go", "", ""))
	agent.Resume(turns[0].ID).Complete("")

	rig.Must(s.Directory.Unassign(t.Context(), s.Owner, agent.ID, member.UserID))
	rig.Check(s.signal(agent, turns[1].ID, "go", "", ""))
	if m := s.until(agent, turns[1].ID, ended); m.Status != api.Failed || m.Turn != 1 || m.Error != "not resumed: whoever sent this no longer has access to the agent" {
		t.Errorf("got %+v", m)
	}
}

func TestRemovingAnAgentEndsAllThatWaits(t *testing.T) {
	s := newScene(t)
	agent, specialist := s.NewAgent(), s.NewAgent()
	wait := children(specialist)
	parent := s.suspend(agent, rig.Input("parent"), wait)
	s.until(agent, parent, launched)
	s.suspend(agent, rig.Input("sleeper"), sleep(time.Hour))
	agent.Send(at(time.Hour, rig.Input("delayed")))
	s.Missions.StopRemoved(t.Context(), s.Owner, rig.Must(s.Directory.RemoveAgent(t.Context(), s.Owner, agent.ID)))
	equal(t, "cancels", s.count(agent, func(e *eventsv1.Event) bool { return e.GetEnded().GetStatus() == eventsv1.Status_STATUS_CANCELED }), 3)
	s.until(specialist, wait.GetChildren()[0].GetId(), canceled)
	equal(t, "unfinished", slices.Contains(s.Index.Unfinished(), agent.Agent), false)
}
