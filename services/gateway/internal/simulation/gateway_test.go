package simulation

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing/synctest"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/security/egress"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/erase"
	"github.com/houston/houston/services/gateway/internal/follow"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/lookup"
	"github.com/houston/houston/services/gateway/internal/missions"
)

// gateway is the product's own services. Only the loops that call them on time are modelled.
type gateway struct {
	*process
	log       *store.Log
	directory *directory.Directory
	index     *index.Index
	missions  *missions.Service
	eraser    *erase.Eraser
	read      *lookup.Reader
	// stopped is closed once the index follows no more, and down is set once that is closed.
	stopped chan struct{}
	down    bool
}

func (w *world) indexPath(number int) string {
	return filepath.Join(w.folder, fmt.Sprint("index-", number))
}

func (w *world) startGateway(number int) *gateway {
	g := &gateway{process: w.newProcess(fmt.Sprint("gateway ", number)), stopped: make(chan struct{})}
	log := g.connect()
	g.log = log
	g.directory, g.index = must(directory.Open(g.background, log)), must(index.Open(w.indexPath(number), log))
	desk := inbox.New(g.life, log, g.index, g.directory)
	g.missions = missions.New(log, g.index, g.directory, follow.New(log, g.index, g.directory), desk, must(log.Keys(g.background, w.key)), must(egress.New(nil)))
	g.eraser, g.read = erase.New(log, g.index, desk), lookup.New(log, g.index, g.directory)
	go func() {
		defer close(g.stopped)
		g.index.Run(g.background, desk.Indexed)
	}()
	synctest.Wait()
	g.Go(g.feedIndex)
	g.Go(func() { g.missions.Dispatch(g.life) })
	g.Go(g.doChores)
	for _, s := range w.schedules {
		g.Go(func() { g.offerTicks(s) })
	}
	return g
}

func (g *gateway) crash() {
	if g.kill(); g.down {
		return
	}
	<-g.stopped
	g.down = true
	check(g.index.Close())
	synctest.Wait()
}

// restartGateway has it lose its index, or not.
func (w *world) restartGateway(number int, down time.Duration, fresh bool) {
	if w.gateways[number].crash(); fresh {
		check(os.Remove(w.indexPath(number)))
	}
	if w.outside.Pause(w.outside.life, down) {
		w.gateways[number] = w.startGateway(number)
	}
}

// doChores stands for package wake. It sometimes attends to a mission whose time has not come, as a gateway does whose row has just changed.
func (g *gateway) doChores() {
	inHand := map[index.MissionRef]bool{}
	for g.sleep(4 * g.lag) {
		due, _ := g.index.Due(g.now, 128)
		if m := g.recent(); m != nil && g.chance(0.2) {
			due = append(due, index.MissionRef{Agent: m.agent.Agent, ID: m.id})
		}
		for _, mission := range due {
			if !inHand[mission] {
				inHand[mission] = true
				g.Go(func() {
					defer delete(inHand, mission)
					_ = g.missions.Attend(g.life, mission) // A chore that failed is still due.
				})
			}
		}
	}
}

// schedule ticks at each period from the world's beginning, for as long as clients send.
type schedule struct {
	id     string
	agent  events.Agent
	period time.Duration
	queues bool
}

// offerTicks stands for package schedules, with one that catches up on all. It learns of others' ticks only when it is refused.
func (g *gateway) offerTicks(s schedule) {
	for at := g.began.Add(s.period); g.Pause(g.life, max(at.Sub(g.now), 0)+g.Jitter(4*g.lag)) && g.ticksAt(at); {
		err := g.missions.Tick(g.life, s.agent, missions.Tick{
			ScheduleID: s.id, At: at, Creator: g.owner, Request: api.StartRequest{Input: "tick", Mode: "auto"}, Queue: s.queues, Stands: func() bool { return true },
		})
		if err == nil {
			at = at.Add(s.period)
		} else if errors.Is(err, missions.ErrTickTaken) {
			if last, _, err := g.missions.Ticks(g.life, s.agent, false, s.id); err == nil && !last[0].GetTime().AsTime().Before(at) {
				at = last[0].GetTime().AsTime().Add(s.period)
			}
		}
	}
}

// carryOut stands for the queue of erasures, which gives each to some gateway until one has finished it.
func (w *world) carryOut(erased *eventsv1.Erased, free func(*gateway) error) {
	w.errand(func() {
		for w.outside.sleep(pick(w, 5*time.Millisecond, 300*time.Millisecond)) {
			if free(w.anyGateway()) == nil && !w.fault("repeated job") {
				break
			}
		}
		for _, gone := range erased.GetGone() {
			for _, id := range gone.GetMissionIds() {
				w.echo(id)
			}
		}
	})
}

func (w *world) anyGateway() *gateway { return pick(w, w.gateways...) }
