//go:build chaos

package chaos

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/houston/houston/internal/testkit/mockmodel"
)

const (
	planningModel = "planning"
	signalName    = "go"
)

// A plan is an input such as "job-7:pay,sleep,self+remote". Commas part the model's replies, and plus signs
// the calls of one. Like the other agents, the model then answers with its last input.
var planPattern = regexp.MustCompile(`job-[\w.]+:[a-z,+]*`)

// waitLengths are by a plan's word. A doze outlasts the run, so a client has to end it.
var waitLengths = map[string]time.Duration{"sleep": 700 * time.Millisecond, "nap": 3 * time.Second, "doze": 24 * time.Hour, "glance": 500 * time.Millisecond}

// errands are the words that delegate: to whom, and with what plan.
var errands = map[string]struct{ agent, plan string }{
	"clerk": {"clerk", ""}, "sleeper": {"clerk", "sleep"}, "payer": {"clerk", "pay"}, "dozer": {"clerk", "doze"},
	"self": {"lead", "clerk"}, "stuck": {"lead", "dozer"},
	"remote": {"remote", ""}, "held": {"remote", heldPlan}, "lost": {"remote", lostPlan},
}

// modelCall is a tool call as the model knows it.
type modelCall struct {
	// plan is the input that led to it, and length how long it asks to wait.
	plan   string
	length time.Duration
	// input is what it delegates, and payment what it pays.
	input, payment string
	remote         bool

	made, answered time.Time
	// results are the different ones that the model was shown.
	results []string
}

// planner is the model of the agents that wait.
type planner struct {
	mu    sync.Mutex
	calls map[string]modelCall
}

func (p *planner) follow(r *mockmodel.Request, a *mockmodel.Answer) {
	plan, step := "", 0
	for _, m := range r.Messages {
		switch found := planPattern.FindAllString(m.Text, -1); {
		case m.Role == "tool":
			p.hear(m.CallID, m.Text)
		case m.Role == "user" && found != nil:
			plan, step = found[len(found)-1], 0
		case len(m.ToolCalls) > 0:
			step++
		}
	}
	job, rest, _ := strings.Cut(plan, ":")
	steps := strings.FieldsFunc(rest, func(c rune) bool { return c == ',' })
	if step >= len(steps) {
		a.Text(plan)
		return
	}
	for i, word := range strings.Split(steps[step], "+") {
		id, call := fmt.Sprintf("call_%d_%d", r.Number, i), modelCall{plan: plan, length: waitLengths[word], made: time.Now()}
		tool, args := call.spell(word, fmt.Sprintf("%s.%d.%d", job, step, i))
		p.mu.Lock()
		p.calls[id] = call
		p.mu.Unlock()
		a.ToolCall(id, tool, args)
	}
}

// spell takes a name that no other call of any plan has.
func (c *modelCall) spell(word, name string) (tool, args string) {
	if errand, ok := errands[word]; ok {
		c.input, c.remote = name+":"+errand.plan, errand.agent == "remote"
		return "delegate", fmt.Sprintf(`{"agent":%q,"input":%q}`, errand.agent, c.input)
	}
	switch word {
	case "pay":
		c.payment = name
		return payTool, fmt.Sprintf(`{"payment":%q}`, name)
	case "signal":
		return "wait_for_signal", fmt.Sprintf(`{"name":%q}`, signalName)
	case "glance":
		return "wait_for_signal", fmt.Sprintf(`{"name":%q,"timeoutSeconds":%v}`, signalName, c.length.Seconds())
	}
	return "sleep", fmt.Sprintf(`{"seconds":%v}`, c.length.Seconds())
}

func (p *planner) hear(id, result string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if call := p.calls[id]; !slices.Contains(call.results, result) {
		if call.results == nil {
			call.answered = time.Now()
		}
		call.results = append(call.results, result)
		p.calls[id] = call
	}
}

func (p *planner) made() map[string]modelCall {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.calls)
}
