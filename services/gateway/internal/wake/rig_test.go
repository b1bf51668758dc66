package wake_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/follow"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

const call = "call"

func sleep(length time.Duration) *eventsv1.Wait {
	return &eventsv1.Wait{Kind: api.WaitSleep, CallId: call, Until: timestamppb.New(time.Now().Add(length))}
}

func signal(name string) *eventsv1.Wait {
	return &eventsv1.Wait{Kind: api.WaitSignal, CallId: call, Signal: name}
}

// children has one for each agent, whose call's id is its number.
func children(agents ...rig.Agent) *eventsv1.Wait {
	wait := &eventsv1.Wait{Kind: api.WaitChildren}
	for i, agent := range agents {
		wait.Children = append(wait.Children, &eventsv1.Child{CallId: fmt.Sprint(i), Agent: agent.ID, Id: ids.Ordered(time.Now()), Input: fmt.Sprint("part ", i)})
	}
	return wait
}

// scene is a gateway, and the test's shorthands.
type scene struct {
	*rig.Rig
	t *testing.T
}

func newScene(t *testing.T) scene {
	t.Parallel()
	return scene{rig.New(t), t}
}

func (s scene) suspend(agent rig.Agent, request missions.Request, wait *eventsv1.Wait) string {
	turn := agent.Begin(request)
	turn.Suspend(wait)
	return turn.ID
}

// until returns a mission once its row is as wanted.
func (s scene) until(agent rig.Agent, id string, holds func(index.Mission) bool) api.Mission {
	agent.Until(id, holds)
	return agent.Get(id)
}

func launched(row index.Mission) bool { return row.Wait.Launched || len(row.Turns) > 1 }

func ended(row index.Mission) bool { return !row.Status.Active() }

func canceled(row index.Mission) bool { return row.Status == api.Canceled }

func (s scene) signal(agent rig.Agent, id, name, payload, key string) error {
	_, err := s.Missions.Signal(s.t.Context(), s.Owner, agent.ID, id, missions.Signal{Name: name, Payload: json.RawMessage(payload), IdempotencyKey: key})
	return err
}

// answer is what a woken leg reads for a call: a payload, a result or an error.
func (s scene) answer(agent rig.Agent, leg *rig.Turn, callID string) string {
	position := leg.Command.GetWoken().GetAnswers()[callID]
	if position == 0 {
		return "none"
	}
	event := rig.Must(s.Reader().At(s.t.Context(), agent.Agent, position)).Event
	return event.GetSignaled().GetPayload() + event.GetEnded().GetResult() + event.GetEnded().GetError() + event.GetReported().GetContent()
}

// count counts the stored events of an agent that match.
func (s scene) count(agent rig.Agent, matches func(*eventsv1.Event) bool) (count int) {
	for _, record := range logtest.Stored(s.t, s.Log, agent.Agent) {
		if matches(record.Event) {
			count++
		}
	}
	return count
}

// idle fails the test if a gateway has anything to do by a time.
func (s scene) idle(by time.Time) {
	s.t.Helper()
	rig.Check(s.Index.Sync(s.t.Context(), events.Agent{Org: "*", ID: "*"}))
	if due, _ := s.Index.Due(by, 10); len(due) > 0 {
		s.t.Errorf("%v are due", due)
	}
}

// frames follows a mission to its end in the background, and gives each frame's type or a user's words, with its turn.
func (s scene) frames(agent rig.Agent, missionID string) func() string {
	follower, done := rig.Must(s.Streams.Follow(s.t.Context(), s.Owner, agent.ID, missionID, 0)), make(chan string, 1)
	go func() {
		var seen []string
		err := follower.Send(s.t.Context(), func(batch []follow.Frame) error {
			for _, frame := range batch {
				var user api.UserData
				_ = json.Unmarshal(frame.Data, &user)
				seen = append(seen, cmp.Or(user.Content, string(frame.Type))+strings.TrimPrefix(frame.TurnID, missionID))
			}
			return nil
		})
		done <- strings.TrimSuffix(fmt.Sprint(strings.Join(seen, " "), " ", err), " <nil>")
	}()
	return func() string { return <-done }
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func second[T any](_ T, err error) error { return err }
