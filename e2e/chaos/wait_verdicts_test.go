//go:build chaos

package chaos

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// draft is a history of one agent that waits, written event by event. Each event comes a second after the one before.
type draft struct {
	*history
	*agentHistory
	// marks name some events, by their index in the log.
	marks map[string]int
}

const (
	draftStep = time.Second
	// Positions leave room for a spoiler to put events between them.
	draftGap = 10
)

func newDraft() *draft {
	a := &agentHistory{id: "lead", kind: leadAgent, concurrency: 1}
	return &draft{&history{waiters: []*agentHistory{a}, calls: map[string]modelCall{}, tasks: map[string]remoteTask{}, effects: map[string]int{}}, a, map[string]int{}}
}

func (d *draft) event(mark string) *logged { return &d.log[d.marks[mark]] }

func (d *draft) add(mark, kind string, turn turnID, lane uint32, facts waitFacts) *logged {
	n := len(d.log) + 1
	d.marks[mark] = n - 1
	d.log = append(d.log, logged{position: uint64(n * draftGap), at: time.Duration(n) * draftStep, kind: kind, turnID: turn, lane: lane, waitFacts: facts})
	return d.event(mark)
}

func (d *draft) start(mark string, turn turnID, input string, facts waitFacts) {
	facts.whole = true
	command := d.add(mark, started, turn, 0, facts)
	command.input, command.runsIn = input, 1
}

func (d *draft) end(mark string, turn turnID, result string, facts waitFacts) {
	ending := d.add(mark, ended, turn, 1, facts)
	ending.status, ending.result = api.Completed, result
}

func (d *draft) call(turn turnID, id string, call modelCall) {
	d.calls[id] = call
	d.add("", "reply", turn, 1, waitFacts{modelIDs: map[string]string{id: id}})
	d.add(id+" began", toolStarted, turn, 1, waitFacts{call: id})
}

func (d *draft) suspend(mark string, turn turnID, wait storedWait) {
	d.add(mark, ended, turn, 1, waitFacts{wait: &wait}).status = api.Running
}

// wake takes the marks of the suspension, and of each call's answer.
func (d *draft) wake(suspension string, turn turnID, cause string, answers map[string]string) {
	woken := &storedWake{d.event(suspension).position, cause, map[string]uint64{}}
	for call, mark := range answers {
		woken.answers[call] = d.event(mark).position
	}
	entry := d.add(suspension+" woken", queued, turnID{mission: turn.mission}, 0, waitFacts{woken: woken}).position
	d.start(suspension+" resumed", turn, "", waitFacts{woken: woken})
	d.event(suspension + " resumed").entry = entry
}

func (d *draft) answer(turn turnID, id, result string) {
	d.add(id+" ended", toolEnded, turn, 1, waitFacts{call: id, content: result})
	d.changeCall(id, func(c *modelCall) { c.results, c.answered = []string{result}, c.made.Add(time.Minute) })
}

func (d *draft) changeCall(id string, change func(*modelCall)) {
	call := d.calls[id]
	change(&call)
	d.calls[id] = call
}

// repeat stores a copy of an event right after it.
func (d *draft) repeat(mark string) *logged {
	again := *d.event(mark)
	again.position++
	d.log = slices.Insert(d.log, d.marks[mark]+1, again)
	return &d.log[d.marks[mark]+1]
}

// drop removes the events from one mark to another.
func (d *draft) drop(from, to string) { d.log = slices.Delete(d.log, d.marks[from], d.marks[to]+1) }

// finish numbers the events, and has the API show what the log has.
func (d *draft) finish() *history {
	seq := map[string]int{}
	for i, e := range d.log {
		if !slices.Contains([]string{queued, signaled, skipped}, e.kind) {
			seq[e.mission]++
			d.log[i].seq = seq[e.mission]
		}
	}
	turns := read(d.log).turnsByMission()
	for _, first := range d.log {
		if !first.begins() {
			continue
		}
		m := &mission{Mission: api.Mission{ID: first.mission, ScheduleID: first.schedule, ScheduledFor: api.Time{Time: time.Time{}.Add(first.tick)}}, turns: turns[first.mission]}
		for _, e := range d.log {
			if e.mission == m.ID && e.wait != nil {
				m.replay = append(m.replay, frame{Frame: api.Frame{Type: api.FrameWaiting}})
			}
		}
		d.missions = append(d.missions, m)
	}
	return d.history
}

