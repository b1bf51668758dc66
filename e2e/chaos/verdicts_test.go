//go:build chaos

package chaos

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/pkg/api"
)

// goodHistory has two missions of one agent: "a" pays, completes and is delivered, and "b" is canceled.
func goodHistory() *history {
	const s = time.Second
	a, b := turnID{"a", 1}, turnID{"b", 1}
	endedA, endedB := api.Mission{ID: "a", Turn: 1, Status: api.Completed, Result: "one"}, api.Mission{ID: "b", Turn: 1, Status: api.Canceled}
	at := func(seq int, kind api.FrameType, data string, ended *api.Mission) frame {
		return frame{api.Frame{Seq: seq, Type: kind, Data: json.RawMessage(data), Mission: ended}, data + "\n"}
	}
	frames := func() []frame {
		return []frame{
			at(1, api.FrameUser, `{"content":"one"}`, nil),
			at(2, api.FrameToolStart, `{"id":"c","name":"bank__pay","args":{"payment":"one/0"}}`, nil), at(3, api.FrameToolEnd, `{"id":"c","name":"bank__pay"}`, nil),
			at(4, api.FrameText, `"one"`, nil), at(5, api.FrameDone, "null", &endedA),
		}
	}
	return &history{
		agents: []*agentHistory{{
			kind: modelAgent,
			requests: []request{
				{verb: startTurn, call: 1 * s, ret: 2 * s, input: "one", status: 202, answer: view{a, api.Running}},
				{verb: startTurn, call: 3 * s, ret: 4 * s, input: "refused", status: 409, code: api.CodeAgentBusy},
				{verb: readMission, call: 7 * s, ret: 8 * s, mission: "a", status: 200, answer: view{a, api.Completed}},
				{verb: startTurn, call: 9 * s, ret: 10 * s, input: "two", status: 202, answer: view{b, api.Running}},
				{verb: cancelTurn, call: 11 * s, ret: 12 * s, mission: "b", status: 200, answer: view{b, api.Canceled}},
			},
			watches: []watch{{turn: a, frames: frames(), ended: 6 * s}},
			missions: []*mission{
				{endedA, frames(), []storedTurn{{turnID: a, input: "one", endings: []api.Status{api.Completed}, result: "one", claims: 1, webhook: true, delivered: true}}},
				{endedB, []frame{at(1, api.FrameUser, `{"content":"two"}`, nil), at(2, api.FrameDone, "null", &endedB)}, []storedTurn{{turnID: b, input: "two", endings: []api.Status{api.Canceled}}}},
			},
		}},
		posts:   map[turnID][]post{a: {{"d", api.Completed, false}, {"d", api.Completed, true}}},
		effects: map[string]int{"one/0": 1},
	}
}

// specimen is a good history, with its parts at hand for spoiling.
type specimen struct {
	*history
	*agentHistory
	first *storedTurn
}

