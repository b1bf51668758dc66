package index

import (
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/pkg/events/eventsv1"
)

func (d *draft) setTick(tick *eventsv1.Tick) {
	if encoded, err := proto.Marshal(tick); tick != nil && err == nil {
		d.put(d.tables.ticks, scopeKey(d.agent, tick.GetScheduleId()), encoded)
	}
}

// restateTicks takes those that an erasure carries past the events that it frees.
func (d *draft) restateTicks(erased *eventsv1.Erased) {
	if erased.GetFloor() != 0 {
		for _, tick := range (Snapshot{d.tables, d.agent}).Ticks() {
			d.delete(d.tables.ticks, scopeKey(d.agent, tick.GetScheduleId()))
		}
	}
	for _, tick := range erased.GetTicks() {
		d.setTick(tick)
	}
}

func decodeTick(encoded []byte) *eventsv1.Tick {
	if tick := new(eventsv1.Tick); encoded != nil && proto.Unmarshal(encoded, tick) == nil {
		return tick
	}
	return nil
}

// Tick is how a schedule stands, or nil if it has never ticked.
func (s Snapshot) Tick(scheduleID string) *eventsv1.Tick {
	return decodeTick(s.tables.ticks.Get(scopeKey(s.agent, scheduleID)))
}

// Ticks are those of all the agent's schedules, some of which may have been deleted.
func (s Snapshot) Ticks() (ticks []*eventsv1.Tick) {
	for _, encoded := range s.tables.ticks.From([]byte(agentKey(s.agent))) {
		ticks = append(ticks, decodeTick(encoded))
	}
	return ticks
}
