//go:build chaos

package chaos

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/pkg/api"
)

// tale writes the history of an agent with queues and a concurrency of 2, an event a second. Inputs
// are named for their missions: "a" starts one, and "a2" is a message to it.
type tale struct {
	*history
	*agentHistory
	// lanes, turns and seqs are by mission, and entries and commands are positions by input.
	lanes             map[string]uint32
	turns, seqs       map[string]int
	entries, commands map[string]uint64
	lastHeard         map[string]string
}

func newTale() *tale {
	a := &agentHistory{kind: echoAgent, queues: true, concurrency: 2}
	return &tale{
		history: &history{agents: []*agentHistory{a}}, agentHistory: a, lanes: map[string]uint32{}, turns: map[string]int{}, seqs: map[string]int{},
		entries: map[string]uint64{}, commands: map[string]uint64{}, lastHeard: map[string]string{},
	}
}

func (t *tale) now() time.Duration { return time.Duration(len(t.log)) * time.Second }

// answered adds a request that was made and answered since the last event.
func (t *tale) answered(r request) *request {
	r.call = t.now() + time.Duration(1+2*len(t.requests))*time.Millisecond
	r.ret, r.status = r.call+time.Millisecond, cmp.Or(r.status, http.StatusOK)
	t.requests = append(t.requests, r)
	return &t.requests[len(t.requests)-1]
}

func (t *tale) store(e logged) *logged {
	e.position, e.at = uint64(len(t.log)+1), t.now()+time.Second
	if e.kind != queued && e.kind != queueSet {
		t.seqs[e.mission]++
		e.number, e.seq = t.turns[e.mission], t.seqs[e.mission]
	}
	t.log = append(t.log, e)
	return &t.log[len(t.log)-1]
}

func (t *tale) accepted(input, scope string, when api.WhenBusy) {
	r := request{verb: startTurn, input: input, scope: scope, whenBusy: when, status: http.StatusAccepted, answer: view{turnID: turnID{mission: input[:1]}}}
	if len(input) > 1 {
		r.mission = input[:1]
	}
	t.answered(r)
}

func (t *tale) enqueue(input, scope string, when api.WhenBusy, place logged) {
	place.kind, place.mission, place.input = queued, input[:1], input
	t.entries[input] = t.store(place).position
	t.accepted(input, scope, when)
}

func (t *tale) wait(input, scope string) { t.enqueue(input, scope, api.Queue, logged{}) }

func (t *tale) steer(input, running string) {
	t.enqueue(input, "", api.Steer, logged{front: true, steers: t.commands[running]})
}

func (t *tale) interrupt(input, scope, running string) {
	t.enqueue(input, scope, api.Interrupt, logged{front: true, interrupts: t.commands[running]})
}

// dispatch starts an input that waited, and start one that did not.
func (t *tale) dispatch(input string, lane uint32) *logged {
	mission := input[:1]
	t.turns[mission]++
	command := t.store(logged{kind: started, turnID: turnID{mission: mission}, input: input, entry: t.entries[input], runsIn: lane})
	t.lanes[mission], t.commands[input], t.lastHeard[mission] = lane, command.position, input
	return command
}

func (t *tale) start(input, scope string, lane uint32) {
	t.dispatch(input, lane)
	t.accepted(input, scope, api.Queue)
}

func (t *tale) inLane(mission string, e logged) *logged {
	e.mission, e.lane = mission, t.lanes[mission]
	return t.store(e)
}

func (t *tale) read(input string) {
	t.lastHeard[input[:1]] = input
	t.inLane(input[:1], logged{kind: steered, input: input, entry: t.entries[input]})
}

func (t *tale) complete(mission string) *logged {
	t.inLane(mission, logged{kind: claimed})
	return t.inLane(mission, logged{kind: ended, status: api.Completed, result: t.lastHeard[mission]})
}

func (t *tale) cancel(mission string) *request {
	t.inLane(mission, logged{kind: ended, status: api.Canceled})
	return t.answered(request{verb: cancelTurn, mission: mission, answer: view{turnID{mission, t.turns[mission]}, api.Canceled}})
}

