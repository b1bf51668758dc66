package model

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/provider"
	"github.com/houston/houston/services/runner/internal/tools/delegate"
)

// These stand for the answer of a turn that has none, so that roles alternate and the model knows
// what happened. Later thinking is signed over them: changing a word breaks stored conversations.
const (
	noteCanceled = "[No answer: this turn was canceled.]"
	noteFailed   = "[No answer: this turn failed.]"
	noteEmpty    = "[No answer.]"
	// noteLost is for a turn whose replies may be gone too, so that no open call shows what it did.
	noteLost = "[Outcome unknown: a part of this turn was lost. It may have called tools that are not shown here, so check before repeating anything.]"
	// noteInterrupted follows as much of the answer as the user saw.
	noteInterrupted = "[The user interrupted this turn.]"
)

// origin is all that a reply's blocks are bound to, beside the messages before them.
//
// A transcript depends only on the log and on the origin. So blocks that are signed over a prefix
// are only ever sent behind that very prefix, however often an agent's settings go back and forth.
type origin struct{ kind, provider, model, prefix string }

func (o origin) sameModel(reply *eventsv1.Reply) bool {
	return o == origin{reply.GetKind(), reply.GetProvider(), reply.GetModel(), o.prefix}
}

// fingerprint identifies what comes before the transcript in a request. It is stored.
func fingerprint(request provider.Request) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%d:%s", len(request.Instructions), request.Instructions)
	for _, tool := range request.Tools {
		for _, field := range []string{tool.Name, tool.Description, string(tool.Schema)} {
			fmt.Fprintf(hash, "%d:%s", len(field), field)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// erasedBefore extends the fingerprint of a conversation from which turns are gone, so that no
// reply which was signed over those turns counts as this transcript's own. None is signed over what precedes a fresh start.
func erasedBefore(history []runtimes.Past, current *eventsv1.Started) (gaps string) {
	var last uint64
	if len(history) > 0 && freshStart(history[0].Steps) >= 0 {
		last = history[0].Command.GetPrevious().GetEnd()
	}
	for _, turn := range append(slices.Clip(history), runtimes.Past{Command: current}) {
		switch erased := turn.Command.GetPrevious().GetEnd(); {
		case erased == last, turn.Command.GetInherited() != nil:
		case last == 0:
			gaps += fmt.Sprintf("@%d", erased)
		default:
			gaps += fmt.Sprintf("@%d-%d", last, erased)
		}
		last = turn.End
	}
	return gaps
}

// transcript is the fold of a conversation's events. It only grows, until it is compacted.
type transcript struct {
	origin   origin
	messages []provider.Message
	// unsent is the user's message that no reply has followed yet.
	unsent userMessage
	// calls are those of the last reply, while any of them lacks a result.
	calls []*call

	mode modeState
	// unattended counts the latest turns in a row that began with approvals which had expired.
	unattended int
	// task is the latest input, and steers the messages that have been sent to the model since.
	task, steers string
	// briefed says that this turn needs no more briefing, and told is the last one's workspace.
	briefed bool
	told    string
	// toldOutput is the last briefing that gave a schema, while that holds.
	toldOutput string
	size       size
	// window is the model's, as a call of this conversation showed it, or 0.
	window int
	album  album
}

// fold makes the transcript of a turn that has come so far, after the turns that [sinceCompaction] gave.
func fold(from origin, history []runtimes.Past, info runtimes.Info, recorded []*eventsv1.Event) *transcript {
	t := &transcript{origin: from}
	if freshStart(recorded) < 0 {
		t.origin.prefix += erasedBefore(history, info.Command)
	}
	var before *runtimes.Past
	for i, past := range history {
		t.begin(past.MissionID, past.Command, past.Steps, before)
		doubt(t.open(), past)
		before = &history[i]
	}
	doubted := max(info.Doubted, freshStart(recorded)+1) // No call is open at a fresh start.
	t.begin(info.MissionID, info.Command, recorded[:doubted], before)
	doubt(t.open(), runtimes.Past{Doubted: info.Doubted > 0})
	for _, step := range recorded[doubted:] {
		t.apply(step)
	}
	return t
}

type userMessage struct {
	summary  string
	briefing *eventsv1.Briefing
	input    string
	// steers are the messages that came while the turn ran.
	steers string
	// correction asks for an answer that fits the output schema.
	correction string
	files      []*file
}

func (u userMessage) text() string {
	return paragraphs(u.summary, u.briefing.GetWorkspace(), u.briefing.GetMode(), u.input, u.correction, u.steers, u.briefing.GetOutput())
}

func paragraphs(parts ...string) string { return strings.Join(slices.DeleteFunc(parts, blank), "\n\n") }

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// request is the messages to send. Every call must have its result by now.
func (t *transcript) request() []provider.Message { return t.unsent.after(slices.Clip(t.messages)) }

func (u userMessage) after(messages []provider.Message) []provider.Message {
	if text := u.text(); text != "" || len(u.files) > 0 {
		return append(messages, provider.Message{Role: provider.User, Text: text})
	}
	return messages
}

// send makes the user's message a fixed part of the transcript.
func (t *transcript) send() {
	t.album.place(len(t.messages), t.unsent.files)
	t.messages, t.steers, t.unsent = t.unsent.after(t.messages), paragraphs(t.steers, t.unsent.steers), userMessage{}
}

// begin adds a turn, as far as it has come. It first ends the one before, unless it is the retry of that.
func (t *transcript) begin(missionID string, command *eventsv1.Started, steps []*eventsv1.Event, before *runtimes.Past) {
	if before != nil && command.GetRetries() && before.MissionID == missionID && before.Ended.GetStatus() == eventsv1.Status_STATUS_FAILED {
		for _, c := range t.open() {
			// The failed turn may have started the child, and nothing waits for that any more.
			c.doubted = c.doubted || (c.started && c.GetName() == delegate.Name)
		}
	} else {
		if before != nil {
			t.end(*before)
		}
		t.hear(missionID, command)
	}
	for _, step := range steps[max(freshStart(steps), 0):] {
		t.apply(step)
	}
}

// hear adds the message that begins a turn.
func (t *transcript) hear(missionID string, command *eventsv1.Started) {
	t.unsent.input, t.briefed = command.GetInput(), false
	attached := t.album.begin(missionID, command.GetAttachments())
	t.unsent.files = append(t.unsent.files, attached...)
	if task := paragraphs(append(captions(attached), command.GetInput())...); task != "" {
		t.task, t.steers = task, ""
	}
	if t.unattended++; !slices.ContainsFunc(command.GetApprovals(), (*eventsv1.Approval).GetExpired) {
		t.unattended = 0
	}
	t.mode.begin(missionID, command.GetMode())
	carry(t.calls, command)
}

func (t *transcript) apply(step *eventsv1.Event) {
	switch body := step.GetBody().(type) {
	case *eventsv1.Event_Briefing:
		t.unsent.briefing, t.briefed, t.told = body.Briefing, true, cmp.Or(body.Briefing.GetWorkspace(), t.told)
		t.hearOutput(body.Briefing.GetOutput())
	case *eventsv1.Event_Warned:
		t.album.warned[body.Warned] = true
	case *eventsv1.Event_Steered:
		t.unsent.steers = paragraphs(t.unsent.steers, body.Steered.GetInput())
	case *eventsv1.Event_Compacted:
		if body.Compacted.GetStanding() != nil {
			t.startAfresh(t.album.missionID, body.Compacted)
			return
		}
		t.unsent.summary, t.unsent.briefing = body.Compacted.GetSummary(), nil
		t.messages, t.unsent.files = nil, append(t.album.clear(len(t.messages)-1), t.unsent.files...)
		t.briefed, t.told, t.toldOutput, t.size = false, "", "", size{compacted: true, peak: t.size.peak}
	case *eventsv1.Event_Reply:
		if t.origin.sameModel(body.Reply) {
			t.learnWindow(body.Reply)
		}
		if len(body.Reply.GetBlocks()) > 0 {
			t.addReply(body.Reply)
		}
	case *eventsv1.Event_ToolStarted:
		if c := t.find(body.ToolStarted.GetId()); c != nil {
			if c.started, c.began = true, time.Now(); step.GetTime() != nil {
				c.began = step.GetTime().AsTime()
			}
		}
	case *eventsv1.Event_Delegated:
		if c := t.find(body.Delegated.GetCallId()); c != nil {
			c.task = body.Delegated
		}
	case *eventsv1.Event_ToolEnded:
		if c := t.find(body.ToolEnded.GetId()); c != nil {
			c.result = body.ToolEnded
			t.album.returned(c.result.GetFiles())
			if len(t.open()) == 0 {
				t.closeCalls()
			}
		}
	}
}

func (t *transcript) addReply(reply *eventsv1.Reply) {
	t.closeCalls() // Only a result that was lost to damage leaves any.
	t.send()
	t.briefed = true
	own, samePrefix := t.origin.sameModel(reply), reply.GetPrefix() == t.origin.prefix
	message := provider.Message{Role: provider.Assistant, Text: reply.GetText()}
	if own {
		message.Blocks, message.Unbound = reply.GetBlocks(), !samePrefix && kinds[t.origin.kind].signsPrefix
	}
	taken := map[string]bool{"": true}
	for _, asked := range reply.GetToolCalls() {
		c := newCall(asked)
		if own && !message.Unbound && !taken[asked.GetId()] {
			c.sent.Id, taken[asked.GetId()] = asked.GetId(), true
		}
		t.calls, message.ToolCalls = append(t.calls, c), append(message.ToolCalls, c.sent)
	}
	markRepeats(t.calls)
	t.size.witness(reply, t.messages, own && samePrefix)
	if reply.GetMisfit() != "" {
		if t.unsent.correction = correction(reply.GetMisfit()); blank(message.Text) {
			message = provider.Message{Role: provider.Assistant, Text: noteEmpty}
		}
	}
	if own {
		t.album.answered(len(t.messages), reply)
	}
	if len(t.calls) > 0 || !blank(message.Text) {
		t.messages = append(t.messages, message)
	}
	t.size.measure(reply.GetUsage(), len(t.messages))
}

// closeCalls adds the results of the last reply's calls, and derives those that were never stored.
func (t *transcript) closeCalls() {
	if len(t.calls) == 0 {
		return
	}
	message := provider.Message{Role: provider.Tools}
	for _, c := range t.calls {
		result := c.result
		if result == nil {
			result = c.ended(c.leftOpen())
		}
		t.album.place(len(t.messages), t.album.adopt(result.GetFiles(), c))
		message.Question = paragraphs(message.Question, c.question)
		message.Results = append(message.Results, &eventsv1.ToolEnded{
			Id: c.sent.GetId(), Name: c.GetName(), IsError: result.GetIsError(), Content: result.GetContent(),
		})
	}
	t.messages, t.calls = append(t.messages, message), nil
}

// end closes a turn. Only calls that wait for a person stay open, for the next turn to settle.
func (t *transcript) end(past runtimes.Past) {
	ended := past.Ended
	if t.mode.waitingFor = ""; len(ended.GetPending()) > 0 {
		t.mode.waitingFor = ended.GetPending()[0].GetKind()
	}
	waiting := false
	for _, pending := range ended.GetPending() {
		if c := t.find(pending.GetId()); c != nil {
			c.waitsFor, c.question, waiting = pending.GetKind(), pending.GetText(), true
		}
	}
	if waiting {
		return
	}
	t.closeCalls()
	t.send()
	if n := len(t.messages); n == 0 || t.messages[n-1].Role == provider.Assistant {
		return
	}
	answer := ended.GetResult() // A program's turn has a result and no reply.
	switch {
	case ended.GetInterrupted():
		answer = paragraphs(unrecorded(past), noteInterrupted)
	case !blank(answer):
	case ended.GetStatus() == eventsv1.Status_STATUS_CANCELED:
		answer = noteCanceled
	case ended.GetError() == events.CauseLoss:
		answer = noteLost
	case ended.GetStatus() == eventsv1.Status_STATUS_FAILED:
		answer = noteFailed
	default:
		answer = noteEmpty
	}
	t.messages = append(t.messages, provider.Message{Role: provider.Assistant, Text: answer})
}

// unrecorded is the end of what an interrupted turn streamed, which none of its replies holds.
func unrecorded(past runtimes.Past) string {
	var recorded tally
	for _, step := range past.Steps {
		recorded.apply(step)
	}
	// Each call first syncs the text to the replies before it. So if they differ, no call followed the last.
	if rest, follows := strings.CutPrefix(past.Streamed, recorded.text.String()); follows {
		return rest
	}
	return ""
}

func (t *transcript) find(ledgerID string) *call {
	for _, c := range t.calls {
		if c.GetLedgerId() == ledgerID {
			return c
		}
	}
	return nil
}

// open returns the calls that have no result, in order.
func (t *transcript) open() []*call {
	return slices.DeleteFunc(slices.Clone(t.calls), func(c *call) bool { return c.result != nil })
}
