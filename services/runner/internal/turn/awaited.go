package turn

import (
	"cmp"
	"context"
	"slices"

	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

func (t *turn) Awaited(ctx context.Context, callID string) (*runtimes.Awaited, error) {
	wait, woken := t.earlier.wait, t.started.GetWoken()
	var child *eventsv1.Child
	if i := slices.IndexFunc(wait.GetChildren(), func(c *eventsv1.Child) bool { return c.GetCallId() == callID }); i >= 0 {
		child = wait.GetChildren()[i]
	} else if callID == "" || callID != wait.GetCallId() {
		return nil, nil
	}
	awaited := &runtimes.Awaited{Wait: wait, Cause: woken.GetCause()}
	if child == nil && awaited.Cause != events.WokenBySignal {
		return awaited, nil
	}
	answer, err := stream.DespiteOutage(ctx, func() (events.Record, error) {
		return stream.UnlessNotFound(t.readAnswer(ctx, woken.GetAnswers()[callID], child))
	})
	if err != nil {
		return nil, err
	}
	awaited.Content, awaited.IsError = contentOf(answer)
	return awaited, nil
}

// readAnswer reads an event of the turn's mission, or of its child, which is in that agent's log.
func (t *turn) readAnswer(ctx context.Context, position uint64, child *eventsv1.Child) (events.Record, error) {
	if position == 0 {
		return events.Record{}, stream.ErrNotFound
	}
	message, err := t.log.Stream.At(ctx, position)
	if err != nil {
		return events.Record{}, err
	}
	owner, _, _ := events.ParseSubject(message.Subject)
	mission := agentlog.MissionOf(message)
	own := owner.ID == t.log.ID && mission == t.command.Event.GetMissionId()
	childs := owner.ID == child.GetAgent() && mission == child.GetId()
	if owner.Org != t.log.Org || (!own && !childs) {
		return events.Record{}, stream.ErrNotFound
	}
	return agentlog.Decode(ctx, t.log.Blobs, message)
}

func contentOf(answer events.Record) (content string, isError bool) {
	if answer.Unreadable {
		return "The answer is lost: " + events.UnreadableAt(answer.Position) + ".", true
	}
	switch body := answer.Event.GetBody().(type) {
	case *eventsv1.Event_Signaled:
		return body.Signaled.GetPayload(), false
	case *eventsv1.Event_Reported:
		return body.Reported.GetContent(), body.Reported.GetIsError()
	case *eventsv1.Event_Ended:
		switch body.Ended.GetStatus() {
		case eventsv1.Status_STATUS_COMPLETED:
			return cmp.Or(body.Ended.GetOutput(), body.Ended.GetResult()), false
		case eventsv1.Status_STATUS_CANCELED:
			return "The agent's mission was canceled.", true
		default:
			return "The agent's mission failed: " + body.Ended.GetError(), true
		}
	}
	return "The mission was erased before its answer was read. Some or all of its work may have been done.", true
}
