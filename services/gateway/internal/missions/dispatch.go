package missions

import (
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/erase"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// The causes with which an entry ends in place of becoming a turn.
const (
	causeNoAccess = "not run: whoever sent this no longer has access to the agent, or the key that they sent it with was revoked"
	causeNoLonger = "not resumed: whoever sent this no longer has access to the agent"
	causeChanged  = "not resumed: the agent was given another program, or none, or was moved to or from workers, while this turn waited"
	causeLoss     = "outcome unknown: stored events were lost while this was queued, so it is not run; it may have run already"
)

// Dispatch starts queued entries as they come due, until ctx ends.
func (s *Service) Dispatch(ctx context.Context) { s.desk.Dispatch(ctx, dispatcher{s}) }

// dispatcher implements [inbox.Turns].
type dispatcher struct{ *Service }

func (d dispatcher) Prepare(ctx context.Context, agent events.Agent, entry events.Entry) (inbox.Decision, error) {
	if d.directory.Rehearses(agent) {
		return d.prepareRehearsal(ctx, agent, entry)
	}
	t := &turn{missionID: entry.MissionID}
	failure, err := d.prepare(ctx, agent, entry, t)
	if err != nil {
		return nil, err
	}
	scope, tidied := d.scopeOf(agent, entry, t), erase.Tidied{}
	if failure == "" {
		if tidied, err = d.eraser.Tidy(ctx, agent, scope); err != nil {
			return nil, err
		}
	}
	return func(r *inbox.Round) error {
		row, err := t.row(r)
		if err != nil {
			return err
		} else if row.Runs() || r.Blocks(&eventsv1.Mission{ScopeKey: scope, ConversationId: row.Conversation}) {
			return events.ErrBusy
		}
		ended := &eventsv1.Ended{Status: eventsv1.Status_STATUS_FAILED, Error: failure, Entry: entry.Position}
		if d.directory.Removed(agent) || row.Orphaned() {
			ended.Status, ended.Error = eventsv1.Status_STATUS_CANCELED, ""
		} else if refused := t.checkApprovals(t.stillPending(r.Index)); failure == "" && refused != nil {
			ended.Error = "not run: " + refused.Error()
		} else if failure == "" {
			if err := t.stands(r.Index); err != nil {
				return err
			}
			command := t.command(r.Index, row, scope, entry.Position)
			if command.Started.Workspace, err = tidied.Manifest(r.Index); err != nil {
				return err
			}
			return r.Start(command)
		}
		return r.Withdraw(t.withdrawal(row, ended), 1)
	}, nil
}

// scopeOf takes an entry out of the shared scope if the agent has since been made private. One that was
// accepted as private stays so, since its sender may rely on that.
func (d dispatcher) scopeOf(agent events.Agent, entry events.Entry, t *turn) string {
	if entry.Scope == events.SharedScope && d.directory.Settings(agent).GetWorkspace() == api.WorkspacePrivate {
		return t.privateScope()
	}
	return entry.Scope
}

// prepare fills in an entry's turn, and says why it must not run, if it must not.
func (d dispatcher) prepare(ctx context.Context, agent events.Agent, entry events.Entry, t *turn) (failure string, err error) {
	row, err := d.read.Row(agent, entry.MissionID)
	if err != nil {
		return "", err
	}
	t.latest, t.carried = row.Latest(), &eventsv1.Mission{ConversationId: row.Conversation}
	record, err := d.read.At(ctx, agent, entry.Position)
	t.actor, t.traceparent, t.asked = record.Event.GetActor(), record.Event.GetTraceparent(), record.Event.GetQueued()
	if row.Latest() == entry.Position {
		proto.Merge(t.carried, t.asked.GetMission())
		t.carried.Webhook = d.keys.Ring().Carried(t.carried.GetWebhook(), row.ID)
	} else if err == nil {
		_, err = d.recallUnasked(ctx, agent, row, t)
	}
	if record.Unreadable || errors.Is(err, refusal.ErrMissionNotFound) {
		return events.UnreadableAt(entry.Position), nil
	} else if err != nil {
		return "", err
	}
	if err := d.ground(ctx, agent, t); err != nil {
		return "", err
	}
	if t.asked.GetWoken() != nil {
		return d.prepareLeg(ctx, agent, row, t)
	}
	if lost, err := d.log.Damage.LostAfter(ctx, agent.Partition, entry.Position); lost || err != nil {
		return causeLoss, err
	}
	if failure, err = d.admit(ctx, agent, t); failure != "" || err != nil || !t.asked.GetRetries() {
		return failure, err
	}
	return d.recheckRetry(ctx, agent, entry, row, t)
}

// prepareLeg is prepare for an entry that wakes a turn.
func (d dispatcher) prepareLeg(ctx context.Context, agent events.Agent, row index.Mission, t *turn) (failure string, err error) {
	if err := d.closeWait(ctx, agent, row, t); err != nil {
		return "", err
	}
	if failure, err = d.doubtSuspension(ctx, agent, row, t); failure != "" || err != nil {
		return failure, err
	}
	woken := t.asked.GetWoken()
	if woken.Steers = row.Steers(); len(row.Wait.Children) > 0 {
		woken.Answers = answersOf(row.Wait.Children)
	}
	if failure, err = d.admit(ctx, agent, t); failure == causeNoAccess {
		return causeNoLonger, nil
	} else if failure != "" || err != nil {
		return failure, err
	}
	leg, err := d.read.At(ctx, agent, row.Last().Start)
	if leg.Unreadable || errors.Is(err, refusal.ErrMissionNotFound) {
		return events.UnreadableAt(row.Last().Start), nil
	} else if err == nil && !directory.SameRuntime(leg.Event.GetStarted().GetSettings(), t.settings) {
		return causeChanged, nil
	}
	return "", err
}

// admit gives the turn its settings, if its sender still has access. What a client sent needs the key that it was
// sent with. What follows from work that has begun needs only the user, so that a key can be rotated.
func (d dispatcher) admit(ctx context.Context, agent events.Agent, t *turn) (failure string, err error) {
	var current directory.Agent
	if asked := t.asked; asked.GetWoken() != nil || asked.GetMission().GetParent() != nil || slices.ContainsFunc(asked.GetApprovals(), (*eventsv1.Approval).GetExpired) {
		current, err = d.directory.AgentFor(ctx, t.actor.GetUserId(), agent)
	} else {
		current, err = d.directory.Agent(ctx, directory.Caller{UserID: t.actor.GetUserId(), CredentialID: t.actor.GetCredentialId(), OrgID: agent.Org}, agent.ID)
	}
	if _, refused := errors.AsType[*api.Error](err); refused {
		return causeNoAccess, nil
	} else if err != nil {
		return "", err
	}
	// A turn that no runner can take waits a minute for one, and then fails. So a runner that is
	// restarted without a key fails a turn a minute, and not the whole queue at once.
	err = d.resolve(ctx, current, t)
	if _, unknown := errors.AsType[directory.UnknownVersionError](err); unknown {
		return "not run: " + refusal.Of(err).Message, nil
	} else if t.settings == nil {
		return "", err
	}
	return "", nil
}

func (d dispatcher) Interrupt(ctx context.Context, agent events.Agent, turn events.Running, entry events.Entry) error {
	queued, err := d.read.Outline(ctx, agent, entry.Position)
	if err == nil {
		_, err = d.stop(ctx, agent, turn.MissionID, events.End{Lease: events.Lease{Start: turn.Start}, Actor: queued.GetActor(), Interrupted: true})
	}
	if errors.Is(err, refusal.ErrMissionFinished) || errors.Is(err, refusal.ErrMissionNotFound) {
		return nil
	}
	return err
}
