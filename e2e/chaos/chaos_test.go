//go:build chaos

package chaos

import (
	"cmp"
	"context"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
)

var (
	seedFlag     = flag.Uint64("seed", 0, "decides the faults and the clients' choices; 0 draws one")
	missionsFlag = flag.Int("missions", usualMissions, "the least number of missions")
	faultsFlag   = flag.Int("faults", 20, "the least number of faults")
	onlyFlag     = flag.String("only", "", "the one kind of fault to deal, such as pause")
	upgradeFlag  = flag.Bool("upgrade", true, "begin on the released format, and upgrade under load")
)

const usualMissions = 500

// hasOffice is false of the usual run, since erasing on three replicas takes much processor time.
func hasOffice() bool { return *missionsFlag > usualMissions }

var seed = sync.OnceValue(func() uint64 { return cmp.Or(*seedFlag, 1+rand.Uint64N(1<<32)) })

func TestMain(m *testing.M) {
	if tokens := os.Getenv(tokensVariable); tokens != "" {
		serveAsWorker(strings.Fields(tokens))
		return
	}
	harness.Main(m)
}

// Whether a short run meets some rare case is chance, so up to two more may make up for one that it lacks. All are checked alike.
func TestChaos(t *testing.T) {
	binary, natsBinary := buildSkewable(t)
	done := tally{}
	for extra := range uint64(3) {
		t.Run(strconv.FormatUint(extra+1, 10), func(t *testing.T) {
			for name, count := range runChaos(t, seed()+extra, binary, natsBinary) {
				done[name] = cmp.Or(done[name], count)
			}
		})
		lacking := done.shortfalls(*missionsFlag, *faultsFlag)
		if len(lacking) == 0 {
			return
		}
		t.Logf("too little has happened:\n%s", strings.Join(lacking, "\n"))
		if t.Failed() || *missionsFlag > usualMissions {
			break
		}
	}
	t.Error("the runs did too little")
}

func runChaos(t *testing.T, seed uint64, binary, natsBinary string) tally {
	s, first, others := threeOfEach(t, binary), cast(), []agentHistory(nil)
	if s.natsBinary, s.released = natsBinary, *upgradeFlag; s.released {
		s.binary = harness.Release(t, harness.Format1)
		first = slices.DeleteFunc(cast(), func(a agentHistory) bool { return !a.veteran })
		others = slices.DeleteFunc(cast(), func(a agentHistory) bool { return a.veteran })
	}
	r := newRun(t, seed, s, first)
	r.record(time.Minute, func() {
		if s.released {
			r.upgrade(binary)
		}
		r.intermission.close()
		r.addAgents(others)
		r.addWaiters()
		r.addPool()
		if hasOffice() {
			defer r.openOffice()()
		}
		r.intermission.open()
		r.admit()
		// A cluster that has stopped working must end the run, and fail it for doing too little.
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute+time.Duration(*faultsFlag)*5*time.Second+time.Duration(*missionsFlag)*time.Second/10)
		defer cancel()
		r.inject(ctx, func() bool { return r.hadEnough(ctx) })
	})
	verdicts, done := r.judge()
	t.Logf("seed %d, %v:%v", r.seed, r.now().Round(time.Second), done)
	if h := &r.history; h.office != nil {
		verdicts["office: attachments"], verdicts["office: erasures"], verdicts["office: budgets"] = checkAttachments(h), checkErasures(h), checkBudgets(h)
	}
	r.report(verdicts)
	return done
}

// hadEnough waits while the faults are ahead of the missions, which spreads them over a long run.
func (r *run) hadEnough(ctx context.Context) bool {
	for {
		faults, missions := 0, int(r.missions.Load())
		// Those of workers come more often, and must not cut the other series short.
		r.note(func(h *history) {
			if faults = len(slices.DeleteFunc(slices.Clone(h.faults), func(f fault) bool { return f.role == "worker" })); faultKind(*onlyFlag) == clockJump {
				faults = len(h.jumps)
			}
		})
		if missions >= *missionsFlag || faults**missionsFlag <= missions**faultsFlag || !pace.Pause(ctx, time.Second) {
			return faults >= *faultsFlag && missions >= *missionsFlag
		}
	}
}

// judge gives the findings of each check, and what happened.
func (r *run) judge() (map[string]findings, tally) {
	order, reads := checkLinearizable(&r.history)
	return map[string]findings{
		"1. linearizable": order, "1. answers": checkAnswers(&r.history), "2. ended once": checkEndings(&r.history), "3. streams": checkStreams(&r.history),
		"4. webhooks": checkWebhooks(&r.history), "5. unsafe effects": checkEffects(&r.history), "6. room": checkRoom(&r.history),
		"7. order": checkOrder(&r.history), "8. witnesses": checkWitnesses(&r.history), "9. privacy": checkPrivacy(&r.history),
		"every tick once": checkTicks(&r.history), "every child once": checkChildren(&r.history), "every wake once": checkWakes(&r.history),
		"workers: every step once": checkSteps(&r.history), "workers: every result its own": checkResults(&r.history),
		"workers: every doubt explained": checkUnknowns(&r.history), "workers: every output once": checkOutputs(&r.history),
		"workers: every write once": checkSessions(&r.history), "workers: every wake and child once": checkPoolWaits(&r.history),
		"the feed": checkFeeds(&r.history),
	}, tallyOf(&r.history, reads)
}