func (t *tale) withdraw(mission string) *request {
	t.turns[mission], t.lanes[mission] = t.turns[mission]+1, 0
	return t.cancel(mission)
}

func (t *tale) interrupted(mission string) {
	t.inLane(mission, logged{kind: ended, status: api.Canceled, interrupted: true})
}

func (t *tale) get(mission string, turn int, status api.Status, queuedMessages int) {
	t.answered(request{verb: readMission, mission: mission, answer: view{turnID{mission, turn}, status}, queuedMessages: queuedMessages})
}

func (t *tale) lower(status int) {
	t.answered(request{verb: setConcurrency, concurrency: 1, status: status})
}

// idle lets more time pass than a decision may take.
func (t *tale) idle() {
	for range 1 + decidedWithin/time.Second {
		t.store(logged{kind: queueSet})
	}
}

// seen adds a sighting for each list of inputs.
func (t *tale) seen(lists ...string) {
	for _, heard := range lists {
		t.sightings = append(t.sightings, sighting{heard: strings.Fields(heard)})
	}
}

func (t *tale) found(input string, notes ...string) {
	t.sightings = append(t.sightings, sighting{[]string{input}, notes})
}

// run has a start's turn come and go.
func (t *tale) run(input, scope string) {
	t.start(input, scope, 1)
	t.complete(input[:1])
}

// audited fills in the missions as a sound gateway would list them.
func (t *tale) audited() *history {
	for id, turns := range read(t.log).turnsByMission() {
		last := turns[len(turns)-1]
		first := slices.IndexFunc(t.requests, func(r request) bool { return r.input == id })
		t.missions = append(t.missions, &mission{Mission: api.Mission{ID: id, Turn: last.number, Status: last.status(), Scope: t.requests[first].scope}, turns: turns})
	}
	return t.history
}

