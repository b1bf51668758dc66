//go:build chaos

package chaos

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// goodPool has a run whose first worker is killed in a fan. The second thinks again, pays, and hears a child.
func goodPool() *draft {
	const input, result = "job", "[v2][OutcomeUnknown][v3][null]"
	d, turn, child := newDraft(), turnID{"m", 1}, turnID{"c", 1}
	d.kind, d.pooled, d.waiters = scribeAgent, d.waiters, nil
	session, write := "one", uint32(0)
	wrote := func(mark, kind, call, content string, facts workerFacts) *logged {
		write++
		facts.session, facts.write, facts.part = session, write, 1
		e := d.add(mark, kind, turn, 1, waitFacts{call: call, content: content})
		e.workerFacts = facts
		return e
	}
	run := func(mark, step, key, value string, given ...string) {
		start := wrote(mark, toolStarted, key, "", workerFacts{tool: step})
		d.deeds = append(d.deeds, deed{Input: input, Step: step, Given: given, Worker: session, Key: key, value: value, at: d.began.Add(start.at + draftStep/2)})
	}
	use := func(label string) { wrote("used "+label, replied, "", "", workerFacts{label: label}) }

	d.start("start", turn, input, waitFacts{})
	run("thinks", thinkStep, "t", "v0")
	use("v0")
	run("pays", payStep, "p", "v1")
	d.intents = map[attempt]intent{{session, "p"}: {Worker: session, at: d.began.Add(d.event("pays").at)}}
	at := d.event("pays").at + draftStep/2
	d.faults = []fault{{role: "worker", kind: kill, victims: []string{session}, from: at, struck: at, to: at + draftStep}}
	d.add("lost", dismissed, turn, 1, waitFacts{}).workerFacts = workerFacts{session: session, lost: true}
	session, write = "two", 0
	run("thinks again", thinkStep, "t", "v2")
	use("v2")
	wrote("thought", toolEnded, "t", `"v2"`, workerFacts{tool: thinkStep})
	wrote("unknown", toolEnded, "p", "", workerFacts{tool: payStep, failure: "OutcomeUnknown"})
	run("pays more", payStep, "q", "v3", "v2", "OutcomeUnknown")
	wrote("paid", toolEnded, "q", `"v3"`, workerFacts{tool: payStep})
	d.add("delegates", toolStarted, turn, 1, waitFacts{call: "d"}).workerFacts = workerFacts{tool: "delegate", childInput: "child"}
	d.suspend("waits", turn, storedWait{kind: api.WaitChildren, children: []*eventsv1.Child{{CallId: "d", Agent: d.id, Id: child.mission}}})
	d.start("child", child, "child", waitFacts{parent: turn.mission})
	d.add("child slept", toolEnded, child, 1, waitFacts{call: "s", content: "null"})
	d.add("", replied, child, 1, waitFacts{}).label = usageLabel("child", 0)
	d.end("child ended", child, "[null]", waitFacts{})
	d.wake("waits", turn, byChildren, map[string]string{"d": "child ended"})
	d.add("heard", toolEnded, turn, 1, waitFacts{call: "d", content: `"[null]"`})
	session, write = "three", 0
	for word := range wordsIn(result) {
		use(usageLabel(input, word))
	}
	d.end("end", turn, result, waitFacts{})

	of := func(kind api.FrameType, data string) frame {
		return frame{Frame: api.Frame{Type: kind, Data: json.RawMessage(data)}}
	}
	text := func(piece string) frame { return of(api.FrameText, harness.JSON(piece)) }
	d.missions = []*mission{
		{api.Mission{ID: turn.mission, Usage: api.Usage{OutputTokens: 6}}, []frame{
			text("(v0a)"), of(api.FrameSync, `{"partial":""}`), text("(v2a)(v2b)"), of(api.FrameWaiting, `{"kind":"worker"}`),
			text("[v2][OutcomeUnknown][v3]"), of(api.FrameWaiting, `{"kind":"children"}`), text("[null]"),
		}, []storedTurn{{suspensions: 1}}},
		{api.Mission{ID: child.mission, Usage: api.Usage{OutputTokens: 1}}, []frame{text("[null]")}, nil},
	}
	return d
}

