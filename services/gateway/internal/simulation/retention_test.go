package simulation

import (
	"slices"
	"time"

	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

// retention is how long a world that has one keeps a mission that has ended.
const retention = time.Second

// expire has gateways make passes, for as long as clients send.
func (w *world) expire() {
	for w.outside.sleep(retention) && w.clients > 0 {
		g := w.anyGateway()
		w.errand(func() { _ = g.eraser.Expire(g.life, w.now.Add(-retention)) }) // The next pass does what is left.
	}
}

// freeBelow stands for the job of an erasure by retention. It frees what the judge knows to be gone, after the product has sealed its lane.
func (g *gateway) freeBelow(agent events.Agent, floor uint64) error {
	log := g.streams[agentsStream]
	lanes := map[uint32][]stream.Message{}
	var numbers []uint32
	for _, message := range log.messages[:floor] {
		owner, lane, _, _ := events.ParseLaneSubject(message.Subject)
		if m := g.judge.missions[agentlog.MissionOf(message)]; owner == agent && (m == nil || m.expired) {
			lanes[lane], numbers = append(lanes[lane], message), append(numbers, lane)
		}
	}
	slices.Sort(numbers)
	for _, lane := range slices.Compact(numbers) {
		below, err := floor, error(nil)
		if lane != 0 {
			below, err = g.log.Agent(agent).In(lane).Seal(g.life, floor)
		}
		if err != nil {
			return err
		}
		for _, message := range lanes[lane] {
			if message.Position < below {
				log.erase(message.Position)
			}
		}
	}
	return nil
}