// spoiler changes a good draft. Want is a part of the finding, or empty if the history is still good.
type spoiler struct {
	change func(*draft)
	want   string
}

func judge(t *testing.T, check func(*history) findings, good func() *draft, spoilers map[string]spoiler) {
	if found := check(good().finish()); len(found) > 0 {
		t.Fatalf("the good history gave %q", found)
	}
	for name, s := range spoilers {
		d := good()
		s.change(d)
		if found := strings.Join(check(d.finish()), "\n"); !strings.Contains(found, s.want) || (found == "") != (s.want == "") {
			t.Errorf("%s: found %q, want %q", name, found, s.want)
		}
	}
}

// goodWakes has a mission that starts late, sleeps and reads two signals. While it sleeps, another's approval expires.
func goodWakes() *draft {
	d, a, b := newDraft(), turnID{"a", 1}, turnID{"b", 1}
	d.requests = []request{
		{verb: startTurn, input: "job-a", startAt: draftStep, status: 202},
		{verb: sendSignal, input: "1"}, {verb: sendSignal, input: "1", status: 202}, {verb: sendSignal, input: "2", status: 202},
		{verb: approve, input: "pay", status: 400},
	}
	d.start("a", a, "job-a", waitFacts{})
	d.call(a, "sleep", modelCall{length: time.Second})
	d.suspend("sleep", a, storedWait{kind: api.WaitSleep, call: "sleep", until: 6 * draftStep})

	d.start("b", b, "job-b", waitFacts{})
	d.call(b, "pay", modelCall{payment: "b/0"})
	d.end("asked", b, "", waitFacts{asks: "pay", answerBy: 9 * draftStep})
	b.number++
	d.start("expired", b, "", waitFacts{approval: &eventsv1.Approval{Id: "pay", Expired: true}})
	d.end("b ended", b, "job-b", waitFacts{})

	d.wake("sleep", a, byTime, nil)
	d.answer(a, "sleep", "over")
	for _, payload := range []string{"1", "2"} {
		d.add("signal "+payload, signaled, turnID{mission: "a"}, 0, waitFacts{content: payload})
	}
	for _, payload := range []string{"1", "2"} {
		id := "wait " + payload
		d.call(a, id, modelCall{})
		d.suspend(id, a, storedWait{kind: api.WaitSignal, call: id, until: draftStep})
		d.wake(id, a, bySignal, map[string]string{id: "signal " + payload})
		d.answer(a, id, payload)
	}
	d.end("a ended", a, "job-a", waitFacts{})
	return d
}

func TestEveryWakeOnceJudgesHistories(t *testing.T) {
	judge(t, checkWakes, goodWakes, map[string]spoiler{
		"two wakes":             {func(d *draft) { d.repeat("sleep woken") }, "woken twice"},
		"two next legs":         {func(d *draft) { d.repeat("sleep resumed") }, "a suspension that it is not in"},
		"no wake":               {func(d *draft) { d.drop("wait 2 woken", "a ended") }, "never woken"},
		"work while suspended":  {func(d *draft) { d.drop("sleep woken", "sleep resumed") }, "outside its turn"},
		"an early wake":         {func(d *draft) { d.event("sleep").wait.until = time.Hour }, "early for"},
		"early by the model":    {func(d *draft) { d.changeCall("sleep", func(c *modelCall) { c.length = time.Hour }) }, "waited 1m0s of"},
		"a steer nobody sent":   {func(d *draft) { d.event("sleep woken").woken.cause = bySteer }, "nothing explains"},
		"two results":           {func(d *draft) { d.repeat("sleep ended") }, "2 results"},
		"the model heard other": {func(d *draft) { d.event("sleep ended").content = "other" }, "the model heard"},
		"a frame too many":      {func(d *draft) { d.missions = []*mission{{replay: []frame{{Frame: api.Frame{Type: api.FrameWaiting}}}}} }, "waiting frames"},
		"an early start":        {func(d *draft) { d.requests[0].startAt++ }, "job-a began at"},
		"over the cap":          {func(d *draft) { d.event("b").runsIn = 2; d.drop("sleep", "sleep") }, "with a concurrency of 1"},

		"a signal read twice":     {func(d *draft) { d.event("wait 2 woken").woken.answers["wait 2"] = d.event("signal 1").position }, "not its oldest"},
		"signals out of order":    {func(d *draft) { d.event("wait 1 woken").woken.answers["wait 1"] = d.event("signal 2").position }, "not its oldest"},
		"a signal passed over":    {func(d *draft) { d.event("wait 2 woken").woken.cause = byTime }, "passed over"},
		"a signal stored twice":   {func(d *draft) { d.repeat("signal 2") }, "stored 2 times"},
		"a signal lost":           {func(d *draft) { d.requests[1] = request{verb: sendSignal, input: "3", status: 202} }, "stored 0 times"},
		"a refused signal stored": {func(d *draft) { d.requests[3].status = 503 }, "stored 1 times"},
		"a signal in doubt":       {func(d *draft) { d.requests[3].status = 502 }, ""},

		"person and timer":     {func(d *draft) { d.repeat("expired").approval = &eventsv1.Approval{Id: "pay", Approved: true} }, "got 2 answers"},
		"neither":              {func(d *draft) { d.drop("expired", "b ended") }, "got 0 answers"},
		"an early deadline":    {func(d *draft) { d.event("asked").answerBy++ }, "expired at"},
		"the person was wrong": {func(d *draft) { d.requests[4].status = 202 }, "the person was told"},
		"declined, and ran":    {func(d *draft) { d.effects["b/0"] = 1 }, "ran 1 times"},
	})
}

