package inbox_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/follow"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func queueing(r *rig.Rig, concurrency uint32) rig.Agent {
	return r.NewAgentWith(&eventsv1.Settings{Concurrency: concurrency, WhenBusy: "queue"})
}

// stands tells how each mission stands, as "status" or "status+queued messages".
func stands(t *testing.T, agent rig.Agent, want string, all ...missions.Started) {
	t.Helper()
	var got []string
	for _, started := range all {
		mission := agent.Get(started.Mission.ID)
		got = append(got, strings.TrimSuffix(fmt.Sprint(mission.Status, "+", mission.QueuedMessages), "+0"))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func listed(t *testing.T, r *rig.Rig, caller directory.Caller, agent rig.Agent, query missions.Query) (titles string) {
	for mission, err := range rig.Must(r.Missions.List(t.Context(), caller, agent.ID, query)).Missions {
		rig.Check(err)
		titles += mission.Title
	}
	return titles
}

// frames follows a mission to its end in the background, and gives each frame's type and a user's words.
func frames(t *testing.T, r *rig.Rig, agent rig.Agent, missionID string) func() string {
	follower, done := rig.Must(r.Streams.Follow(t.Context(), r.Owner, agent.ID, missionID, 0)), make(chan string, 1)
	go func() {
		var seen []string
		err := follower.Send(t.Context(), func(batch []follow.Frame) error {
			for _, frame := range batch {
				var user api.UserData
				_ = json.Unmarshal(frame.Data, &user)
				seen = append(seen, cmp.Or(user.Content, string(frame.Type)))
			}
			return nil
		})
		done <- strings.TrimSuffix(fmt.Sprint(strings.Join(seen, " "), " ", err), " <nil>")
	}()
	return func() string { return <-done }
}

func second[T any](_ T, err error) error { return err }
