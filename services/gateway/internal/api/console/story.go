package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/houston/houston/internal/domain/approvals"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// In characters, how much a page shows of a message, and of a tool's arguments or result.
const (
	messageLength = 200_000
	toolLength    = 4000
)

type kind string

// The kinds of entry.
const (
	kindInput     kind = "input"
	kindWithdrawn kind = "withdrawn"
	kindText      kind = "text"
	kindThinking  kind = "thinking"
	kindTool      kind = "tool"
	kindOutput    kind = "output"
	kindNote      kind = "note"
	kindFailure   kind = "failure"
)

// entry is one piece of a conversation.
type entry struct {
	id   string
	seq  uint32
	kind kind
	at   time.Time
	text []byte
	// overflow is nil unless the text was streamed.
	overflow *overflow

	call
	attached []attached
	// clipped says that an output is not all there.
	clipped bool
	// fork is set on a turn's last entry.
	fork *forkPoint

	// html is the entry as it was last drawn, or empty once it has changed.
	html string
	// prose draws a text of the agent in its place, in parts.
	prose prose
}

// story is what a mission's events add up to: its conversation, and its timeline. It does no I/O.
type story struct {
	agentID string
	// path is that of the mission's page.
	path    string
	mission api.Mission
	// webhook is the URL in sealedWebhook, once that has been opened.
	sealedWebhook *eventsv1.Webhook
	webhook       string
	entries       []*entry
	// seq is that of the last event told, and moved that of the last command or ending.
	seq, moved uint32
	// position is where in the log the event is that is being told.
	position uint64
	// used is the mission's usage, with the replies of the turn that runs.
	used *eventsv1.Usage
	timeline
	calls
	links
	// queue is what the mission has queued, but for queuedMore, and paused says that its agent starts none of it.
	queue      []queuedMessage
	queuedMore int
	paused     bool
	holdup     missions.Holdup
	// delayed says that all of the queue waits for a time, so that a person may still answer first.
	delayed bool
	// settings are the running leg's, and workerWait is set while the mission has no worker.
	settings   *eventsv1.Settings
	workerWait *api.Wait
	// ask is nil unless the mission waits for a person.
	ask *ask
	// agents are those whose missions the reader may open, and latestVersion is that of this one's.
	agents        []survey.Activity
	latestVersion int
	// asked are the approvals that the ending at the position askedAt left pending, and decided the calls that a person answered.
	asked   []pendingCall
	askedAt uint64
	decided []*entry

	// These are about the latest turn: its text in pieces, and the entry that is being streamed.
	texts   []*entry
	writing *entry
	// leftQuestion says that it ended on a question or a request for approval.
	steerable, planning, leftQuestion bool
}

func newStory(agentID string) *story {
	return &story{agentID: agentID, calls: calls{tools: map[string]*entry{}}}
}

func (s *story) apply(event *eventsv1.Event) {
	if s.seq = event.GetSeq(); event.GetMark().GetHidden() {
		return
	}
	switch body := event.GetBody().(type) {
	case *eventsv1.Event_Started:
		s.settings, s.steerable = body.Started.GetSettings(), body.Started.GetSettings().GetProgram() == ""
		s.begin(event, body.Started)
	case *eventsv1.Event_Steered:
		s.add(event, kindInput, clip(body.Steered.GetInput(), messageLength))
	case *eventsv1.Event_Queued: // A trail shows only those that never ran.
		s.add(event, kindWithdrawn, textOf(body.Queued, messageLength)).attached = s.attachedOf(body.Queued.GetAttachments())
	case *eventsv1.Event_Text:
		s.write(event, kindText, body.Text)
	case *eventsv1.Event_Thinking:
		s.write(event, kindThinking, body.Thinking)
	case *eventsv1.Event_Sync:
		s.dropThinking(event.GetDropThinkingFrom())
		s.replaceText(event, body.Sync)
		if event.GetRestarted() {
			s.add(event, kindNote, "The program was interrupted, and starts again")
		}
	case *eventsv1.Event_Reply:
		s.writing = nil
		s.propose(body.Reply)
		s.count(body.Reply.GetUsage())
	case *eventsv1.Event_Warned:
		s.add(event, kindNote, "Warning: "+clip(body.Warned, toolLength))
	case *eventsv1.Event_ToolStarted:
		s.startTool(event, body.ToolStarted)
	case *eventsv1.Event_ToolEnded:
		s.endTool(event, body.ToolEnded)
	case *eventsv1.Event_Ended:
		if s.settings = nil; events.Suspends(event) {
			s.suspend(event)
		} else {
			s.end(event, body.Ended)
		}
	}
	s.timeline.apply(event)
}

func (s *story) add(event *eventsv1.Event, kind kind, text string) *entry {
	// Neither a place in the list nor a seq is enough alone: entries are withdrawn, and an event may give several.
	e := &entry{id: fmt.Sprintf("entry-%d-%d", event.GetSeq(), len(s.entries)), seq: event.GetSeq(), kind: kind, at: event.GetTime().AsTime(), text: []byte(text)}
	s.entries, s.writing = append(s.entries, e), nil
	return e
}

// move takes the mission from a command or an ending.
func (s *story) move(event *eventsv1.Event) {
	s.mission, s.moved, s.used = view.Mission(s.agentID, event), event.GetSeq(), view.Carried(event).GetUsage()
}

func (s *story) count(usage *eventsv1.Usage) {
	if usage != nil {
		s.used = events.AddUsage(s.used, usage)
		s.mission.Usage, s.mission.Cost = view.Usage(s.used), events.CostOf(s.used)
	}
}