// goodChildren has a parent that hears from a child and a remote task, and one that is canceled with both of its own.
func goodChildren() *draft {
	d := newDraft()
	delegate := func(parent turnID, child, task string) {
		d.start("", parent, "job-"+parent.mission, waitFacts{})
		d.call(parent, child, modelCall{input: "job-" + child})
		d.call(parent, task, modelCall{input: task, remote: true})
		d.add(task+" sent", delegated, parent, 1, waitFacts{call: task, content: task})
		d.suspend(parent.mission, parent, storedWait{kind: api.WaitChildren, children: []*eventsv1.Child{{CallId: child, Agent: d.id, Id: child}, {CallId: task, Remote: true}}})
		d.start(child, turnID{child, 1}, "job-"+child, waitFacts{parent: parent.mission})
	}
	a, b := turnID{"a", 1}, turnID{"b", 1}
	delegate(a, "c", "task:")
	d.end("c over", turnID{"c", 1}, "job-c", waitFacts{})
	d.wake("a", a, byChildren, map[string]string{"c": "c over"})
	d.answer(a, "c", "job-c")
	d.answer(a, "task:", signed("task:"))
	d.end("", a, "job-a", waitFacts{})

	delegate(b, "d", "task:hold")
	d.add("b over", ended, b, 0, waitFacts{}).status = api.Canceled
	d.add("d over", ended, turnID{"d", 1}, 1, waitFacts{}).status = api.Canceled
	d.tasks["task:"], d.tasks["task:hold"] = remoteTask{sends: 1}, remoteTask{sends: 1, cancels: 1}
	return d
}

func TestEveryChildOnceJudgesHistories(t *testing.T) {
	unknown := func(d *draft) {
		d.event("task: ended").content = "Outcome unknown"
		d.changeCall("task:", func(c *modelCall) { c.results = []string{"Outcome unknown"} })
	}
	judge(t, checkChildren, goodChildren, map[string]spoiler{
		"two children":               {func(d *draft) { d.repeat("c").mission = "twin" }, "has 2 children"},
		"no child":                   {func(d *draft) { d.drop("c", "c over") }, "has 0 children"},
		"canceled before its launch": {func(d *draft) { d.drop("d over", "d over"); d.drop("d", "d") }, ""},
		"a child of no call":         {func(d *draft) { d.repeat("c").input = "job-stray" }, "no stored call"},
		"a child under another id":   {func(d *draft) { d.event("a").wait.children[0].Id = "other" }, "is not the child"},
		"an orphan goes on":          {func(d *draft) { d.drop("d over", "d over") }, "never ended"},
		"a child canceled":           {func(d *draft) { d.event("c over").status = api.Canceled }, "while its parent waited"},
		"woken too soon":             {func(d *draft) { d.event("c over").position = d.event("a woken").position + 1 }, "went on without"},
		"another's result":           {func(d *draft) { d.event("c over").result = "other" }, "answered"},
		"a result unheard":           {func(d *draft) { d.changeCall("c", func(c *modelCall) { c.results = nil }) }, "its parent heard"},

		"two sends":           {func(d *draft) { d.tasks["task:"] = remoteTask{sends: 2} }, "sent 2 times"},
		"a send with no call": {func(d *draft) { d.tasks["stray"] = remoteTask{sends: 1} }, "no stored call"},
		"a task left running": {func(d *draft) { d.tasks["task:hold"] = remoteTask{sends: 1} }, "outlives"},
		"a task canceled":     {func(d *draft) { d.tasks["task:"] = remoteTask{sends: 1, cancels: 1} }, "while its parent waited"},
		"unknown, with an id": {unknown, "has the result"},
		"unknown, with no id": {func(d *draft) { unknown(d); d.drop("task: sent", "task: sent") }, ""},
	})
}

