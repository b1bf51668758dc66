//go:build containers

package containers

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"sync/atomic"
	"testing"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

// operator holds the fields of credentials.json.
type operator struct{ APIKey, AccountToken string }

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return value
}

// follow reads a mission's stream to its end.
func follow(ctx context.Context, c *client.Client, mission api.Mission) (frames []api.Frame, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for frame, err := range c.Events(ctx, mission.AgentSlug, mission.ID, 0) {
		if err != nil {
			return nil, err
		}
		frames = append(frames, frame)
	}
	return frames, nil
}

func finish(t *testing.T, c *client.Client, mission api.Mission) api.Mission {
	t.Helper()
	must(follow(t.Context(), c, mission))(t)
	return must(c.Get(t.Context(), mission.AgentSlug, mission.ID))(t)
}

func start(t *testing.T, c *client.Client, agent, input string) api.Mission {
	t.Helper()
	return must(c.Start(t.Context(), agent, api.StartRequest{Input: input}, ""))(t)
}

// traffic runs missions one after another on an agent that echoes, and keeps what it was told.
type traffic struct {
	client *client.Client
	agent  string

	count    atomic.Int64
	stopping atomic.Bool
	stopped  chan struct{}
	missions []api.Mission
	streams  [][]api.Frame
}

func startTraffic(t *testing.T, c *client.Client, agent string) *traffic {
	tr := &traffic{client: c, agent: agent, stopped: make(chan struct{})}
	go func() {
		defer close(tr.stopped)
		for !tr.stopping.Load() {
			if err := tr.next(t.Context()); err != nil {
				t.Errorf("mission %d: %v", len(tr.missions), err)
				return
			}
			tr.count.Add(1)
		}
	}()
	t.Cleanup(func() { <-tr.stopped })
	return tr
}

func (tr *traffic) next(ctx context.Context) error {
	mission, err := tr.client.Start(ctx, tr.agent, api.StartRequest{Input: fmt.Sprint("mission ", len(tr.missions))}, "")
	if err != nil {
		return err
	}
	frames, err := follow(ctx, tr.client, mission)
	tr.missions, tr.streams = append(tr.missions, mission), append(tr.streams, frames)
	return err
}

// awaitProgress returns once several missions have begun and ended since the call.
func (tr *traffic) awaitProgress(t *testing.T) {
	t.Helper()
	goal := tr.count.Load() + 5
	eventually(t, "missions run", func() bool { return tr.count.Load() >= goal })
}

// check stops the traffic. Each gateway must show every acknowledged mission, and no other.
func (tr *traffic) check(t *testing.T, gateways ...*client.Client) {
	t.Helper()
	tr.stopping.Store(true)
	<-tr.stopped
	for _, gateway := range gateways {
		listed := 0
		for page := (api.MissionList{}); listed == 0 || page.NextCursor != ""; listed += len(page.Missions) {
			if page = must(gateway.List(t.Context(), tr.agent, client.ListOptions{Cursor: page.NextCursor}))(t); len(page.Missions) == 0 {
				break
			}
		}
		if listed != len(tr.missions) {
			t.Errorf("%d missions were acknowledged, and %d are listed", len(tr.missions), listed)
		}
		for i, mission := range tr.missions {
			if got := must(gateway.Get(t.Context(), tr.agent, mission.ID))(t); got.Status != api.Completed || got.Result != fmt.Sprint("mission ", i) {
				t.Errorf("mission %d is %+v", i, got)
			}
			if replay := must(follow(t.Context(), gateway, mission))(t); !reflect.DeepEqual(replay, tr.streams[i]) {
				t.Errorf("mission %d streamed %+v, and replays as %+v", i, tr.streams[i], replay)
			}
		}
	}
	t.Logf("checked %d missions", len(tr.missions))
}