func (s *story) begin(event *eventsv1.Event, started *eventsv1.Started) {
	s.move(event)
	if s.sealedWebhook, s.writing = started.GetMission().GetWebhook(), nil; started.GetWoken() != nil {
		s.takeAnswers(started.GetWoken())
		return
	}
	s.beginMode(started.GetMode())
	s.decide(event, started)
	if started.GetRetries() {
		s.add(event, kindNote, "Retried from its last good step")
	}
	if strings.TrimSpace(started.GetInput()) != "" || len(started.GetAttachments()) > 0 {
		s.add(event, kindInput, clip(started.GetInput(), messageLength)).attached = s.attachedOf(started.GetAttachments())
	}
}

func (s *story) write(event *eventsv1.Event, kind kind, text string) {
	if s.writing == nil || s.writing.kind != kind {
		if s.writing = s.add(event, kind, ""); kind == kindText {
			s.texts = append(s.texts, s.writing)
		}
	}
	// Past what is shown, the drawing stays as it is.
	if o := s.writing.overflow; o == nil || o.kept < keptLength {
		s.writing.html = ""
	}
	s.writing.write(text)
}

// replaceText keeps the pieces of the turn's text that still stand, each in its place among the tools.
func (s *story) replaceText(event *eventsv1.Event, text string) {
	for i, e := range s.texts {
		rest, stands := e.cutFrom(text)
		if !stands {
			s.withdraw(i)
			break
		}
		text = rest
	}
	if text != "" {
		s.write(event, kindText, text)
	}
}

// dropThinking removes the thinking from an event on, unless that is 0.
func (s *story) dropThinking(from uint32) {
	if from != 0 {
		s.entries, s.writing = slices.DeleteFunc(s.entries, func(e *entry) bool { return e.kind == kindThinking && e.seq >= from }), nil
	}
}

// withdraw removes the turn's pieces of text, from one on.
func (s *story) withdraw(first int) {
	for _, e := range s.texts[first:] {
		e.kind = ""
	}
	s.entries = slices.DeleteFunc(s.entries, func(e *entry) bool { return e.kind == "" })
	s.texts, s.writing = s.texts[:first], nil
}

// suspend keeps the turn's text and its open calls, since the turn goes on.
func (s *story) suspend(event *eventsv1.Event) {
	s.move(event)
	s.writing, s.children, s.suspendedAt = nil, events.SuspensionOf(event.GetEnded().GetWait()), event.GetSeq()
	s.children.Launched = false // Until the mission's row says which of them exist.
	for _, e := range s.tools {
		if e.outcome == callRunning {
			e.step.total = true // A bar for days would flatten all others.
		}
	}
}

func (s *story) end(event *eventsv1.Event, ended *eventsv1.Ended) {
	s.move(event)
	s.sealedWebhook = cmp.Or(s.sealedWebhook, ended.GetMission().GetWebhook())
	s.closeCalls(event)
	s.cancelAsked(event)
	s.endMode(ended.GetPending())
	var streamed strings.Builder
	for _, e := range s.texts {
		streamed.Write(e.text)
		e.text = []byte(clip(string(e.text), messageLength))
	}
	switch {
	case s.mission.Status == api.Failed:
		s.add(event, kindFailure, clip(s.mission.Error, toolLength))
	case ended.GetInterrupted():
		s.add(event, kindNote, "Interrupted by a later request")
	case s.mission.Status == api.Canceled:
		s.add(event, kindNote, "Canceled")
	case len(ended.GetPending()) > 0:
		s.await(event, ended.GetPending())
	case ended.GetOutput() != "":
		s.addOutput(event, ended)
	case !strings.Contains(streamed.String(), view.Clip(ended.GetResult(), messageLength)):
		s.add(event, kindText, clip(ended.GetResult(), messageLength))
	}
	if s.open && len(s.entries) > 0 {
		s.entries[len(s.entries)-1].fork = &forkPoint{turn: event.GetTurn(), version: s.mission.AgentVersion, planning: s.planning}
	}
	s.mission.Result, s.mission.Output, s.texts, s.writing = "", nil, nil, nil
}

// await takes back the words in which a turn asks for approvals, since the page has a form for them.
func (s *story) await(event *eventsv1.Event, pending []*eventsv1.Interaction) {
	s.askedAt = s.position
	inWords := false
	for _, step := range pending {
		if step.GetKind() == api.InteractionApproval {
			s.asked = append(s.asked, pendingCall{step.GetId(), step.GetTool(), shownArgs(step.GetArgs())})
			inWords = inWords || (s.writing != nil && s.writing.kind == kindText && strings.Contains(string(s.writing.text), step.GetId()))
		}
	}
	if !inWords {
		return
	}
	// No reply parts those words from what a worker said just before them.
	if before, cut := strings.CutSuffix(string(s.writing.text), "\n\n"+approvals.InWords(pending)); cut && before != "" {
		s.writing.text, s.writing.html = []byte(before), ""
	} else {
		s.withdraw(len(s.texts) - 1)
	}
	for _, step := range pending {
		if step.GetKind() == api.InteractionQuestion {
			s.add(event, kindText, step.GetText())
		}
	}
}

// status is the mission's, as the console names it.
func (s *story) status() string {
	if s.mission.PendingInteraction != nil {
		return waiting
	}
	return string(s.mission.Status)
}

// pending lists what waits for a person, of one kind.
func (s *story) pending(kind string) (steps []api.Interaction) {
	if s.mission.PendingInteraction != nil {
		steps = slices.Clone(s.mission.PendingInteraction.Steps)
	}
	return slices.DeleteFunc(steps, func(step api.Interaction) bool { return step.Kind != kind })
}

// cancelable reports whether there is a turn, a queued message or an approval to withdraw.
func (s *story) cancelable() bool {
	return s.mission.Status.Active() || len(s.pending(api.InteractionApproval)) > 0
}
