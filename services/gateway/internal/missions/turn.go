package missions

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// turn is a wish for a mission's next turn: a request, or an entry that has come due. It has what was read
// from the log for it, and is decided in a round of the inbox.
type turn struct {
	missionID   string
	actor       *eventsv1.Actor
	traceparent string
	// asked has the input, the mode, the approvals and the key.
	asked *eventsv1.Queued

	// latest is the position of the event that carried and pending are from, or 0 for a new mission.
	latest  uint64
	carried *eventsv1.Mission
	pending []*eventsv1.Interaction
	// open says that the mission's last turn runs or is suspended.
	open bool
	// inherited is what a fork remembers, if its first entry has that and never ran.
	inherited *eventsv1.Blob
	// doubted says that events were lost after the pending approvals were asked for.
	doubted bool
	// unreadable says that the event at latest is damaged, so that what it left pending is lost.
	unreadable bool

	basis basis
	// version is the number of the one that settings are from, and model the one that they run on.
	version   int
	model     string
	guest     string
	settings  *eventsv1.Settings
	delegates []*eventsv1.Delegate

	// wait is what the mission's suspended turn waits for, and abandoned its remote tasks that have not ended.
	wait      *eventsv1.Wait
	abandoned []*eventsv1.Child
	// left is the manifest of the files that the suspension left.
	left *eventsv1.Blob
}

// recall reads how a mission's last turn left it, and returns that event.
func (s *Service) recall(ctx context.Context, agent events.Agent, row index.Mission, t *turn) (*eventsv1.Event, error) {
	latest, err := s.read.At(ctx, agent, row.Latest())
	if err != nil {
		return nil, err
	}
	t.latest, t.carried, t.pending = row.Latest(), &eventsv1.Mission{ConversationId: row.Conversation}, latest.Event.GetEnded().GetPending()
	if t.wait, t.open = latest.Event.GetEnded().GetWait(), row.Open(); t.wait != nil {
		t.left = latest.Event.GetEnded().GetWorkspace()
	}
	t.unreadable = latest.Unreadable
	proto.Merge(t.carried, view.Carried(latest.Event))
	t.carried.Webhook = s.keys.Ring().Carried(t.carried.GetWebhook(), row.ID)
	if len(t.pending) > 0 && slices.ContainsFunc(t.asked.GetApprovals(), (*eventsv1.Approval).GetApproved) {
		t.doubted, err = s.log.Damage.LostAfter(ctx, agent.Partition, row.Latest())
	}
	return latest.Event, cmp.Or(err, s.recallInherited(ctx, agent, row, t))
}

// largeReads bounds the memory of work that has no request to borrow for it.
var largeReads = semaphore.NewWeighted(2)

// recallUnasked is recall for such work.
func (s *Service) recallUnasked(ctx context.Context, agent events.Agent, row index.Mission, t *turn) (*eventsv1.Event, error) {
	if row.Last().Large() {
		if err := largeReads.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer largeReads.Release(1)
	}
	return s.recall(ctx, agent, row, t)
}

// attach gives the turn its files, and names a new mission after the first if nothing else does.
func (t *turn) attach(files []*eventsv1.Attachment) {
	if len(files) == 0 {
		return
	}
	if t.asked.Attachments = files; t.latest == 0 && t.carried != nil {
		t.carried.Title = cmp.Or(t.carried.GetTitle(), files[0].GetName())
	}
}

// stillPending is what the mission waits for, unless another has spoken in its conversation since,
// which declined that.
func (t *turn) stillPending(x index.Snapshot) []*eventsv1.Interaction {
	if len(t.pending) == 0 || x.Conversation(t.carried.GetConversationId()).GetEnd() != t.latest {
		return nil
	}
	return t.pending
}

// privateScope is the key of the turn's scope unless the agent's workspace is shared.
func (t *turn) privateScope() string {
	return cmp.Or(events.NamedScope(t.carried.GetScope()), t.carried.GetConversationId(), t.missionID)
}

// scopeUnder is the key of the turn's scope under an agent's settings.
func (t *turn) scopeUnder(settings *eventsv1.Settings) string {
	if settings.GetWorkspace() == api.WorkspaceShared {
		return events.SharedScope
	}
	return t.privateScope()
}

// enqueue adds the turn's entry. Only a mission's first has all of it.
func (t *turn) enqueue(r *inbox.Round, scope string, manner events.Manner) error {
	if t.asked.Mission = t.in(scope); t.latest != 0 {
		t.asked.Mission = &eventsv1.Mission{ConversationId: t.carried.GetConversationId(), Scope: t.carried.GetScope(), ScopeKey: scope}
	}
	err := r.Enqueue(events.Enqueue{MissionID: t.missionID, Actor: t.actor, Queued: t.asked, Traceparent: t.traceparent}, manner, timestamppb.Now())
	if errors.Is(err, events.ErrQueueFull) {
		return refusal.QueueFull("the agent has %d starts and messages queued: send this one once some have run", events.MaxWaiting)
	}
	return err
}

// in is the mission as a turn of a scope carries it.
func (t *turn) in(scope string) *eventsv1.Mission {
	mission := proto.CloneOf(t.carried)
	mission.ScopeKey = scope
	return mission
}

// command gathers all that the runner will need. Entry is the position of the turn's, or 0.
func (t *turn) command(x index.Snapshot, row index.Mission, scope string, entry uint64) events.Start {
	started := &eventsv1.Started{
		Mission: t.in(scope), Input: t.asked.GetInput(), Mode: t.asked.GetMode(), Approvals: t.asked.GetApprovals(),
		Settings: t.settings, Guest: t.guest, Workspace: x.Scope(scope).Manifest, Entry: entry,
		Delegates: t.delegates, Woken: t.asked.GetWoken(), Attachments: t.asked.GetAttachments(), Retries: t.asked.GetRetries(),
		Inherited: cmp.Or(t.asked.GetInherited(), t.inherited),
	}
	if mission := started.GetMission(); t.version != 0 {
		mission.AgentVersion, mission.RanProvider, mission.RanModel = uint32(t.version), t.settings.GetProvider(), t.model
	}
	if entry == 0 {
		started.Idempotency, started.Push = t.asked.GetIdempotency(), t.asked.GetPush()
	}
	conversation := t.carried.GetConversationId()
	if started.Previous = x.Conversation(conversation); started.GetPrevious() != nil {
		started.Gaps = x.Gaps(conversation)
	}
	return events.Start{
		MissionID: t.missionID, Turn: row.NextTurn(), AfterSeq: row.Last().LastSeq, Actor: t.actor, Started: started, Traceparent: t.traceparent,
	}
}

// withdrawal ends the mission's suspended turn, or else its next before that has run.
func (t *turn) withdrawal(row index.Mission, ended *eventsv1.Ended) events.Withdraw {
	after := row.Last().LastSeq
	if ended.Mission, ended.Abandoned, ended.Workspace = t.carried, t.abandoned, t.left; ended.GetError() == events.CauseLoss {
		after += events.LostEvents
	}
	return events.Withdraw{
		MissionID: row.ID, Turn: row.NextTurn(), AfterSeq: after, Actor: t.actor, Ended: ended, Traceparent: t.traceparent,
	}
}

// row is the mission's row in a round, if what was read for the turn is still the latest of it.
func (t *turn) row(r *inbox.Round) (index.Mission, error) {
	if t.latest == 0 && !r.Changes(t.missionID) { // A new mission has no row to look up.
		return index.Mission{}, nil
	}
	row, err := r.Row(t.missionID)
	if err == nil && row.Latest() != t.latest {
		err = inbox.ErrChanged
	}
	return row, err
}
