package events

import (
	"reflect"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// Kind is how the log treats the events that have one type of body.
type Kind struct {
	// Name is the body's in the proto file, and in the Houston-Type header.
	Name  string
	Class Class
	Role  Role
	// Urgent says that such an event stops work or frees room, so a store that is almost full takes it.
	Urgent bool
	// shorten drops what can be large from the copy of an event that stays in the log. With none,
	// the event is stored whole at any size, as one of no mission must be: a mission owns the rest.
	shorten func(*eventsv1.Event)
}

// Role says where a kind of event comes from, and who reads it again.
type Role int

// The roles of events.
const (
	// RoleRule comes from a [Command] of its own.
	RoleRule Role = iota + 1
	// RoleOutput is streamed by a runtime for clients. No runtime reads it again.
	RoleOutput
	// RoleStep is recorded by a runtime, and given back to later attempts and later turns.
	RoleStep
)

// kinds has a row for each body of [eventsv1.Event].
var kinds = []Kind{
	{Name: "started", Class: ClassCommand, Role: RoleRule, shorten: shortenStarted},
	{Name: "workspace_set", Class: ClassCommand, Role: RoleRule},
	{Name: "queued", Class: ClassQueue, Role: RoleRule, shorten: shortenQueued},
	{Name: "queue_set", Class: ClassQueue, Role: RoleRule, Urgent: true},
	{Name: "scope_set", Class: ClassQueue, Role: RoleRule, Urgent: true},
	{Name: "signaled", Class: ClassQueue, Role: RoleRule, shorten: shortenSignaled},
	{Name: "reported", Class: ClassQueue, Role: RoleRule, shorten: shortenReported},
	{Name: "handled", Class: ClassQueue, Role: RoleRule, Urgent: true},
	{Name: "push_set", Class: ClassQueue, Role: RoleRule, shorten: keepBody},
	{Name: "skipped", Class: ClassQueue, Role: RoleRule},
	{Name: "steered", Class: ClassQueue, Role: RoleStep, shorten: shortenSteered},
	{Name: "sealed", Class: ClassProgress, Role: RoleRule, Urgent: true},
	{Name: "claimed", Class: ClassProgress, Role: RoleRule},
	{Name: "released", Class: ClassProgress, Role: RoleRule, Urgent: true},
	{Name: "ended", Class: ClassEnded, Role: RoleRule, shorten: shortenEnded},
	{Name: "erased", Class: ClassErased, Role: RoleRule, Urgent: true},
	{Name: "text", Class: ClassProgress, Role: RoleOutput, shorten: dropBody},
	{Name: "thinking", Class: ClassProgress, Role: RoleOutput, shorten: dropBody},
	{Name: "sync", Class: ClassProgress, Role: RoleOutput, shorten: dropBody},
	{Name: "reply", Class: ClassProgress, Role: RoleStep, shorten: dropBody},
	{Name: "tool_started", Class: ClassProgress, Role: RoleStep, shorten: dropBody},
	{Name: "tool_ended", Class: ClassProgress, Role: RoleStep, shorten: dropBody},
	{Name: "file_changes", Class: ClassProgress, Role: RoleStep, shorten: dropBody},
	{Name: "delegated", Class: ClassProgress, Role: RoleStep, Urgent: true, shorten: dropBody},
	{Name: "briefing", Class: ClassProgress, Role: RoleStep, shorten: dropBody},
	{Name: "warned", Class: ClassProgress, Role: RoleStep, shorten: dropBody},
	{Name: "awaits_worker", Class: ClassProgress, Role: RoleOutput, shorten: keepBody},
	{Name: "retrying", Class: ClassProgress, Role: RoleOutput, shorten: keepBody},
	{Name: "dismissed", Class: ClassProgress, Role: RoleStep, Urgent: true, shorten: keepBody},
	{Name: "rehearsed", Class: ClassProgress, Role: RoleStep, shorten: dropBody},
	{Name: "compacted", Class: ClassProgress, Role: RoleStep, shorten: dropBody},
}

var bodies = (*eventsv1.Event)(nil).ProtoReflect().Descriptor().Oneofs().ByName("body")

// kindsByBody spares each of an event's many readers a search by name.
var kindsByBody = func() map[reflect.Type]Kind {
	byBody := map[reflect.Type]Kind{}
	for _, kind := range kinds {
		byBody[reflect.TypeOf(kind.Blank().GetBody())] = kind
	}
	return byBody
}()

// KindOf gives the zero Kind for an event with no body, or with one from a newer houston.
func KindOf(event *eventsv1.Event) Kind { return kindsByBody[reflect.TypeOf(event.GetBody())] }

// KindNamed gives the zero Kind for a name that it does not know.
func KindNamed(name string) Kind {
	for _, kind := range kinds {
		if kind.Name == name {
			return kind
		}
	}
	return Kind{}
}

// Blank is an event of this kind with an empty body.
func (k Kind) Blank() *eventsv1.Event {
	event := &eventsv1.Event{}
	if body := bodies.Fields().ByName(protoreflect.Name(k.Name)); body != nil {
		event.ProtoReflect().Set(body, event.ProtoReflect().NewField(body))
	}
	return event
}

// Outline is what stays in the log of an event that is too large for it: all that an index needs.
// It is nil if the event must stay whole.
func Outline(whole *eventsv1.Event) *eventsv1.Event {
	shorten := KindOf(whole).shorten
	if shorten == nil {
		return nil
	}
	event := proto.CloneOf(whole)
	shorten(event)
	event.Before = nil
	return event
}

func dropBody(event *eventsv1.Event) { event.Body = nil }

// keepBody is for a mission's event that is always small.
func keepBody(*eventsv1.Event) {}

func shortenStarted(event *eventsv1.Event) {
	started := event.GetStarted()
	started.Mission, started.Input, started.Settings, started.Approvals, started.Delegates = brief(started.GetMission()), "", nil, nil, nil
	started.Script = nil
}

func shortenQueued(event *eventsv1.Event) {
	queued := event.GetQueued()
	queued.Mission, queued.Input, queued.Approvals, queued.Script = brief(queued.GetMission()), "", nil, nil
}

func shortenSteered(event *eventsv1.Event) { event.GetSteered().Input = "" }

func shortenSignaled(event *eventsv1.Event) { event.GetSignaled().Payload = "" }

func shortenReported(event *eventsv1.Event) { event.GetReported().Content = "" }

// shortenEnded keeps one blank interaction for any number, to tell that there are some.
func shortenEnded(event *eventsv1.Event) {
	ended := event.GetEnded()
	ended.Mission, ended.Result, ended.Output, ended.Error = brief(ended.GetMission()), "", "", ""
	if len(ended.GetPending()) > 0 {
		ended.Pending = []*eventsv1.Interaction{{}}
	}
	for _, child := range ended.GetWait().GetChildren() {
		child.Input = ""
	}
}

func brief(mission *eventsv1.Mission) *eventsv1.Mission {
	return &eventsv1.Mission{
		ConversationId: mission.GetConversationId(), CreatedAt: mission.GetCreatedAt(), Webhook: mission.GetWebhook(), Usage: mission.GetUsage(),
		Scope: mission.GetScope(), ScopeKey: mission.GetScopeKey(), Parent: mission.GetParent(),
		ScheduleId: mission.GetScheduleId(), ScheduledFor: mission.GetScheduledFor(), Title: mission.GetTitle(), Metadata: mission.GetMetadata(),
		ContextId: mission.GetContextId(), AgentVersion: mission.GetAgentVersion(), Rehearsal: mission.GetRehearsal(),
	}
}