func TestChecksJudgeQueues(t *testing.T) {
	// Each tale is told soundly, and then with one fault.
	for name, c := range map[string]struct {
		check func(*history) findings
		tell  func(t *tale, spoiled bool)
		want  string
	}{
		"an entry is left behind": {checkEndings, func(t *tale, spoiled bool) {
			if t.wait("a", ""); !spoiled {
				t.withdraw("a")
			}
		}, "never left"},
		"an interrupt drops a message": {checkEndings, func(t *tale, spoiled bool) {
			t.start("a", "", 1)
			if t.wait("a2", ""); spoiled {
				t.interrupted("a")
			} else {
				t.cancel("a")
			}
		}, "is lost"},
		"an entry runs twice": {checkEndings, func(t *tale, spoiled bool) {
			t.wait("a", "")
			for range either(spoiled, 2, 1) {
				t.dispatch("a", 1)
				t.complete("a")
			}
		}, "did not wait"},
		"a withdrawn entry runs": {checkEndings, func(t *tale, spoiled bool) {
			t.wait("a", "")
			if t.withdraw("a"); spoiled {
				t.dispatch("a", 1)
				t.complete("a")
			}
		}, "did not wait"},
		"a steer is read twice": {checkEndings, func(t *tale, spoiled bool) {
			t.start("a", "", 1)
			t.steer("a2", "a")
			for range either(spoiled, 2, 1) {
				t.read("a2")
			}
			t.complete("a")
		}, "went to both"},
		"a steer is read and runs too": {checkEndings, func(t *tale, spoiled bool) {
			t.start("a", "", 1)
			if t.steer("a2", "a"); spoiled {
				t.read("a2")
			}
			t.complete("a")
			t.dispatch("a2", 1)
			t.complete("a")
		}, "went to both"},
		"a queued message is read": {checkEndings, func(t *tale, spoiled bool) {
			t.start("a", "", 1)
			t.enqueue("a2", "", api.Steer, logged{steers: either(spoiled, 0, t.commands["a"])})
			t.read("a2")
			t.complete("a")
		}, "no steer of it"},
		"a steer is ignored": {checkEndings, func(t *tale, spoiled bool) {
			t.start("a", "", 1)
			t.steer("a2", "a")
			t.read("a2")
			t.complete("a").result = either(spoiled, "a", "a2")
		}, "answered"},
		"an event is missing": {checkEndings, func(t *tale, spoiled bool) {
			t.start("a", "", 1)
			t.complete("a").seq += either(spoiled, 1, 0)
		}, "follows its event"},
		"an event in another lane": {checkEndings, func(t *tale, spoiled bool) {
			t.start("a", "", 1)
			t.complete("a").lane += either[uint32](spoiled, 1, 0)
		}, "outside its turn"},
		"an event after the ending": {checkEndings, func(t *tale, spoiled bool) {
			if t.run("a", ""); spoiled {
				t.inLane("a", logged{kind: claimed})
			}
		}, "outside its turn"},
		"an event of no turn": {checkEndings, func(t *tale, spoiled bool) {
			t.run("a", "")
			t.store(logged{kind: either(spoiled, claimed, queueSet)})
		}, "belongs to no turn"},
		"a turn is skipped": {checkEndings, func(t *tale, spoiled bool) {
			t.run("a", "")
			t.turns["a"] += either(spoiled, 1, 0)
			t.run("a2", "")
		}, "does not follow"},

		"a refused entry is stored": {checkAnswers, func(t *tale, spoiled bool) {
			t.wait("a", "")
			t.requests[0].status = either(spoiled, 503, 502)
		}, "was stored, though"},
		"a refused cancel withdraws": {checkAnswers, func(t *tale, spoiled bool) {
			t.wait("a", "")
			t.withdraw("a").status = either(spoiled, 503, 502)
		}, "was canceled, though"},
		"two cancels win": {checkAnswers, func(t *tale, spoiled bool) {
			t.wait("a", "")
			if won := t.withdraw("a"); spoiled {
				t.answered(*won)
			}
		}, "not its ending"},
		"one that would wait is refused": {checkAnswers, func(t *tale, spoiled bool) {
			t.answered(request{verb: startTurn, input: "a", whenBusy: either(spoiled, api.Queue, api.Reject), status: 409, code: api.CodeAgentBusy})
		}, "got 409"},
		"a read misses a message": {checkAnswers, func(t *tale, spoiled bool) {
			t.start("a", "", 1)
			t.wait("a2", "")
			t.get("a", 1, api.Running, either(spoiled, 0, 1))
		}, "a get of"},
		"a mission rests between its turns": {checkAnswers, func(t *tale, spoiled bool) {
			t.start("a", "", 1)
			t.wait("a2", "")
			t.complete("a")
			t.get("a", 1, either(spoiled, api.Completed, api.Running), either(spoiled, 0, 1))
		}, "a get of"},
		"a stream ends before a message": {checkAnswers, func(t *tale, spoiled bool) {
			t.run("a", "")
			t.wait("a2", "")
			t.answered(request{verb: resumeStream, mission: "a", status: http.StatusNoContent})
			t.faults = []fault{{kind: either(spoiled, kill, cut), to: t.now(), led: []int{0}}}
		}, "got 204"},

		"one turn too many": {checkRoom, func(t *tale, spoiled bool) {
			t.start("a", "", 1)
			if t.start("b", "", 2); !spoiled {
				t.complete("b")
			}
			t.start("c", "", 3)
		}, "beside 2 others"},
		"a lower concurrency is ignored": {checkRoom, func(t *tale, spoiled bool) {
			t.start("a", "", 1)
			if spoiled {
				t.lower(http.StatusOK)
			}
			t.start("b", "", 2)
			t.lower(http.StatusOK)
		}, "concurrency of 1"},
		"a change in doubt": {checkRoom, func(t *tale, spoiled bool) {
			t.start("a", "", 1)
			t.lower(either(spoiled, http.StatusOK, http.StatusBadGateway))
			t.idle()
			t.start("b", "", 2)
		}, "concurrency of 1"},
		"a decision that a fault held up": {checkRoom, func(t *tale, spoiled bool) {
			t.start("a", "", 1)
			t.lower(http.StatusOK)
			t.idle()
			t.start("b", "", 2)
			t.faults = []fault{{role: either(spoiled, "gateway", "nats"), kind: pause, to: t.now()}}
		}, "concurrency of 1"},
		"two turns in a scope": {checkRoom, func(t *tale, spoiled bool) {
			t.start("a", "ann", 1)
			t.start("b", either(spoiled, "ann", "bob"), 2)
		}, "in one scope"},
		"two turns on a shared agent": {checkRoom, func(t *tale, spoiled bool) {
			t.shared = spoiled
			t.start("a", "ann", 1)
			t.start("b", "", 2)
		}, "in one scope"},
		"two turns in a lane": {checkRoom, func(t *tale, spoiled bool) {
			t.start("a", "", 1)
			t.start("b", "", either[uint32](spoiled, 1, 2))
		}, "in lane 1"},
		"a start in a stored pause": {checkRoom, func(t *tale, spoiled bool) {
			t.store(logged{kind: queueSet, paused: spoiled})
			t.start("a", "", 1)
		}, "is paused"},
		"a pause is lost": {checkRoom, func(t *tale, spoiled bool) {
			t.answered(request{verb: pauseAgent, status: either(spoiled, http.StatusOK, http.StatusServiceUnavailable)})
			t.start("a", "", 1)
			t.answered(request{verb: resumeAgent})
		}, "after a pause"},

		"out of order in a scope": {checkOrder, func(t *tale, spoiled bool) {
			t.wait("a", "ann")
			t.wait("b", "ann")
			t.dispatch(either(spoiled, "b", "a"), 1)
		}, "its own scope"},
		"a start passes its scope's entry": {checkOrder, func(t *tale, spoiled bool) {
			t.wait("a", "ann")
			t.start("b", either(spoiled, "ann", "bob"), 1)
		}, "its own scope"},
		"an idle scope is passed": {checkOrder, func(t *tale, spoiled bool) {
			t.start("a", either(spoiled, "eve", "ann"), 1)
			t.wait("b", "ann")
			t.wait("c", "bob")
			t.dispatch("c", 2)
		}, "scope was idle"},
		"an ending that the writer's lane proves it knew": {checkOrder, func(t *tale, spoiled bool) {
			t.start("a", "ann", 1)
			t.wait("b", "ann")
			t.wait("c", "bob")
			t.complete("a")
			t.dispatch("c", either[uint32](spoiled, 1, 2))
		}, "scope was idle"},
		"an ending that the writer's guard proves it knew": {checkOrder, func(t *tale, spoiled bool) {
			t.start("a", "ann", 1)
			t.wait("b", "ann")
			t.wait("c", "bob")
			t.complete("a")
			t.wait("d", "ann")
			t.dispatch("c", 2).batched = !spoiled
		}, "scope was idle"},
		"a start takes the last room": {checkOrder, func(t *tale, spoiled bool) {
			t.concurrency = either(spoiled, 1, 2)
			t.wait("a", "")
			t.start("b", "", 1)
		}, "took the room"},
		"an interrupt does not run next": {checkOrder, func(t *tale, spoiled bool) {
			t.start("a", "ann", 1)
			t.wait("b", "ann")
			t.interrupt("c", "ann", "a")
			t.interrupted("a")
			t.dispatch(either(spoiled, "b", "c"), 1)
		}, "its own scope"},
		"an interrupt cancels nothing": {checkOrder, func(t *tale, spoiled bool) {
			t.start("a", "ann", 1)
			t.interrupt("b", "ann", either(spoiled, "", "a"))
		}, "interrupts 0"},
		"an interrupt hits another scope": {checkOrder, func(t *tale, spoiled bool) {
			t.start("a", "ann", 1)
			t.interrupt("b", either(spoiled, "bob", "ann"), "a")
		}, "interrupts 1"},
		"an interruption from nowhere": {checkOrder, func(t *tale, spoiled bool) {
			if t.start("a", "", 1); !spoiled {
				t.interrupt("a2", "", "a")
			}
			t.interrupted("a")
		}, "no entry asked"},
		"a steer goes to the back": {checkOrder, func(t *tale, spoiled bool) {
			if t.start("a", "", 1); !spoiled {
				t.complete("a")
			}
			t.enqueue("a2", "", api.Steer, logged{})
		}, "steers 0"},
		"an entry pushes in": {checkOrder, func(t *tale, spoiled bool) { t.enqueue("a", "", api.Queue, logged{front: spoiled}) }, "at the front"},
		"queued against its will": {checkOrder, func(t *tale, spoiled bool) {
			t.enqueue("a", "", either(spoiled, api.Reject, api.Queue), logged{})
		}, "did not ask"},

		"seen beyond the concurrency": {checkWitnesses, func(t *tale, spoiled bool) {
			t.concurrency = either(spoiled, 1, 2)
			t.run("a", "")
			t.run("b", "")
			t.seen("a", "b", "a")
		}, "beside 1 others"},
		"seen together in a scope": {checkWitnesses, func(t *tale, spoiled bool) {
			t.run("a", "ann")
			t.run("b", either(spoiled, "ann", "bob"))
			t.seen("a", "b", "a")
		}, "in one scope"},
		"seen out of order": {checkWitnesses, func(t *tale, spoiled bool) {
			t.run("a", "ann")
			t.run("b", "ann")
			t.seen(either(spoiled, "b", "a"), either(spoiled, "a", "b"))
		}, "in one scope"},
		"a withdrawn message is seen": {checkWitnesses, func(t *tale, spoiled bool) {
			t.wait("a", "")
			if t.withdraw("a"); spoiled {
				t.seen("a")
			}
		}, "no turn ran"},
		"a steer is heard twice": {checkWitnesses, steeredModel("a a2 a2 a3"), "twice"},
		"a steer is not heard":   {checkWitnesses, steeredModel("a a3"), "never seen with"},
		"steers change places":   {checkWitnesses, steeredModel("a a3 a2"), "never seen with"},
		"another's message":      {checkWitnesses, steeredModel("b a a2 a3"), "from elsewhere"},

		"another scope's note": {checkPrivacy, func(t *tale, spoiled bool) {
			t.run("a", "ann")
			t.run("b", either(spoiled, "bob", "ann"))
			t.found("b", "a")
		}, "is another's"},
		"another conversation's note": {checkPrivacy, func(t *tale, spoiled bool) {
			t.shared = !spoiled
			t.run("a", "")
			t.run("b", "")
			t.found("b", "a")
		}, "is another's"},
		"a note is lost": {checkPrivacy, func(t *tale, spoiled bool) {
			t.run("a", "ann")
			t.run("b", either(spoiled, "ann", "bob"))
			t.found("b")
		}, "not that of a"},
	} {
		for _, spoiled := range []bool{false, true} {
			story := newTale()
			c.tell(story, spoiled)
			if found := strings.Join(c.check(story.audited()), "\n"); (found != "") != spoiled || (spoiled && !strings.Contains(found, c.want)) {
				t.Errorf("%s, spoiled %t: found %q; the fault is %q", name, spoiled, found, c.want)
			}
		}
	}
}

