package index

import (
	"bytes"
	"math"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// A run is a mission that a schedule started, until it first has nothing left to do.

// UnfinishedRun is the id of the mission that a schedule's next would overlap, or empty. That is the last
// one that it started, unless this has ended or was erased, maybe while it waited behind another.
func (s Snapshot) UnfinishedRun(scheduleID string) string {
	if last, _ := s.Mission(s.Tick(scheduleID).GetMissionId()); !last.Rests() {
		return last.ID
	}
	return s.newestRun(scheduleID)
}

func (s Snapshot) newestRun(scheduleID string) string {
	if key, id := s.tables.runs.Cursor().Below(versionKey(s.agent, scheduleID, math.MaxUint64)); bytes.HasPrefix(key, scopeKey(s.agent, scheduleID)) {
		return string(id)
	}
	return ""
}

// beginRun takes the entry of a tick. The mission that it names to follow may have been erased since.
func (d *draft) beginRun(m *Mission, queued *eventsv1.Queued) {
	d.setTick(queued.GetTick())
	m.schedule = queued.GetTick().GetScheduleId()
	if d.follow(m, queued.GetFollows()); m.follows == "" && queued.GetFollows() != "" {
		d.follow(m, Snapshot{d.tables, d.agent}.newestRun(m.schedule))
	}
	d.put(d.tables.runs, versionKey(d.agent, m.schedule, m.First), []byte(m.ID))
}

// endRun is for any mission that rests or is dropped.
func (d *draft) endRun(m *Mission) {
	if m.schedule != "" {
		d.delete(d.tables.runs, versionKey(d.agent, m.schedule, m.First))
		m.schedule = ""
	}
	if m.follower != "" {
		d.passOn(m)
	}
}

// follow holds a new mission behind another, unless that has ended.
func (d *draft) follow(m *Mission, earlierID string) {
	if earlier := d.relative(Relative{AgentID: d.agent.ID, MissionID: earlierID}); earlier.First != 0 && !earlier.Rests() {
		m.follows, earlier.follower = earlier.ID, m.ID
	}
}

// passOn lets the follower of a mission that has ended go, or wait for what that one still waited for.
func (d *draft) passOn(m *Mission) {
	follower, follows := d.mission(m.follower), m.follows
	m.follower, m.follows, follower.follows = "", "", ""
	if follower.First == 0 || len(follower.Turns) > 0 {
		return
	}
	d.follow(follower, follows)
	_, suspended := d.suspendedIn(follower.thread())
	d.place(follower, suspended)
}
