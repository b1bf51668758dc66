package simulation

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/keyring"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

const (
	// worldMissions is how many missions a world has before its clients stop. A failure is then quick to repeat.
	worldMissions = 1000
	// patience is how long nothing may move, on the virtual clock. All that is under way may take twenty times that.
	patience = 20 * time.Second
)

// world is one deployment, from its first request until all is done.
type world struct {
	scheduler
	weather
	root    context.Context
	folder  string
	began   time.Time
	streams map[string]*memory
	// echoes are copies of writes that are still in the network, by their mission.
	echoes map[string][][]stream.Write
	// feeds has each gateway's, by its process.
	feeds sync.Map
	key   *seal.Key
	owner directory.Caller

	// outside is the clients, the workers and NATS, which never crash.
	outside   *process
	gateways  []*gateway
	runners   []*runner
	agents    []*agent
	schedules []schedule
	// clients counts those that still send, and jobs all else that is still to be done.
	clients, jobs           int
	keyed                   []request
	lastRequest, lastStored time.Time
	// calmSince is when the clients and the faults stopped.
	calmSince time.Time

	judge   *judge
	history hash.Hash
	counts  map[string]int
	trace   func(format string, args ...any)
	failure string
}

// weather differs from world to world, since each mix finds other bugs.
type weather struct {
	// risk is the chance of each fault at each request, and lag about how far an index is behind.
	risk float64
	lag  time.Duration
	// senders is how many clients there are, crowd how many entries may wait before they hold back, and widest the highest concurrency.
	senders, crowd, widest int
	// calm are the faults that this world does not have.
	calm map[string]bool
}

// A quiet world has the most orders of events for its missions, and a crowded one the largest batches.
var climates = []weather{
	{lag: 4 * time.Millisecond, senders: 6, crowd: 5, widest: 4},
	{lag: 15 * time.Millisecond, senders: 32, crowd: 40, widest: 16},
	{lag: 60 * time.Millisecond, senders: 128, crowd: 150, widest: 128},
	{lag: 150 * time.Millisecond, senders: 256, crowd: 300, widest: 512},
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) chance(of float64) bool { return w.random.Float64() < of }

// fault reports whether one strikes a request, and rarely one that strikes a worker.
func (w *world) fault(name string) bool  { return w.chance(w.risk) && w.strikes(name) }
func (w *world) rarely(name string) bool { return w.chance(0.03) && w.strikes(name) }

func (w *world) strikes(fault string) bool {
	if _, drawn := w.calm[fault]; !drawn {
		w.calm[fault] = w.chance(0.2)
	}
	if w.calm[fault] || !w.calmSince.IsZero() {
		return false
	}
	w.counts["fault: "+fault]++
	return true
}

// fail ends the world at the first broken invariant.
func (w *world) fail(invariant, format string, args ...any) {
	if w.failure == "" && !w.outside.dead() {
		w.failure = fmt.Sprintf("broke %q after %s: %s", invariant, w.now.Sub(w.began), fmt.Sprintf(format, args...))
	}
}

// simulate runs a world to its end, in a synctest bubble. Its indexes go in a folder.
func simulate(seed uint64, folder string, trace func(string, ...any)) *world {
	root, end := context.WithCancel(context.Background())
	w := &world{
		scheduler: scheduler{random: rand.New(rand.NewPCG(seed, 0)), now: time.Now()}, root: root, folder: folder, began: time.Now(), lastRequest: time.Now(),
		streams: map[string]*memory{}, echoes: map[string][][]stream.Write{}, history: sha256.New(), counts: map[string]int{}, trace: trace,
	}
	w.weather = climates[seed%uint64(len(climates))]
	w.risk, w.calm = pick(w, 0.0005, 0.002, 0.008), map[string]bool{}
	w.outside, w.judge = w.newProcess("outside"), newJudge(w)
	w.deploy()
	over := false
	w.outside.Go(func() {
		w.run()
		over = true
	})
	for going := true; going; {
		going = w.step() && !over && w.failure == ""
	}
	end()
	w.finish()
	for _, g := range w.gateways {
		g.crash()
	}
	w.counts["missions"], w.counts["virtual seconds"] = len(w.judge.order), int(w.now.Sub(w.began).Seconds())
	return w
}

