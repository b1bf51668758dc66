//go:build chaos

package chaos

import (
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// upgrade takes a cluster of the released format to another binary as the manual says, while its clients work.
func (r *run) upgrade(binary string) {
	r.awaitMissions(30)
	r.t.Logf("%s the upgrade begins", time.Now().Format(time.TimeOnly))
	c := r.cluster
	c.binary, c.released, c.env = binary, false, append(slices.Clip(c.env), "HOUSTON_CONFIG="+harness.WriteConfig(r.t, r.world.config))
	c.initialize(r.t.TempDir())
	converted := r.now()
	// An old gateway misreads what new processes store, so none may be left when the first of those starts.
	for _, gateway := range r.gateways {
		gateway.end(syscall.SIGTERM)
	}
	members := slices.Concat(r.gateways, r.roles["runner"], r.roles["webhooker"])
	for _, i := range rand.New(rand.NewPCG(r.seed, 99)).Perm(len(members)) {
		m := members[i]
		if !slices.Contains(r.gateways, m) {
			m.end(syscall.SIGTERM)
		}
		m.program, m.env = c.binary, c.env
		m.start()
		r.t.Logf("%s %s is replaced", time.Now().Format(time.TimeOnly), m.name)
	}
	r.note(func(h *history) { h.converted, h.upgraded = converted, r.now() })
}

// upgradeWork is what must have happened in a run that has an upgrade.
var upgradeWork = []string{"turns completed in format 1", "turns of format 1 that ended in format 2"}

func (t tally) countUpgrade(h *history) {
	count := func(name string, happened bool) { t.count("upgrade: "+name, happened && h.upgraded != 0) }
	for _, a := range h.agents {
		for _, m := range a.missions {
			for i, turn := range m.turns {
				count("turns completed in format 1", turn.laneless() && turn.status() == api.Completed && turn.endedAt < h.converted)
				count("turns of format 1 that ended in format 2", turn.laneless() && turn.endedAt > h.converted)
				count("missions of format 1 followed up in format 2", i > 0 && m.turns[i-1].laneless() && !turn.laneless())
			}
		}
	}
}

// laneless says that the turn began in format 1, which kept all of it in what is now the inbox.
func (t storedTurn) laneless() bool { return t.ran() && t.lane == 0 && t.suspensions == 0 }

// gist is what frames say in any release. A later one may show more fields of a mission.
func gist(frames []frame) string {
	var all strings.Builder
	for _, f := range frames {
		if f.Mission != nil {
			f.Mission = &api.Mission{ID: f.Mission.ID, Turn: f.Mission.Turn, Status: f.Mission.Status, Result: f.Mission.Result}
		}
		all.WriteString(harness.JSON(f.Frame) + "\n")
	}
	return all.String()
}