// goodTicks has a schedule with the defaults, whose second tick is skipped.
func goodTicks() *draft {
	d := newDraft()
	d.timetables = []timetable{{Schedule: api.Schedule{ID: "s", Skipped: 1}, owed: 4 * tickEvery, paused: time.Minute}}
	d.timetables[0].CatchUp, d.timetables[0].Overlap = api.CatchUpLatest, api.OverlapSkip
	tick := func(n time.Duration) waitFacts { return waitFacts{schedule: "s", tick: n * tickEvery} }
	d.start("1", turnID{"a", 1}, "job", tick(1))
	d.add("2", skipped, turnID{}, 0, tick(2))
	d.end("1 over", turnID{"a", 1}, "job", waitFacts{})
	d.start("3", turnID{"b", 1}, "job", tick(3))
	d.end("3 over", turnID{"b", 1}, "job", waitFacts{})
	d.start("4", turnID{"c", 1}, "job", tick(4))
	d.end("4 over", turnID{"c", 1}, "job", waitFacts{})
	for i := range d.log {
		d.log[i].at = time.Duration(i+1) * tickEvery
	}
	return d
}

func TestEveryTickOnceJudgesHistories(t *testing.T) {
	gap := func(change func(*draft)) func(*draft) {
		return func(d *draft) {
			change(d)
			d.drop("3", "3 over")
		}
	}
	late := func(d *draft) { d.event("4").at += missedAfter }
	judge(t, checkTicks, goodTicks, map[string]spoiler{
		"two missions":           {func(d *draft) { d.repeat("3").mission = "twin" }, "stored twice"},
		"started and skipped":    {func(d *draft) { d.event("2").tick = tickEvery }, "stored twice"},
		"an early tick":          {func(d *draft) { d.event("1").at-- }, "early"},
		"a tick that drifts":     {func(d *draft) { d.event("3").tick += time.Second / 10 }, "has no tick at"},
		"a tick after the pause": {func(d *draft) { d.timetables[0].paused = 3 * tickEvery }, "has no tick at"},
		"the ticks stop":         {func(d *draft) { d.drop("4", "4 over") }, "after 6s are missing"},

		"a gap":                   {gap(func(*draft) {}), "ticks 3 to 3"},
		"a gap before a late one": {gap(late), ""},
		"a gap in a blackout":     {gap(func(d *draft) { d.faults = []fault{{role: "gateway", kind: blackout, to: 4 * tickEvery}} }), ""},
		"a gap with catchUp all":  {gap(func(d *draft) { late(d); d.timetables[0].CatchUp = api.CatchUpAll }), "ticks 3 to 3"},

		"a skip with overlap queue": {func(d *draft) { d.timetables[0].Overlap = api.OverlapQueue }, "no cause"},
		"a skip of an idle one":     {func(d *draft) { d.event("1 over").position = 1 }, "no cause"},
		"two runs at once":          {func(d *draft) { d.drop("3 over", "3 over") }, "overlaps"},
		"a run withdrawn":           {func(d *draft) { d.event("3 over").status = api.Canceled }, "did not run"},
		"a skip not shown":          {func(d *draft) { d.timetables[0].Skipped = 0 }, "0 skips"},
		"a run shown twice":         {func(d *draft) { d.finish() }, "the API shows"},
	})
}