func TestChecksJudgeWorkers(t *testing.T) {
	dropFrame := func(i int) func(*draft) {
		return func(d *draft) { d.missions[0].replay = slices.Delete(d.missions[0].replay, i, i+1) }
	}
	repeatFrame := func(i int) func(*draft) {
		return func(d *draft) { d.missions[0].replay = append(d.missions[0].replay, d.missions[0].replay[i]) }
	}
	drop := func(mark string) func(*draft) {
		return func(d *draft) { d.log = slices.Delete(d.log, d.marks[mark], d.marks[mark]+1) }
	}
	repeat := func(mark string) func(*draft) {
		return func(d *draft) {
			again := *d.event(mark)
			again.position++
			d.log = slices.Insert(d.log, d.marks[mark]+1, again)
		}
	}
	instead := func(role string, kind faultKind) func(*draft) {
		return func(d *draft) { d.faults[0].role, d.faults[0].kind = role, kind }
	}
	for name, c := range map[string]struct {
		check  func(*history) findings
		change func(*draft)
		// want is a part of the finding, or empty if the history is still good.
		want string
	}{
		"a payment ran twice":      {checkSteps, func(d *draft) { d.deeds = append(d.deeds, d.deeds[1]) }, "ran twice"},
		"twice, under another key": {checkSteps, func(d *draft) { d.deeds[3].Given = nil }, "ran twice"},
		"no intent":                {checkSteps, func(d *draft) { d.deeds[1].Key = "other" }, "before its intent"},
		"a late intent":            {checkSteps, func(d *draft) { d.event("pays").at += draftStep }, "before its intent"},
		"two ends":                 {checkSteps, repeat("paid"), "has 2 ends"},
		"a start after the end":    {checkSteps, func(d *draft) { d.event("pays more").call = "t" }, "does not follow"},

		"another step's result":     {checkResults, func(d *draft) { d.deeds[2].value, d.deeds[3].value = "v3", "v2" }, "never gave"},
		"an answer from a lost try": {checkResults, func(d *draft) { d.event("end").result = "[v0][OutcomeUnknown][v3][null]" }, "its stored outcomes"},
		"a step from a lost try":    {checkResults, func(d *draft) { d.deeds[3].Given[0] = "v0" }, "was given [v0]"},
		"a result given too early":  {checkResults, func(d *draft) { d.deeds[1].Given = []string{"v2"} }, "was given [v2]"},
		"a step of no turn":         {checkResults, func(d *draft) { d.deeds[0].Input = "other" }, "no turn did"},

		"no fault":                {checkUnknowns, func(d *draft) { d.faults = nil }, "no fault explains"},
		"another worker's death":  {checkUnknowns, func(d *draft) { d.faults[0].victims = []string{"two"} }, "no fault explains"},
		"the same, before it ran": {checkUnknowns, func(d *draft) { d.faults[0].victims, d.deeds = []string{"two"}, nil }, "no fault explains"},
		"a start stored late":     {checkUnknowns, func(d *draft) { d.event("pays").at += time.Minute; d.event("unknown").at += time.Minute }, ""},
		"a later death":           {checkUnknowns, func(d *draft) { d.faults[0].from = time.Minute }, "no fault explains"},
		"a death long before":     {checkUnknowns, func(d *draft) { d.faults[0].from, d.faults[0].to = -time.Minute, -workerLease }, "no fault explains"},
		"a runner's pause":        {checkUnknowns, instead("runner", pause), "no fault explains"},
		"a gateway's death":       {checkUnknowns, instead("gateway", kill), "no fault explains"},
		"a gateway's pause":       {checkUnknowns, instead("gateway", pause), ""},
		"a drain in time":         {checkUnknowns, instead("worker", terminate), "no fault explains"},
		"a drain out of time":     {checkUnknowns, func(d *draft) { d.faults[0].kind, d.faults[0].struck = terminate, time.Minute }, ""},
		"the session went on":     {checkUnknowns, func(d *draft) { d.event("unknown").session = "one" }, "no fault explains"},
		"an idempotent step":      {checkUnknowns, func(d *draft) { d.event("thought").failure = "OutcomeUnknown" }, "a step think"},

		"a try not taken back":    {checkOutputs, dropFrame(1), "the steps of job show"},
		"a step's text lost":      {checkOutputs, dropFrame(2), "the steps of job show"},
		"a step's text twice":     {checkOutputs, repeatFrame(2), "the steps of job show"},
		"text lost":               {checkOutputs, dropFrame(4), "outside its steps"},
		"text twice":              {checkOutputs, repeatFrame(4), "outside its steps"},
		"text twice, then cancel": {checkOutputs, func(d *draft) { d.event("end").status = api.Canceled; repeatFrame(4)(d) }, "outside its steps"},
		"usage twice":             {checkOutputs, repeat("used v0"), "has the usage"},
		"usage lost":              {checkOutputs, drop("used job/1"), "has the usage"},
		"a step's usage lost":     {checkOutputs, drop("used v2"), "has the usage"},
		"usage of nothing":        {checkOutputs, func(d *draft) { d.event("used v0").label = "v9" }, "has the usage"},
		"a wrong sum":             {checkOutputs, func(d *draft) { d.missions[0].Usage.OutputTokens++ }, "shows 7 tokens"},

		"a write twice":       {checkSessions, repeat("paid"), "follows part"},
		"a late write":        {checkSessions, func(d *draft) { d.event("paid").write = 1 }, "follows part"},
		"after its dismissal": {checkSessions, func(d *draft) { d.event("thinks again").session = "one" }, "was over"},
		"after its leg":       {checkSessions, func(d *draft) { d.event("used job/0").session = "two" }, "was over"},
		"no dismissal":        {checkSessions, drop("lost"), "two sessions"},

		"no child":            {checkPoolWaits, func(d *draft) { d.event("child").parent = "" }, "has 0 children"},
		"not the child's own": {checkPoolWaits, func(d *draft) { d.event("heard").content = `"[v0]"` }, "answered"},
		"woken twice":         {checkPoolWaits, repeat("waits woken"), "woken twice"},
	} {
		d := goodPool()
		if found := c.check(d.history); len(found) > 0 {
			t.Errorf("%s: the good history gave %q", name, found)
		}
		c.change(d)
		if found := strings.Join(c.check(d.history), "\n"); !strings.Contains(found, c.want) || (found == "") != (c.want == "") {
			t.Errorf("%s: found %q, want %q", name, found, c.want)
		}
	}
}

func TestATurnIsGivenUpOnlyAfterItsWorkers(t *testing.T) {
	for lost, want := range map[int]bool{3: false, 4: true} {
		if explained(scribeAgent, storedTurn{cause: "gave up after 5 workers stopped while running this turn", workersLost: lost}) != want {
			t.Errorf("a failure after %d dismissals is explained: %t", lost, !want)
		}
	}
}

func TestARunMustExerciseWorkers(t *testing.T) {
	const idle, unhurt = "workers: payments: there were none", "workers: sessions lost: there were none"
	d := goodPool()
	if found := tallyOf(d.history, readCounts{}).shortfalls(0, 0); slices.Contains(found, idle) || slices.Contains(found, unhurt) {
		t.Errorf("a run that paid and lost a worker gave %q", found)
	}
	d.deeds, d.event("lost").lost = nil, false
	if found := tallyOf(d.history, readCounts{}).shortfalls(0, 0); !slices.Contains(found, idle) || !slices.Contains(found, unhurt) {
		t.Errorf("a run that did neither gave %q", found)
	}
}
