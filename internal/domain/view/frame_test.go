package view_test

import (
	"testing"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

const noFrame api.FrameType = ""

func wantFrame(t *testing.T, event *eventsv1.Event, want api.FrameType) {
	t.Helper()
	if frame, given := view.Frame("agent", event); frame.Type != want || given != (want != noFrame) {
		t.Errorf("{%v} gives the frame %q (%t), want %q", event, frame.Type, given, want)
	}
}

func TestEveryBodyGivesItsFrameOrNone(t *testing.T) {
	frames := map[string]api.FrameType{
		"started":       api.FrameUser,
		"claimed":       noFrame,
		"released":      noFrame,
		"ended":         api.FrameError, // With no status, it has failed.
		"workspace_set": noFrame,
		"erased":        noFrame,
		"queued":        noFrame, // Its turn, or the one that it steers, has the frame.
		"queue_set":     noFrame,
		"scope_set":     noFrame,
		"sealed":        noFrame,
		"steered":       api.FrameUser,
		"text":          api.FrameText,
		"thinking":      api.FrameThinking,
		"sync":          api.FrameSync,
		"reply":         noFrame, // Unless it has usage.
		"tool_started":  api.FrameToolStart,
		"tool_ended":    api.FrameToolEnd,
		"file_changes":  api.FrameFileChanges,
		"briefing":      noFrame,
		"compacted":     noFrame,
		"delegated":     noFrame,
		"signaled":      noFrame,
		"reported":      noFrame,
		"handled":       noFrame,
		"skipped":       noFrame,
		"warned":        api.FrameWarning,
		"push_set":      noFrame,
		"dismissed":     noFrame,
		"rehearsed":     noFrame,
		"retrying":      noFrame,
		"awaits_worker": api.FrameWaiting,
	}
	bodies := (*eventsv1.Event)(nil).ProtoReflect().Descriptor().Oneofs().ByName("body").Fields()
	for i := range bodies.Len() {
		name := string(bodies.Get(i).Name())
		if want, decided := frames[name]; decided {
			wantFrame(t, events.KindNamed(name).Blank(), want)
		} else {
			t.Errorf("decide in Frame whether clients see %s, and list it here", name)
		}
	}
}

func TestFramesThatDependOnTheBody(t *testing.T) {
	ended := func(status eventsv1.Status) *eventsv1.Event {
		return &eventsv1.Event{Body: &eventsv1.Event_Ended{Ended: &eventsv1.Ended{Status: status}}}
	}
	wantFrame(t, ended(eventsv1.Status_STATUS_COMPLETED), api.FrameDone)
	wantFrame(t, ended(eventsv1.Status_STATUS_CANCELED), api.FrameDone)
	wantFrame(t, ended(eventsv1.Status_STATUS_FAILED), api.FrameError)
	wantFrame(t, &eventsv1.Event{Body: &eventsv1.Event_Reply{Reply: &eventsv1.Reply{Usage: &eventsv1.Usage{}}}}, api.FrameUsage)
	wantFrame(t, &eventsv1.Event{Body: &eventsv1.Event_Started{Started: &eventsv1.Started{Retries: true}}}, noFrame)
	wantFrame(t, &eventsv1.Event{}, noFrame)
}
