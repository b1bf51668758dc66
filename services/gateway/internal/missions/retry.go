package missions

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// Why a mission cannot be retried.
const (
	whyActive    = "it is running or has something queued"
	whyNotFailed = "its last turn did not fail"
	whyAgain     = "it has run and failed again since: read that failure first"
	whyDamaged   = "stored events were lost, are unreadable or came after a backup that was restored, so what it has done is not known: check that, and send it a message"
	whyOvertaken = "its conversation has had another turn since it failed: send it a message"
	whyAnswer    = "what failed was an answer to approvals, which no longer wait: send it a message"
	whyReplaced  = "the agent was given another program, or none, or was moved to or from workers, since it ran: send it a message"
)

func notRetryable(why string) error {
	return refusal.New(http.StatusConflict, api.CodeNotRetryable, "the mission cannot be retried: "+why)
}

// failedTurn is what was read of the turn that a retry follows.
type failedTurn struct {
	// why is empty unless it cannot be retried, whatever else the agent does.
	why string
	// ran are its settings, if the retry carries it on.
	ran *eventsv1.Settings
}

// prepareRetry makes the turn carry on the mission's last, or ask again what that did if it never ran.
func (st *start) prepareRetry(ctx context.Context, row index.Mission) (err error) {
	asked, ended := st.turn.asked, st.shown.GetEnded()
	if !row.Last().Failed() {
		return nil // The decision says why not.
	}
	// An earlier retry may be among what was lost.
	if lost, err := st.log.Damage.LostAfter(ctx, st.agent.Log.Partition, row.Last().End); err != nil || lost || outcomeUnknown(ended.GetError()) {
		st.failed.why = whyDamaged
		return err
	}
	if !row.Current().Ran() {
		if ended.GetEntry() == 0 { // Its command was lost.
			st.failed.why = whyDamaged
			return nil
		}
		record, err := st.read.At(ctx, st.agent.Log, ended.GetEntry())
		entry := record.Event.GetQueued()
		if st.failed.why = whyNotAgain(record); err != nil || st.failed.why != "" {
			return err
		}
		asked.AgentVersion = cmp.Or(asked.GetAgentVersion(), entry.GetAgentVersion())
		if !entry.GetRetries() {
			asked.Input, asked.Mode, asked.Attachments = entry.GetInput(), entry.GetMode(), entry.GetAttachments()
			return nil
		}
	}
	command, err := st.lastCommand(ctx, st.agent.Log, row)
	if command == nil {
		st.failed.why = whyDamaged
	}
	asked.Retries, asked.Mode, st.failed.ran = true, command.GetMode(), command.GetSettings()
	return err
}

func outcomeUnknown(cause string) bool {
	_, unreadable, _ := strings.Cut(events.UnreadableAt(0), "0")
	return events.LacksSteps(cause) || cause == causeLoss || strings.HasSuffix(cause, unreadable)
}

func whyNotAgain(entry events.Record) string {
	if entry.Unreadable {
		return whyDamaged
	} else if len(entry.Event.GetQueued().GetApprovals()) > 0 {
		return whyAnswer
	}
	return ""
}

// lastCommand is the first command of the mission's last turn that ran. It is nil if that cannot be read.
func (s *Service) lastCommand(ctx context.Context, agent events.Agent, row index.Mission) (*eventsv1.Started, error) {
	ran, found := row.LastRan(row.Last().Number)
	if !found {
		return nil, nil
	}
	command, err := s.read.At(ctx, agent, ran.Whole.Start)
	if err != nil || command.Unreadable {
		return nil, err
	}
	return command.Event.GetStarted(), nil
}

// checkRetry is decided on the mission's row, so of several retries that race one starts a turn.
func (st *start) checkRetry(r *inbox.Round) error {
	if !st.request.Retry {
		return nil
	}
	row, last := st.row, r.Index.Conversation(st.row.Conversation).GetEnd()
	_, suspended := r.Index.SuspendedIn(row.Conversation)
	isOwn := slices.ContainsFunc(row.Turns, func(turn index.Turn) bool { return turn.End == last })
	switch {
	case row.Status.Active():
		return notRetryable(whyActive)
	case !row.Last().Failed():
		return notRetryable(whyNotFailed)
	case st.request.FailedTurn != 0 && st.request.FailedTurn != row.Last().Number:
		return notRetryable(whyAgain)
	case st.failed.why != "":
		return notRetryable(st.failed.why)
	case last > row.Last().End, st.turn.asked.GetRetries() && !isOwn, suspended, r.Blocks(&eventsv1.Mission{ConversationId: row.Conversation}):
		return notRetryable(whyOvertaken)
	case st.turn.asked.GetRetries() && st.turn.settings != nil && !directory.SameRuntime(st.failed.ran, st.turn.settings):
		return notRetryable(whyReplaced)
	}
	return nil
}

// recheckRetry says why a retry that has waited in the queue must not run after all, if it must not.
func (d dispatcher) recheckRetry(ctx context.Context, agent events.Agent, entry events.Entry, row index.Mission, t *turn) (failure string, err error) {
	if t.basis.previous > entry.Position {
		return "not retried: " + whyOvertaken, nil
	}
	switch command, err := d.lastCommand(ctx, agent, row); {
	case err != nil:
		return "", err
	case command == nil:
		return "not retried: " + whyDamaged, nil
	case !directory.SameRuntime(command.GetSettings(), t.settings):
		return "not retried: " + whyReplaced, nil
	}
	return "", nil
}
