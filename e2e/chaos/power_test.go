//go:build chaos

package chaos

import (
	"bytes"
	"cmp"
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/e2e/power"
	"github.com/houston/houston/internal/ops/pace"
)

var cutsFlag = flag.Int("cuts", 0, "the power cuts of each deployment; 0 is a quick run")

// manyCuts is the least for which a run has every kind of agent.
const manyCuts = 10

// aim is where in the disks' work a cut falls.
type aim struct {
	name string
	hits func(power.Access) bool
}

// logBlock matches the files whose sync lets an event be acknowledged: a single server's log, or Raft's.
var logBlock = regexp.MustCompile(`/(HOUSTON_LOG_\d+|S-R3F-\w+)/msgs/\d+\.blk$`)

// inGroup reports whether a sync is to cover several events. Each has headers.
func inGroup(a power.Access) bool {
	return logBlock.MatchString(a.Path) && bytes.Count(bytes.Join(a.Unsynced, nil), []byte("NATS/1.0\r\n")) > 1
}

var aims = []aim{
	{"in the sync of a group", func(a power.Access) bool { return a.Sync && inGroup(a) }},
	{"in the write of a group", func(a power.Access) bool { return !a.Sync && inGroup(a) }},
	{"in the sync of any log", func(a power.Access) bool { return a.Sync && logBlock.MatchString(a.Path) }},
	{"in another file of NATS", func(a power.Access) bool {
		return strings.Contains(a.Path, "/jetstream/") && !logBlock.MatchString(a.Path)
	}},
	{"anywhere", func(power.Access) bool { return true }},
}

// grid is a run whose data is on disks that can lose their power.
type grid struct {
	*run
	// stores feeds NATS, or `houston serve`, and services all the other disks.
	stores, services *power.Supply
	random           *rand.Rand
	done             tally
}

func newGrid(t *testing.T, s shape, cuts int) *grid {
	g := &grid{stores: power.NewSupply(t, seed()), services: power.NewSupply(t, seed()), random: rand.New(rand.NewPCG(seed(), 0)), done: tally{}}
	s.partitions, s.copies, s.folder = 1, 1, func(role string) string {
		if role == "nats" || role == "serve" {
			return g.stores.Disk()
		}
		return g.services.Disk()
	}
	// Echoes with queues write most often, and so fill the groups.
	agents := slices.Repeat([]agentHistory{{kind: echoAgent, concurrency: 3, queues: true}}, 4)
	if cuts < manyCuts {
		g.run = newRun(t, seed(), s, append(agents, []agentHistory{{kind: echoAgent, concurrency: 1}, {kind: modelAgent, concurrency: 3, queues: true}, {kind: unsafeAgent, concurrency: 1}}...))
		return g
	}
	g.run = newRun(t, seed(), s, append(agents, cast()...))
	g.addWaiters()
	g.addPool()
	return g
}

// cut takes the power from the stores, and perhaps from the services too, and boots them again.
func (g *grid) cut(at aim, servicesToo bool) {
	supplies, roles := []*power.Supply{g.stores}, []string{"nats"}
	if servicesToo || g.cluster.servers == 0 {
		supplies, roles = append(supplies, g.services), append(roles, "gateway", "runner", "webhooker")
	}
	var path string
	harness.Receive(g.t, g.stores.CutAt(func(a power.Access) bool { path = a.Path; return at.hits(a) }))
	from := g.now()
	// Whatever does not wait for the disk gets time to reach a client.
	pace.Pause(g.t.Context(), 30*time.Millisecond)
	var victims []*member
	for _, role := range roles {
		victims = append(victims, g.roles[role]...)
	}
	for _, supply := range supplies {
		supply.Cut()
	}
	for _, m := range victims {
		m.process.Signal(syscall.SIGKILL)
	}
	for _, supply := range supplies {
		supply.Release()
	}
	for _, m := range victims {
		m.end(syscall.SIGKILL)
	}
	g.t.Logf("%s power cut of %s %s: %s", time.Now().Format(time.TimeOnly), roles, at.name, path)
	g.done["cuts "+at.name]++
	for _, supply := range supplies {
		harm := supply.Restore()
		for what, count := range map[string]int{
			"files that lost all unsynced writes": harm.Dropped, "files with a torn write": harm.Torn, "files with pages missing": harm.Holed,
			"changes of names undone": harm.Names, "indexes left by an earlier boot": harm.BootIDs,
		} {
			g.done[what] += count
		}
	}
	for _, m := range victims {
		m.start()
	}
	for _, role := range roles {
		g.note(func(h *history) {
			h.faults = append(h.faults, fault{role: role, kind: powerCut, from: from, struck: from, to: g.now()})
		})
	}
}

// outlast runs the clients through some cuts, and judges what they saw.
func (g *grid) outlast(cuts int, settle time.Duration) map[string]findings {
	g.record(settle, func() {
		for i := range cuts {
			g.awaitMissions(10 + g.random.IntN(30))
			g.cut(aims[i%len(aims)], i%2 == 0)
		}
		g.awaitMissions(10)
	})
	verdicts, done := g.judge()
	for _, name := range []string{"missions", "unsafe effects", "webhooks delivered", "writes in doubt", "queues: writes in doubt", "reads", "streams resumed"} {
		g.done[name] = done[name]
	}
	g.t.Logf("seed %d, %v:%v", g.seed, g.now().Round(time.Second), g.done)
	return verdicts
}

func TestPowerCuts(t *testing.T) {
	for name, servers := range map[string]int{"serve": 0, "one server": 1, "three servers": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if servers > 1 {
				skipIfQuick(t)
			}
			cuts := cmp.Or(*cutsFlag, 2)
			g := newGrid(t, shape{binary: harness.Binary, servers: servers}, cuts)
			verdicts := g.outlast(cuts, time.Minute)
			var lacking findings
			for _, name := range []string{"unsafe effects", "queues: writes in doubt", "indexes left by an earlier boot"} {
				if g.done[name] == 0 {
					lacking.add("%s: there were none", name)
				}
			}
			verdicts["the run did enough"] = lacking
			g.report(verdicts)
		})
	}
}

func TestPowerCutsCatchANATSThatDoesNotSync(t *testing.T) {
	t.Parallel()
	requireLoss(t, shape{binary: harness.Binary, servers: 1, unsynced: true})
}

func TestPowerCutsCatchAServeThatDoesNotSync(t *testing.T) {
	skipIfQuick(t)
	t.Parallel()
	requireLoss(t, shape{binary: buildUnsynced(t)})
}

func skipIfQuick(t *testing.T) {
	if *cutsFlag == 0 {
		t.Skip("it takes long: run make power-cuts")
	}
}

func requireLoss(t *testing.T, s shape) {
	harness.ExpectLoss(t)
	g := newGrid(t, s, 1)
	g.stores.Flush()
	g.stores.DropAll()
	g.record(2*time.Second, func() {
		g.awaitMissions(20)
		g.cut(aims[len(aims)-1], true)
	})
	found := slices.DeleteFunc(checkEndings(&g.history), func(finding string) bool { return !strings.HasSuffix(finding, "is lost") })
	if len(found) == 0 {
		t.Fatalf("nothing was found lost, after %v", g.done)
	}
	t.Logf("caught, as it must be, with %d losses such as: %s", len(found), found[0])
}
