package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/tools/clock"
	"github.com/houston/houston/services/runner/internal/tools/delegate"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// These are the results of calls that have none of a tool's. They are derived again for a turn
// that ended with calls open, so changing a word breaks stored signatures, unless the tools change with it.
var (
	resultUnknown = tool.Errorf("Outcome unknown: the call was started and then interrupted, so it may or may not have taken effect. " +
		"Find out which before you repeat it.")
	resultNotStarted = tool.Errorf("Not started: the turn ended before this call ran. It had no effect.")
	resultOvertaken  = tool.Errorf("Not started: it came after a call that was denied, or after a question. It had no effect.")
	resultDenied     = tool.Errorf("Denied: the user did not approve this call. It had no effect.")
	resultExpired    = tool.Errorf("Declined: nobody answered the request for approval in time. The call had no effect.")
	resultWaitCut    = tool.Errorf("Cut short: the turn ended before this wait was over.")
	resultChildCut   = tool.Errorf("Cut short: the turn ended before the agent answered. It may have done some or all of the work.")
	resultAnswered   = tool.Result{Content: "The question was sent."}
	resultUnanswered = tool.Result{Content: "The user did not answer."}
)

// call is a model's request to run a tool, and what the ledger says of it.
type call struct {
	*eventsv1.ToolCall
	// sent is the call as the provider sees it. Its arguments, which the tool gets too, are {} if malformed.
	sent      *eventsv1.ToolCall
	malformed bool
	// repeat says that it is another call of the reply once more.
	repeat  bool
	started bool
	began   time.Time
	// task is what a remote agent has accepted for it.
	task   *eventsv1.Child
	result *eventsv1.ToolEnded

	// waitsFor is the kind of interaction on which its turn ended, if any.
	waitsFor string
	// question is what it asked the user.
	question string
	// carried says that an earlier turn made the call. The message that began this one then
	// either gave it a verdict in place of running, or lets it run.
	carried bool
	verdict *tool.Result
	// doubted says that a turn which is lost from the log may have started it.
	doubted bool
}

// doubt marks the calls that a turn left open, if the log may have lost the word that they started.
func doubt(open []*call, past runtimes.Past) {
	for _, c := range open {
		c.doubted = c.doubted || past.Doubted
		c.started = c.started || past.Ended.GetError() == events.CauseLoss
	}
}

// carry applies a person's message to the calls that were left waiting for one.
func carry(calls []*call, message *eventsv1.Started) {
	asPlanned := true
	for _, c := range calls {
		var approved, expired bool
		for _, answer := range message.GetApprovals() {
			if answer.GetId() == c.GetLedgerId() {
				approved, expired = approved || answer.GetApproved(), expired || answer.GetExpired()
			}
		}
		switch c.carried = true; {
		case c.waitsFor == api.InteractionQuestion && blank(message.GetInput()):
			c.verdict, asPlanned = &resultUnanswered, false
		case c.waitsFor == api.InteractionQuestion:
			c.verdict, asPlanned = &resultAnswered, false
		case c.waitsFor == api.InteractionApproval && expired:
			c.verdict, asPlanned = &resultExpired, false
		case c.waitsFor == api.InteractionApproval && !approved:
			c.verdict, asPlanned = &resultDenied, false
		case c.waitsFor == "" && !asPlanned:
			c.verdict = &resultOvertaken
		}
	}
}

// markRepeats finds the calls that a server sent twice under one id, or under none: those that are
// the same as an earlier one, and the empty announcement of another.
func markRepeats(calls []*call) {
	type identity struct{ id, name, args string }
	seen, filled := map[identity]bool{}, map[identity]bool{}
	for _, c := range calls {
		var args bytes.Buffer
		_ = json.Compact(&args, []byte(c.sent.GetArgs())) // They are JSON by now.
		key := identity{c.GetId(), c.GetName(), args.String()}
		c.repeat, seen[key], seen[identity{"", key.name, key.args}] = seen[key], true, true
		if key.id != "" && key.args != "{}" {
			filled[identity{key.id, key.name, "{}"}] = true
		}
	}
	for _, c := range calls {
		c.repeat = c.repeat || filled[identity{c.GetId(), c.GetName(), c.sent.GetArgs()}]
	}
}

// leftOpen is the result of a call whose turn ended before it got one.
func (c *call) leftOpen() tool.Result {
	if !c.started {
		return *cmp.Or(c.verdict, &resultNotStarted)
	}
	switch c.GetName() {
	case clock.Sleep.Name, clock.WaitForSignal.Name:
		return resultWaitCut
	case delegate.Name:
		return resultChildCut
	}
	return resultUnknown
}

func (c *call) ended(result tool.Result) *eventsv1.ToolEnded {
	return &eventsv1.ToolEnded{Id: c.GetLedgerId(), Name: c.GetName(), IsError: result.IsError, Content: result.Content}
}

// arguments returns what the model wrote, if it is a JSON object. Writing nothing counts as one.
func arguments(call *eventsv1.ToolCall) (args string, ok bool) {
	// Decoding, unlike validating, finds a number such as 1e999, which llama.cpp refuses when it comes back.
	var fields map[string]any
	switch args = strings.TrimSpace(call.GetArgs()); {
	case args == "", args == "null":
		return "{}", true
	case json.Unmarshal([]byte(args), &fields) != nil || hasHalfCharacter(args):
		return "{}", false
	}
	return args, true
}

// escapes matches a surrogate pair, half of one, or any other escape.
var escapes = regexp.MustCompile(`\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u[dD][89a-fA-F]..|\\.`)

// hasHalfCharacter finds what Go takes for JSON, and servers refuse when it comes back.
func hasHalfCharacter(args string) bool {
	return strings.Contains(args, `\u`) && slices.ContainsFunc(escapes.FindAllString(args, -1), func(escape string) bool { return len(escape) == len(`\ud800`) })
}

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// newCall puts a call in the form that any provider takes, whatever its model wrote.
func newCall(asked *eventsv1.ToolCall) *call {
	args, ok := arguments(asked)
	name := notInName.ReplaceAllString(cmp.Or(asked.GetName(), "_"), "_")
	sent := &eventsv1.ToolCall{Id: asked.GetLedgerId(), Name: name[:min(len(name), 64)], Args: args}
	return &call{ToolCall: asked, sent: sent, malformed: !ok}
}