func (r *run) report(verdicts map[string]findings) {
	for _, check := range slices.Sorted(maps.Keys(verdicts)) {
		if found := verdicts[check]; len(found) == 0 {
			r.t.Logf("held: %s", check)
		} else {
			r.t.Errorf("VIOLATION of %q, %d times:\n%s", check, len(found), strings.Join(found[:min(len(found), 10)], "\n"))
		}
	}
}

// With no guard, competing clients are enough to break the lock, so this needs no faults.
// Echoes end soonest, and so are raced for most often.
func TestUnguardedAppendsAreCaught(t *testing.T) {
	r := newRun(t, seed(), threeOfEach(t, buildUnguarded(t)), slices.Repeat([]agentHistory{{kind: echoAgent, concurrency: 1}}, 10))
	r.rivals = 4
	r.record(3*time.Second, func() { pace.Pause(t.Context(), 4*time.Second) })
	found, _ := checkLinearizable(&r.history)
	if !strings.Contains(strings.Join(found, "\n"), "not linearizable (Illegal)") {
		t.Fatalf("porcupine accepted %d missions that were stored with no guard; the rest found %q", r.missions.Load(), found)
	}
	if len(checkRoom(&r.history)) == 0 {
		t.Error("porcupine found turns that ran at once, and the check of the log did not")
	}
	t.Logf("caught, as it must be, with %d violations such as: %s", len(found), found[0])
}

// run is a cluster, its clients, and what they have seen.
type run struct {
	t        *testing.T
	seed     uint64
	world    *world
	cluster  *cluster
	roles    map[string][]*member
	gateways []*member
	orgs     []string
	began    time.Time
	// admit starts the clients of the agents that have none yet.
	admit func()
	// intermission holds back the clients of agents with no queue.
	intermission valve
	// rivals is how many clients compete for an agent that has no queue.
	rivals int

	inputs, missions atomic.Int64
	mu               sync.Mutex
	history          history
}

const clientsPerQueue = 3

// cast is the agents of one partition.
func cast() []agentHistory {
	twice := []agentHistory{
		{kind: echoAgent, concurrency: 1}, {kind: modelAgent, concurrency: 1},
		{kind: modelAgent, concurrency: 3, queues: true},
	}
	return append(slices.Repeat(twice, 2), []agentHistory{
		{kind: echoAgent, concurrency: 1, shared: true, veteran: true}, {kind: modelAgent, concurrency: 1, shared: true, veteran: true},
		{kind: unsafeAgent, concurrency: 1, shared: true, veteran: true}, {kind: echoAgent, concurrency: 1, shared: true}, {kind: restartAgent, concurrency: 1},
		{kind: echoAgent, concurrency: 2, queues: true}, {kind: notingAgent, concurrency: 3, queues: true}, {kind: notingAgent, concurrency: 2, queues: true, shared: true},
	}...)
}

// flags name nothing that the agent leaves at its default.
func (a *agentHistory) flags(released bool) []string {
	flags := []string{"--program", string(a.kind)}
	if a.kind == modelAgent && a.queues {
		flags = []string{"--model", "mock/" + notingModel, "--mcp", "bank"}
	} else if a.kind == modelAgent {
		flags = []string{"--model", "mock/any", "--mcp", "bank"}
	}
	if a.queues {
		flags = append(flags, "--concurrency", strconv.Itoa(a.concurrency), "--when-busy", "queue")
	}
	if a.shared && !released {
		flags = append(flags, "--workspace", "shared")
	}
	return flags
}

func newRun(t *testing.T, seed uint64, s shape, agents []agentHistory) *run {
	r := &run{t: t, seed: seed, world: newWorld(t), rivals: 2}
	t.Logf("seed %d", r.seed)
	config := r.world.config
	if s.released {
		config = r.world.releasedConfig
	}
	r.cluster = s.deploy(t, config)
	r.roles = r.cluster.startServices()
	r.gateways = r.roles["gateway"]
	for partition := range s.partitions {
		r.orgs = append(r.orgs, r.cluster.createOrg(r.gateways[0], partition))
	}
	r.addAgents(agents)
	return r
}