// deploy does what `houston init` and an operator would.
func (w *world) deploy() {
	for _, name := range (layout.Layout{Partitions: 1}).Names() {
		w.streams[name] = newMemory()
	}
	setup := w.newProcess("setup")
	defer setup.kill()
	ctx, log, credentials := setup.background, setup.connect(), directory.NewCredentials()
	w.key = must(seal.ParseKey(strings.Repeat("5e", 32)))
	check(keyring.Ensure(ctx, log.Control, seal.NewRing(), w.key))
	must(directory.Bootstrap(ctx, log, credentials))
	check(directory.PublishOffer(ctx, log, directory.Offer{Programs: map[string]config.Orgs{"echo": {}}}, func(string, string) bool { return false }))
	dir := must(directory.Open(ctx, log))
	w.owner = must(dir.Authenticate(ctx, credentials.AccountToken, ""))
	for range 3 {
		settings := &eventsv1.Settings{Program: "echo", Concurrency: uint32(w.anyConcurrency())}
		if len(w.agents) == 2 && w.chance(0.3) {
			settings.Workspace = api.WorkspaceShared
		}
		created := must(dir.CreateAgent(ctx, w.owner, "", directory.Definition{Name: "Agent", Settings: settings}, false))
		w.agents = append(w.agents, w.judge.newAgent(created.Log, int(settings.GetConcurrency())))
	}
	for _, queues := range []bool{false, true} {
		w.schedules = append(w.schedules, schedule{id: ids.New(ids.Short), agent: pick(w, w.agents...).Agent, period: pick(w, time.Second/2, time.Second), queues: queues})
	}
	for number := range pick(w, 2, 2, 2, 3) {
		w.gateways, w.runners = append(w.gateways, w.startGateway(number)), append(w.runners, w.startRunner())
	}
}

// run has clients send under faults, and then gives all that they began time to finish.
func (w *world) run() {
	for range w.senders {
		w.clients++
		w.outside.Go(w.client)
	}
	w.errand(w.administer)
	w.errand(w.disturb)
	if w.chance(0.4) {
		w.errand(w.expire)
	}
	for w.clients > 0 && w.outside.Pause(w.outside.life, 100*time.Millisecond) {
		if w.now.Sub(w.lastRequest) > 20*patience {
			w.fail("liveness", "a client gets no answer")
		}
	}
	w.calmSince = w.now
	for (w.jobs > 0 || w.judge.unfinished() != "") && w.outside.Pause(w.outside.life, 100*time.Millisecond) {
		if min(w.now.Sub(w.calmSince), w.now.Sub(w.lastStored)) > patience || w.now.Sub(w.calmSince) > 20*patience {
			w.fail("liveness", "%d jobs are left, and %s", w.jobs, w.judge.unfinished())
		}
	}
	if !w.outside.dead() {
		if w.chance(0.3) {
			w.gateways = append(w.gateways, w.startGateway(len(w.gateways)))
		}
		w.judge.audit()
	}
}

func (w *world) ticksAt(at time.Time) bool { return w.calmSince.IsZero() || !at.After(w.calmSince) }

// disturb crashes and freezes processes, for as long as clients send.
func (w *world) disturb() {
	for w.outside.sleep(time.Second) && w.clients > 0 {
		number, down := w.random.IntN(len(w.gateways)), w.outside.Jitter(time.Second)
		switch g, r, lot := w.gateways[number], w.runners[number], w.random.IntN(10); {
		case lot < 2 && w.strikes("gateway crash"):
			w.restartGateway(number, down, w.chance(0.3) && w.strikes("lost index"))
		case lot < 4 && w.strikes("frozen gateway"):
			g.thaws = w.now.Add(down)
		case lot < 7 && w.strikes("runner crash"):
			r.kill()
			w.runners[number] = w.startRunner()
		case w.strikes("frozen runner"):
			r.thaws = w.now.Add(2 * down)
			for _, j := range r.held {
				w.deliver(j, lease)
			}
		}
	}
}

// stored has the judge see a batch, and sets off all that follows from it.
func (w *world) stored(batch []stream.Message) {
	for _, message := range batch {
		agent, lane, _, isEvent := events.ParseLaneSubject(message.Subject)
		if !isEvent {
			continue
		}
		w.lastStored = w.now
		fmt.Fprintln(w.history, w.now.UnixNano(), message.Subject, message.OperationID())
		w.history.Write(message.Data)
		if w.trace != nil {
			w.trace("%s %d %s %s", w.now.Sub(w.began), message.Position, message.Subject, message.Data)
		}
		record := agentlog.Outline(message)
		if w.judge.see(agent, lane, record, batch[0].Position); w.failure != "" || w.outside.dead() {
			return
		}
		switch event, m := record.Event, w.judge.missions[record.Event.GetMissionId()]; {
		case event.GetStarted() != nil:
			w.deliver(&job{agent: agent, command: record, onWorker: w.chance(0.1)}, 3*time.Millisecond)
		case event.GetErased().GetFloor() != 0:
			w.carryOut(event.GetErased(), func(g *gateway) error { return g.freeBelow(agent, event.GetErased().GetFloor()) })
		case event.GetErased() != nil:
			w.carryOut(event.GetErased(), func(g *gateway) error { return g.eraser.EraseEvents(g.life, message) })
		case event.GetEnded().GetWait().GetSignal() != "":
			w.signal(m)
		case len(event.GetEnded().GetWait().GetChildren()) > 0 && w.chance(0.1):
			w.errand(func() {
				w.outside.sleep(8 * w.lag)
				w.cancel(m)
			})
		case len(event.GetEnded().GetPending()) > 0:
			w.approve(m, event.GetEnded().GetPending()[0].GetId())
		}
	}
}
