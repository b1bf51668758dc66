package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// history compares a small store with a large one, side by side and in interleaved rounds.
func (c *scaleCommand) history(ctx context.Context, _ *lab) error {
	var stores []*filled
	for _, missions := range []int{c.scaled(10_000), c.scaled(1_000_000)} {
		own, err := newLab()
		if err != nil {
			return err
		}
		defer own.close()
		s, err := c.fill(ctx, own, missions)
		if err != nil {
			return err
		}
		stores = append(stores, s)
	}
	for _, operation := range []string{"start", "get", "list", "replay"} {
		latencies := make([][]time.Duration, len(stores))
		for i := range c.scaled(1000) * len(stores) {
			took, err := stores[i%len(stores)].time(ctx, operation)
			if err != nil {
				return err
			}
			latencies[i%len(stores)] = append(latencies[i%len(stores)], took)
		}
		small, large := percentile(latencies[0], 50), percentile(latencies[1], 50)
		fmt.Printf("%-6s p50: %.2f ms with the small store, %.2f ms with the large: %.2f times\n", operation, small, large, large/small)
	}
	for _, s := range stores {
		if err := s.searches(ctx, c.scaled(200)); err != nil {
			return err
		}
		if err := s.consolePages(ctx, c.scaled(100)); err != nil {
			return err
		}
		heap, err := s.gateway.memory("RssAnon")
		if err != nil {
			return err
		}
		fmt.Printf("%d missions: the gateway's heap and stacks are %d MB\n", s.missions, heap>>20)
	}
	return nil
}

// filled is a deployment with a history.
type filled struct {
	*separate
	missions int
	// paths has some missions from all of the history, and recent each agent's last.
	paths, recent []string
}

// fill stores missions through the log's own appends and rules, then restarts NATS with fsync on and
// nothing cached, and measures what depends on their number.
func (c *scaleCommand) fill(ctx context.Context, l *lab, missions int) (*filled, error) {
	address := freeAddress()
	startServer := func(flags ...string) (*process, error) {
		return l.start("nats", self(append([]string{"nats", "--store", l.path("nats"), "--nats-listen", address}, flags...)...))
	}
	server, err := startServer("--no-sync")
	if err != nil {
		return nil, err
	}
	s := &filled{missions: missions}
	if s.separate, err = c.separate(ctx, l, natsURL(address), ""); err != nil {
		return nil, err
	}
	if err := s.createAgents(ctx, s.runner, min(maxClients, missions), &eventsv1.Settings{Program: "echo"}); err != nil {
		return nil, err
	}
	// The runner would race the filling for its turns.
	s.runner.stop()
	if _, err := (&jobs.Worker{Queue: "runners", Lease: 4 * time.Second}).Join(ctx, s.log.Partition(0), events.ClassSubject(0, events.ClassCommand)); err != nil {
		return nil, err
	}
	if err := s.write(ctx); err != nil {
		return nil, err
	}
	js, _ := jetstream.New(s.log.Conn)
	stream, err := js.Stream(ctx, "HOUSTON_LOG_0")
	if err != nil {
		return nil, err
	}
	state := stream.CachedInfo().State
	// Move the runners' queue past the history, as if they had run it.
	if _, err := stream.ResetConsumerToSequence(ctx, "runners", state.LastSeq+1); err != nil {
		return nil, err
	}

	built, err := s.startGateway(ctx, "gateway")
	if err != nil {
		return nil, err
	}
	// It reports every 2 s while it builds. The rest allows for its start and its last batch.
	if err := s.gateway.logged("building the index")(); err != nil && built > 5*time.Second {
		return nil, fmt.Errorf("a new gateway took %.1f s and showed no progress: %w", built.Seconds(), err)
	}
	first := s.gateway
	joined, err := s.startGateway(ctx, "second-gateway")
	if err != nil {
		return nil, err
	}
	index, err := os.Stat(l.path("gateway/index.db"))
	if err != nil {
		return nil, err
	}
	s.gateway.stop()
	first.stop()
	server.stop()
	if server, err = startServer(); err == nil {
		err = server.await(ctx, func() error { _, err := js.Stream(ctx, "HOUSTON_LOG_0"); return err })
	}
	if err != nil {
		return nil, err
	}
	restarted, err := s.startGateway(ctx, "gateway")
	if err != nil {
		return nil, err
	}
	var cold []time.Duration
	for _, path := range s.paths[:min(len(s.paths), 20)] {
		began := time.Now()
		if _, err := fetch(ctx, http.MethodGet, s.url+path+"/events", s.credentials.APIKey, "", result); err != nil {
			return nil, err
		}
		cold = append(cold, time.Since(began))
	}
	fmt.Printf("%d missions: %d bytes of log each, and %d of index; a first gateway is ready in %.1f s, a second in %.1f s, a restarted one in %.2f s; a cold replay takes %.0f ms at p50, %.0f ms at most\n",
		missions, state.Bytes/uint64(missions), index.Size()/int64(missions), built.Seconds(), joined.Seconds(), restarted.Seconds(), percentile(cold, 50), percentile(cold, 100))
	s.runner, err = l.start("runner", c.houston("runner", "--nats", s.natsURL, "--data", l.path("runner")))
	return s, err
}