// addAgents gives each organization the same.
func (r *run) addAgents(agents []agentHistory) {
	for partition, org := range r.orgs {
		for _, a := range agents {
			name := string(a.kind) + strconv.Itoa(len(r.history.agents))
			a.id, a.org, a.partition = r.operatorOf(partition).CreateAgent(name, a.flags(r.cluster.released)...), org, partition
			r.history.agents = append(r.history.agents, &a)
		}
	}
}

func (r *run) operatorOf(partition int) *harness.Client {
	return r.cluster.client(r.gateways[0], r.orgs[partition])
}

// awaitMissions returns once so many more have been accepted.
func (r *run) awaitMissions(more int) {
	goal := r.missions.Load() + int64(more)
	harness.Eventually(r.t, "missions are accepted", func() bool { return r.missions.Load() >= goal })
}

func (r *run) now() time.Duration { return time.Since(r.began) }

func (r *run) note(change func(*history)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.history)
}

// habit is what a client does. It begins nothing once starting has ended.
type habit func(c *client, ctx, starting context.Context)

func (r *run) habitsOf(a *agentHistory) []habit {
	switch {
	case a.kind == leadAgent:
		return leadHabits(a.partition)
	case a.kind == clerkAgent:
		return []habit{(*client).raceDeadlines}
	case a.kind == scribeAgent:
		return slices.Concat(storytellers(scribeStories, a.partition, clientsPerScribe), storytellers(steadyWork, a.partition, steadyClients))
	case a.kind == aideAgent:
		return nil
	case a.queues:
		return append(slices.Repeat([]habit{(*client).queue}, clientsPerQueue), (*client).operate)
	}
	return slices.Repeat([]habit{(*client).work}, r.rivals)
}

// record runs the clients for as long as meanwhile takes, gives what they began time to settle,
// and completes the history.
func (r *run) record(settle time.Duration, meanwhile func()) {
	r.began = time.Now()
	r.t.Logf("%s the clients begin", r.began.Format(time.TimeOnly))
	settling, giveUp := context.WithCancel(r.t.Context())
	defer giveUp()
	starting, stop := context.WithCancel(settling)
	var working sync.WaitGroup
	admitted, finishFeeds := map[*agentHistory]bool{}, (func())(nil)
	r.admit = func() {
		for _, a := range r.history.everyAgent() {
			if admitted[a] {
				continue
			}
			admitted[a] = true
			for j, play := range r.habitsOf(a) {
				c := &client{run: r, agent: a, random: rand.New(rand.NewPCG(r.seed, uint64(1000+10*len(admitted)+j)))}
				working.Go(func() { play(c, settling, starting) })
			}
		}
		// Format 1 has no feed.
		if finishFeeds == nil && !r.cluster.released {
			finishFeeds = r.tailFeeds()
		}
	}
	r.admit()
	meanwhile()
	stop()
	go r.onceStalled(settling, settle, giveUp)
	working.Wait()

	// A request whose client gave up must not apply in the middle of the audit.
	for _, gateway := range r.roles["gateway"] {
		gateway.strike(terminate)()
	}
	conn, err := stream.Connect(r.cluster.natsURL(), "audit")
	if err != nil {
		r.t.Fatal(err)
	}
	defer conn.Close()
	log, err := store.Open(r.t.Context(), conn)
	if err != nil {
		r.t.Fatal(err)
	}
	for i, a := range r.history.everyAgent() {
		c := &client{run: r, agent: a, random: rand.New(rand.NewPCG(r.seed, uint64(100+i)))}
		working.Go(func() { c.audit(settling, log) })
	}
	working.Wait()
	finishFeeds()
	if r.history.office != nil {
		r.history.office.audit(log)
	}

	for _, role := range []string{"worker", "gateway", "runner", "webhooker", "nats"} {
		for _, m := range r.roles[role] {
			m.end(syscall.SIGKILL)
		}
	}
	r.history.calls, r.history.tasks = r.world.planner.made(), r.world.remote.got()
	r.history.deeds, r.history.intents, r.history.began = r.world.desk.done(), r.world.desk.intended(), r.began
	r.world.mu.Lock()
	defer r.world.mu.Unlock()
	r.history.posts, r.history.effects, r.history.sightings = maps.Clone(r.world.posts), r.world.effects(r.t), r.world.sightings(r.t)
}

// onceStalled calls giveUp when the feeds have been quiet for a while. A backlog may take longer than that, but not longer than the run did.
func (r *run) onceStalled(ctx context.Context, quiet time.Duration, giveUp func()) {
	defer giveUp()
	notices := func() (count int) {
		r.note(func(h *history) {
			for _, f := range h.feeds {
				count += len(f.notices)
			}
		})
		return count
	}
	for latest := 2 * r.now(); ; {
		if before := notices(); !pace.Pause(ctx, quiet) || notices() == before || r.now() > latest {
			return
		}
	}
}