func steeredModel(misheard string) func(*tale, bool) {
	return func(t *tale, spoiled bool) {
		t.kind = modelAgent
		t.run("b", "")
		t.start("a", "", 1)
		for _, input := range []string{"a2", "a3"} {
			t.steer(input, "a")
			t.read(input)
		}
		t.complete("a")
		t.seen("b", "a", either(spoiled, misheard, "a a2 a3"))
	}
}

func either[T any](spoiled bool, wrong, right T) T {
	if spoiled {
		return wrong
	}
	return right
}

func TestAMissionMustShowItsScope(t *testing.T) {
	story := newTale()
	story.run("a", "ann")
	h := story.audited()
	if story.missions[0].Scope = "bob"; len(checkAnswers(h)) != 1 {
		t.Errorf("found %q", checkAnswers(h))
	}
}

func TestARunThatLacksAKindOfWorkFallsShort(t *testing.T) {
	found := strings.Join(tallyOf(goodHistory(), readCounts{}).shortfalls(0, 0), "\n")
	for _, name := range queueWork {
		if !strings.Contains(found, "queues: "+name+":") {
			t.Errorf("a run with no queues had enough %s", name)
		}
	}
	for _, name := range waitWork {
		if !strings.Contains(found, "waits: "+name+":") {
			t.Errorf("a run with no waits had enough %s", name)
		}
	}
}