func (s *filled) write(ctx context.Context) error {
	writers, ctx := errgroup.WithContext(ctx)
	var mu sync.Mutex
	for i, agent := range s.agents {
		writers.Go(func() error {
			// With a log to itself a writer is never grouped, and NATS syncs a group whatever its settings.
			log, err := store.Open(ctx, s.log.Conn)
			if err != nil {
				return err
			}
			inbox := events.Inbox{LaneHeads: make([]uint64, 2)}
			var path string
			for n := i; n < s.missions; n += len(s.agents) {
				id, err := writeMission(ctx, log.Agent(agent), &inbox, n)
				if path = "/v1/agents/" + agent.ID + "/missions/" + id; err != nil {
					return err
				}
				if rand.N(s.missions) < 1000 {
					mu.Lock()
					s.paths = append(s.paths, path)
					mu.Unlock()
				}
			}
			mu.Lock()
			defer mu.Unlock()
			s.recent = append(s.recent, path)
			return nil
		})
	}
	err := writers.Wait()
	rand.Shuffle(len(s.paths), func(i, j int) { s.paths[i], s.paths[j] = s.paths[j], s.paths[i] })
	return err
}

// writeMission stores the seven messages of the five-step workload, as the nth ticket.
func writeMission(ctx context.Context, log agentlog.Log, inbox *events.Inbox, n int) (id string, err error) {
	id, conversation, plan := ids.Ordered(time.Now()), ids.Ordered(time.Now()), events.NewPlan(*inbox, nil, 1)
	err = plan.Start(events.Start{MissionID: id, Turn: 1, Actor: &eventsv1.Actor{UserId: log.Org, CredentialId: log.Org}, Started: &eventsv1.Started{
		Mission: &eventsv1.Mission{ConversationId: conversation, ScopeKey: conversation, Title: ticketTitle(n), Metadata: ticketMetadata(n), CreatedAt: timestamppb.Now()},
		Input:   input, Mode: "auto", Settings: &eventsv1.Settings{Program: "steps"},
	}})
	if err == nil {
		inbox.Head, err = log.Append(ctx, inbox.Head, plan.Events)
	}
	if err != nil {
		return "", err
	}
	lane, lease := log.FromCommand(events.Record{Position: inbox.Head, Event: plan.Events[0]}), events.Lease{Start: inbox.Head, Attempt: 1}
	commit := func(command events.Command) {
		if err == nil {
			_, err = lane.Commit(ctx, command)
		}
	}
	commit(events.Together{events.Claim{Start: lease.Start, Seq: 1, RunnerID: log.ID}, events.Progress{Lease: lease, Step: stepEvent(0)}})
	for step := 1; step < steps; step++ {
		commit(events.Progress{Lease: lease, Step: stepEvent(step)})
	}
	commit(events.End{Lease: lease, Status: eventsv1.Status_STATUS_COMPLETED, Result: result})
	inbox.Number, inbox.LaneHeads[lane.Lane] = plan.Number, lane.Head
	return id, err
}

func stepEvent(step int) *eventsv1.Event {
	return &eventsv1.Event{Body: &eventsv1.Event_ToolEnded{ToolEnded: &eventsv1.ToolEnded{Id: strconv.Itoa(step), Name: "step", Content: stepOutput}}}
}

// time makes one request about a random agent, or a recent mission.
func (s *filled) time(ctx context.Context, operation string) (took time.Duration, err error) {
	agent, began := rand.N(len(s.agents)), time.Now()
	read := func(url, want string) { _, err = fetch(ctx, http.MethodGet, url, s.credentials.APIKey, "", want) }
	switch operation {
	case "start":
		var url string
		if url, err = s.start(ctx, agent); err == nil {
			took = time.Since(began)
			read(url+"/events", `"status":"completed"`)
		}
		return took, err
	case "get":
		read(s.url+s.recent[agent], result)
	case "list":
		read(s.missionsURL(agent)+"?limit=20", `"missions"`)
	default:
		read(s.url+s.recent[agent]+"/events", result)
	}
	return time.Since(began), err
}
