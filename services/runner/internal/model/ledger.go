package model

import (
	"context"
	"slices"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// settle gives the open calls their results, in order. At the first that must wait it stops, and returns
// what for. At the first that needs a person it stops too, and returns all that need one.
func (l *loop) settle(ctx context.Context) (pending []*eventsv1.Interaction, wait *eventsv1.Wait, err error) {
	if err := l.recordAwaited(ctx); err != nil {
		return nil, nil, err
	}
	if len(l.transcript.open()) > 0 {
		l.hearRules(ctx)
	}
	var jobs []job
	for _, c := range l.transcript.open() {
		t, refusal := l.admit(c)
		var interaction *eventsv1.Interaction
		if refusal == nil {
			interaction, refusal = l.interaction(ctx, c, t)
		}
		if interaction != nil {
			pending = append(pending, interaction)
		} else if len(pending) == 0 {
			jobs = append(jobs, job{call: c, tool: t, refusal: refusal, room: l.room()})
		}
	}
	var delegations []job
	for len(jobs) > 0 && wait == nil && err == nil {
		next, taken := jobs[0], 1
		switch {
		case next.delegates():
			// They start together where the last one stands, so that none overtakes a call before it.
			if delegations = append(delegations, next); !slices.ContainsFunc(jobs[1:], job.delegates) {
				wait, err = l.delegate(ctx, delegations)
			}
		case next.waits():
			wait, err = l.beginWait(ctx, next)
		default:
			if taken = slices.IndexFunc(jobs, job.runsAlone); taken < 0 {
				taken = len(jobs)
			}
			taken = min(max(taken, 1), maxTogether)
			err = l.perform(ctx, jobs[:taken])
		}
		// The agent may have been changed while those ran.
		if jobs = jobs[taken:]; len(jobs)+len(delegations) > 0 && wait == nil && err == nil && !next.delegates() && l.hearRules(ctx) {
			return l.settle(ctx)
		}
	}
	return pending, wait, err
}

// admit returns the tool for a call, or the result that it gets in place of running.
func (l *loop) admit(c *call) (t tool.Tool, refusal *tool.Result) {
	i := slices.IndexFunc(l.kit.Tools, func(t tool.Tool) bool { return t.Name == c.GetName() })
	if i >= 0 {
		t = l.kit.Tools[i]
	}
	switch {
	case (c.doubted || (c.started && !t.Waits)) && !t.ReadOnly && !t.Idempotent:
		return t, &resultUnknown
	case c.started:
		return t, nil
	case c.verdict != nil:
		return t, c.verdict
	case i < 0:
		return t, new(tool.Errorf("Not started: this agent has no tool named %.80q.", c.GetName()))
	case !l.rules.Allow(t.Names()):
		return t, new(tool.Errorf("Not started: this tool has been taken away from the agent."))
	case c.malformed:
		return t, new(tool.Errorf("Not started: the arguments are not a JSON object."))
	case c.repeat:
		return t, new(tool.Errorf("Not started: it repeats another call of this message."))
	case l.transcript.mode.planning && !t.ReadOnly:
		return t, new(tool.Errorf("Not started: in plan mode only read-only tools run. Put this step in your plan."))
	}
	return t, nil
}

func (l *loop) recordResult(ended *eventsv1.ToolEnded) error {
	store := l.turn.Record
	if namesFiles(ended.GetChanges()) {
		store = l.turn.RecordSoon // With their announcement.
	}
	if err := l.recordWith(store, &eventsv1.Event{Body: &eventsv1.Event_ToolEnded{ToolEnded: ended}}); err != nil {
		return err
	}
	return l.announce(ended.GetChanges())
}

func namesFiles(changes *eventsv1.FileChanges) bool {
	return len(changes.GetCreated())+len(changes.GetModified()) > 0
}

// announce gives clients a frame for the changes that a result has already made.
func (l *loop) announce(changes *eventsv1.FileChanges) error {
	if !namesFiles(changes) {
		return nil
	}
	names := &eventsv1.FileChanges{Created: changes.GetCreated(), Modified: changes.GetModified()}
	return l.record(&eventsv1.Event{Body: &eventsv1.Event_FileChanges{FileChanges: names}})
}