func TestChecksJudgeHistories(t *testing.T) {
	linearizable := func(h *history) findings {
		found, _ := checkLinearizable(h)
		return found
	}
	staleRead := func(faults ...fault) func(specimen) {
		return func(s specimen) { s.requests[2].answer.status, s.faults = api.Running, faults }
	}
	for name, c := range map[string]struct {
		check  func(*history) findings
		change func(specimen)
		// want is a part of the finding, or empty if the history is still good.
		want string
	}{
		"two turns at once": {linearizable, func(s specimen) {
			s.requests[3].call, s.requests[3].ret, s.requests[2].answer.status, s.watches = 3*time.Second, 4*time.Second, api.Running, nil
		}, "Illegal"},
		"busy while idle":      {linearizable, func(s specimen) { s.requests[1].call, s.requests[1].ret = 7*time.Second, 8*time.Second }, "Illegal"},
		"a 502 that applied":   {linearizable, func(s specimen) { s.requests[3].status, s.requests[4].status = 502, 0 }, ""},
		"a 503 start applied":  {linearizable, func(s specimen) { s.requests[3].status = 503 }, "was stored, though"},
		"a 503 cancel applied": {linearizable, func(s specimen) { s.requests[4].status = 503 }, "was canceled, though"},
		"two cancels won":      {linearizable, func(s specimen) { s.requests = append(s.requests, s.requests[4]) }, "Illegal"},
		"a cancel that lost":   {linearizable, func(s specimen) { s.missions[1].turns[0].endings[0] = api.Completed }, "not its ending"},
		"a 500":                {linearizable, func(s specimen) { s.requests[2].status = 500 }, "status 500"},
		"a stale read":         {linearizable, staleRead(), "Illegal"},
		"stale in the window":  {linearizable, staleRead(fault{kind: cut, to: 9 * time.Second, led: []int{0}}), ""},
		"stale for over 2 s": {linearizable, func(s specimen) {
			staleRead(fault{kind: cut, to: 9 * time.Second, led: []int{0}})(s)
			s.requests[2].call, s.requests[2].ret = 8100*time.Millisecond, 8200*time.Millisecond
		}, "Illegal"},
		"stale after the window": {linearizable, staleRead(fault{kind: cut, to: time.Second, led: []int{0}}), "Illegal"},
		"stale after a kill":     {linearizable, staleRead(fault{kind: kill, to: 9 * time.Second, led: []int{0}}), "Illegal"},
		"stale elsewhere":        {linearizable, staleRead(fault{kind: cut, to: 9 * time.Second, led: []int{1}}), "Illegal"},

		"a lost turn":      {checkEndings, func(s specimen) { s.missions = s.missions[:1] }, "is lost"},
		"no ending":        {checkEndings, func(s specimen) { s.first.endings = nil }, "has the endings"},
		"two endings":      {checkEndings, func(s specimen) { s.first.endings = append(s.first.endings, api.Failed) }, "has the endings"},
		"a key used twice": {checkEndings, func(s specimen) { s.missions[1].turns[0].input = "one" }, "went to both"},
		"a wrong result":   {checkEndings, func(s specimen) { s.first.result = "two" }, "answered"},
		"a failure":        {checkEndings, func(s specimen) { s.first.endings[0] = api.Failed }, "failed"},

		"a gap":                   {checkStreams, func(s specimen) { s.watches[0].frames = s.watches[0].frames[1:] }, "a replay gives"},
		"a repeat":                {checkStreams, func(s specimen) { s.watches[0].after = 1 }, "a replay gives"},
		"a stream hangs":          {checkStreams, func(s specimen) { s.watches[0].ended = 0 }, "never gave"},
		"a step stored twice":     {checkStreams, func(s specimen) { s.missions[0].replay[2], s.watches = s.missions[0].replay[1], nil }, "twice"},
		"a gap in a replay":       {checkStreams, func(s specimen) { s.missions[0].replay, s.watches = slices.Delete(s.missions[0].replay, 3, 4), nil }, "add up to"},
		"a steer with no frame":   {checkStreams, func(s specimen) { s.first.steers = []string{"more"} }, "tell of"},
		"an ending with no frame": {checkStreams, func(s specimen) { s.missions[1].replay = s.missions[1].replay[:1] }, "tell of"},

		"a webhook never sent": {checkWebhooks, func(s specimen) { clear(s.posts) }, "has delivered true"},
		"given up early":       {checkWebhooks, func(s specimen) { s.first.delivered, s.first.lastError = false, "500" }, "has delivered false"},
		"another ending sent":  {checkWebhooks, func(s specimen) { s.posts[s.first.turnID][0].status = api.Failed }, "its webhooks were"},
		"a webhook unasked":    {checkWebhooks, func(s specimen) { s.first.webhook = false }, "no such ending"},
		"a webhook forgotten":  {checkWebhooks, func(s specimen) { s.requests[3].webhook = true }, "has delivered false"},

		"a call ran twice":   {checkEffects, func(s specimen) { s.effects["one/0"]++ }, "ran 2 times"},
		"no intent":          {checkEffects, func(s specimen) { s.effects["two/0"]++ }, "stored: false"},
		"a result of no run": {checkEffects, func(s specimen) { clear(s.effects) }, "never ran"},
	} {
		h := goodHistory()
		if found := c.check(h); len(found) > 0 {
			t.Errorf("%s: the good history gave %q", name, found)
		}
		c.change(specimen{h, h.agents[0], &h.agents[0].missions[0].turns[0]})
		if found := strings.Join(c.check(h), "\n"); !strings.Contains(found, c.want) || (found == "") != (c.want == "") {
			t.Errorf("%s: found %q, want %q", name, found, c.want)
		}
	}
	if found := tallyOf(goodHistory(), readCounts{}).shortfalls(2, 0); len(found) == 0 {
		t.Error("a run with no faults did enough")
	}
}
