//go:build chaos

package chaos

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/api"
)

const (
	tickEvery = 2 * time.Second
	// missedAfter is how late a tick may be stored and not count as missed.
	missedAfter = 10 * time.Second
)

var (
	everyTick = api.ScheduleRequest{Input: "job-all:", CatchUp: api.CatchUpAll, Overlap: api.OverlapQueue}
	// Its runs outlast a tick.
	defaultTicks = api.ScheduleRequest{Input: "job-latest:nap"}
)

// timetable is a schedule as its client knew it.
type timetable struct {
	// Schedule is the answer to its pause.
	api.Schedule
	// Ticks count from created. All up to owed must be dealt with, and none after paused.
	created, owed, paused time.Duration
}

// keepSchedule has a schedule for as long as the other clients work, and pauses it once it has caught up.
func keepSchedule(asked api.ScheduleRequest) habit {
	return func(c *client, ctx, starting context.Context) {
		var table timetable
		path := "/v1/agents/" + c.agent.id + "/schedules"
		succeed := func(method, body string) bool {
			for {
				r, answer := request{input: asked.Input, keyed: method == http.MethodPost}, api.Schedule{}
				if c.exchangeAt(ctx, &r, method, path, body, &answer); r.status/100 == 2 {
					table.Schedule = answer
					return true
				} else if !pace.Pause(ctx, retryWait) {
					return false
				}
			}
		}
		asked.Every, asked.Webhook = tickEvery.String(), &api.Webhook{URL: c.world.receiver}
		succeed(http.MethodPost, harness.JSON(asked))
		path, table.created = path+"/"+table.ID, table.CreatedAt.Sub(c.began)
		<-starting.Done()
		table.owed = c.now() - tickEvery
		for succeed(http.MethodGet, "") && lastTick(table.Schedule).Sub(c.began) < table.owed {
			pace.Pause(ctx, retryWait)
		}
		succeed(http.MethodPatch, `{"paused":true}`)
		table.paused = c.now()
		c.note(func(*history) { c.agent.timetables = append(c.agent.timetables, table) })
	}
}

func lastTick(s api.Schedule) (last time.Time) {
	if s.LastRun != nil {
		last = s.LastRun.ScheduledFor.Time
	}
	if s.LastSkip != nil && s.LastSkip.ScheduledFor.After(last) {
		last = s.LastSkip.ScheduledFor.Time
	}
	return last
}

// ticksOf lists a schedule's skips, and the first event of each of its missions.
func (a *agentHistory) ticksOf(schedule string) (ticks []logged) {
	for _, e := range a.log {
		if e.schedule == schedule && (e.kind == skipped || e.begins()) {
			ticks = append(ticks, e)
		}
	}
	return ticks
}

// number counts a schedule's ticks from 1.
func (t timetable) number(tick time.Duration) int {
	return int((tick - t.created).Round(tickEvery) / tickEvery)
}

// checkTicks is "every tick once": each tick started one mission, was recorded as skipped, or was missed, as its
// schedule allows.
func checkTicks(h *history) (found findings) {
	for _, a := range h.waiters {
		for _, table := range a.timetables {
			ticks := a.ticksOf(table.ID)
			found = slices.Concat(found, table.miscounted(h, ticks), table.overlaps(read(a.log), ticks), table.misshown(a, ticks))
		}
	}
	return found
}

func (t timetable) miscounted(h *history, ticks []logged) (found findings) {
	last := t.created
	for _, e := range ticks {
		switch n := t.number(e.tick); {
		case (e.tick-t.created-time.Duration(n)*tickEvery).Abs() > time.Millisecond || e.tick > t.paused+h.jumps.shortening(t.paused-longestJump, t.paused):
			found.add("the schedule %s has no tick at %v, and position %d is for one", t.ID, e.tick, e.position)
		case n <= t.number(last):
			found.add("tick %d of %s is stored twice or out of order, at position %d", n, t.ID, e.position)
		case h.jumps.highest(e.at) < e.tick:
			found.add("tick %d of %s was stored %v early", n, t.ID, e.tick-e.at)
		case n > t.number(last)+1 && (t.CatchUp == api.CatchUpAll || !h.wasMissed(e)):
			found.add("ticks %d to %d of %s are missing, before one for %v that was stored at %v", t.number(last)+1, n-1, t.ID, e.tick, e.at)
		}
		last = max(last, e.tick)
	}
	if last < t.owed {
		found.add("the ticks of %s after %v are missing", t.ID, last)
	}
	return found
}

// wasMissed holds of a tick that was stored too late, or by a gateway that may have started after it.
// The last missed tick is never left out, so only such a one may follow a gap.
func (h *history) wasMissed(e logged) bool {
	earliest, latest := h.jumps.span(e.at)
	return h.jumps.highest(e.at)-e.tick >= missedAfter || slices.ContainsFunc(h.faults, func(f fault) bool {
		return f.role == "gateway" && f.kind != pause && f.kind != cut && f.from <= latest && e.tick <= f.to+decidedWithin+e.at-earliest
	})
}

func (t timetable) overlaps(log *reading, ticks []logged) (found findings) {
	var last *storedTurn
	for i, e := range ticks {
		if e.kind == skipped {
			// Its writer had read the log up to the tick before, and may have lacked a later ending.
			if t.Overlap == api.OverlapQueue || last == nil || last.end < ticks[i-1].position {
				found.add("tick %d of %s was skipped with no cause", t.number(e.tick), t.ID)
			}
			continue
		}
		run := log.byID[turnID{e.mission, 1}]
		switch {
		case run == nil || run.status() == api.Canceled:
			found.add("the mission of tick %d of %s did not run", t.number(e.tick), t.ID)
			continue
		case last != nil && (run.start < last.end || (t.Overlap == api.OverlapSkip && e.position < last.end)):
			found.add("tick %d of %s overlaps the run before", t.number(e.tick), t.ID)
		}
		last = run
	}
	return found
}

// misshown holds what the API tells against the log.
func (t timetable) misshown(a *agentHistory, ticks []logged) (found findings) {
	shown := map[int]string{}
	for _, m := range a.missions {
		if m.ScheduleID == t.ID {
			shown[t.number(t.created+m.ScheduledFor.Sub(t.CreatedAt.Time))] += m.ID
		}
	}
	skips := 0
	for _, e := range ticks {
		if e.kind == skipped {
			skips++
		}
		if n := t.number(e.tick); shown[n] != e.mission {
			found.add("tick %d of %s has the mission %q, and the API shows %q", n, t.ID, e.mission, shown[n])
		}
	}
	if t.Skipped != skips || len(shown) != len(ticks)-skips {
		found.add("%s shows %d runs and %d skips, and the log has %d and %d", t.ID, len(shown), t.Skipped, len(ticks)-skips, skips)
	}
	return found
}
