package console

import (
	"cmp"
	"time"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// The outcomes of a call, which are also its badge and its class.
const (
	callRunning     = "running"
	callCompleted   = "completed"
	callFailed      = "failed"
	callInterrupted = "interrupted"
	// callApproved has not started. A worker's approval stays so, since what it stands for is a step of its own.
	callApproved = "approved"
	callDeclined = "declined"
	// callCanceled waited for an approval, which was withdrawn.
	callCanceled = "canceled"
	// callSkipped was asked for by a model, and never ran.
	callSkipped = "skipped"
)

// call is what an entry of kindTool has. Its result is the entry's text.
type call struct {
	name, args, outcome string
	took                time.Duration
	// step is nil until the call has started or ended.
	step *step
	// verdict is nil unless it needed approval.
	verdict *verdict
	// stalled is the status of the child that a running call waits for, while that is queued or waits for a person.
	stalled string
}

// calls are those of the latest turn that have no result.
type calls struct {
	tools map[string]*entry
	// proposed has the arguments of the model's last reply by their call's id, since one that is refused has no start.
	proposed map[string]string
	// children are those of the turn's last suspension.
	children events.Suspension
	// suspendedAt is that suspension's seq, until its signal has come.
	suspendedAt uint32
}

func shownArgs(args string) string { return clip(indented(args), toolLength) }

func (s *story) propose(reply *eventsv1.Reply) {
	if len(reply.GetToolCalls()) > 0 {
		s.proposed = map[string]string{}
	}
	for _, call := range reply.GetToolCalls() {
		s.proposed[call.GetLedgerId()] = shownArgs(call.GetArgs())
	}
}

// tool finds or makes a call's entry.
func (s *story) tool(event *eventsv1.Event, id, name string) *entry {
	if s.tools[id] == nil {
		s.tools[id] = s.add(event, kindTool, "")
		s.tools[id].name = clip(name, 200)
	}
	return s.tools[id]
}

// settle gives a call an outcome, in the conversation and in the timeline.
func (s *story) settle(event *eventsv1.Event, e *entry, outcome string) {
	if e.step == nil {
		e.step = s.addStep(event, step{label: e.name, entryID: e.id})
		e.step.id = "step-" + e.id // One command may decline several.
	}
	e.outcome, e.stalled, e.html = outcome, "", ""
	e.step.class, e.step.took, e.step.html = "tool "+outcome, e.took, ""
	if e.step.detail = ""; outcome != callRunning && outcome != callCompleted {
		e.step.detail = capital(outcome) // The color of its mark does not say which.
	}
}

func (s *story) startTool(event *eventsv1.Event, started *eventsv1.ToolStarted) {
	e := s.tool(event, started.GetId(), started.GetName())
	if e.args = shownArgs(started.GetArgs()); e.step == nil {
		e.at = event.GetTime().AsTime()
	}
	s.settle(event, e, callRunning)
}

func (s *story) endTool(event *eventsv1.Event, ended *eventsv1.ToolEnded) {
	e, outcome := s.tool(event, ended.GetId(), ended.GetName()), callCompleted
	args, proposed := s.proposed[ended.GetId()]
	switch {
	case e.outcome == callDeclined, e.outcome == callCanceled:
		outcome = e.outcome
	case ended.GetFailureType() == events.FailureUnknown:
		outcome = callInterrupted
	case ended.GetIsError() && proposed && e.step == nil:
		outcome = callSkipped
	case ended.GetIsError():
		outcome = callFailed
	}
	if e.outcome == callRunning {
		e.took = event.GetTime().AsTime().Sub(e.at)
	}
	e.args, e.text, e.took = cmp.Or(e.args, args), []byte(clip(ended.GetContent(), toolLength)), cmp.Or(ended.GetDuration().AsDuration(), e.took)
	s.settle(event, e, outcome)
	delete(s.tools, ended.GetId())
	delete(s.proposed, ended.GetId())
}

// closeCalls is for the end of a turn. It keeps what the model proposed, which the next turn may refuse.
func (s *story) closeCalls(event *eventsv1.Event) {
	for _, e := range s.tools {
		if e.outcome == callRunning {
			s.settle(event, e, callInterrupted)
		}
	}
	s.tools, s.children = map[string]*entry{}, events.Suspension{}
}

// takeAnswers notes where the children's answers are, from the command that wakes their parent.
func (s *story) takeAnswers(woken *eventsv1.Woken) {
	for i, child := range s.children.Children {
		s.children.Children[i].Answer, s.children.Children[i].Exists = woken.GetAnswers()[child.CallID], false
	}
	s.children.Launched = true
}

// hearFromChildren settles the calls of those that have ended. The turn stores their results only once all have.
func (s *story) hearFromChildren(read func(position uint64) (*eventsv1.Event, error)) (err error) {
	for _, child := range s.children.Children {
		e := s.tools[child.CallID]
		if e == nil || e.outcome != callRunning || (child.Answer == 0 && !s.children.Erased(child)) {
			continue
		}
		var answer *eventsv1.Event
		if child.Answer != 0 {
			if answer, err = read(child.Answer); err != nil {
				return err
			}
		}
		outcome := callFailed
		if report := answer.GetReported(); (report != nil && !report.GetIsError()) || view.Status(answer) == api.Completed {
			outcome = callCompleted
		}
		if answer != nil {
			e.took = answer.GetTime().AsTime().Sub(e.at)
		}
		s.settle(answer, e, outcome)
	}
	return nil
}

// watchChildren keeps a call from saying that it runs while its child does not.
func (s *story) watchChildren(tree []waterfallRow) {
	stalled := map[api.Relative]string{}
	for _, kin := range tree {
		if kin.Status == api.Queued || kin.Status == api.Waiting {
			stalled[kin.Relative] = string(kin.Status)
		}
	}
	for _, child := range s.children.Children {
		status := stalled[api.Relative{AgentSlug: child.AgentID, ID: child.MissionID}]
		if e := s.tools[child.CallID]; e != nil && e.outcome == callRunning && e.stalled != status {
			e.stalled, e.html = status, ""
		}
	}
}
