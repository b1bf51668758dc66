package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/store/past"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

var (
	errDoubted = errors.New("outcome unknown: stored events were lost while this run waited, so it does not go on; its next steps may have run already")
	errNoRun   = errors.New("the approval was not asked for by a worker whose steps are still stored, so nothing can carry it out")
)

// recall reads the run so far. A turn that ended on a question or an approval is part of the same run as the next,
// and so is one that the next retries.
func (s *standIn) recall(ctx context.Context) error {
	turns := []runtimes.Past{{UserID: s.info.UserID, Turn: s.info.Turn, Command: s.info.Command}}
	if s.info.Turn > 1 {
		for earlier, err := range past.Recall(ctx, s.turn, past.Whole) {
			if err != nil {
				return err
			}
			if !s.leadsTo(earlier, turns[len(turns)-1]) {
				break
			} else if earlier.Doubted || earlier.Partial {
				return errDoubted
			}
			turns = append(turns, earlier)
		}
	}
	slices.Reverse(turns)
	if s.first = turns[0]; s.info.Doubted > 0 {
		return errDoubted
	} else if len(s.first.Command.GetApprovals()) > 0 {
		return errNoRun
	}
	for i, earlier := range turns[:len(turns)-1] {
		for _, step := range earlier.Steps {
			s.journal.apply(step, earlierTurn)
		}
		if next := turns[i+1].Command; next.GetRetries() {
			s.journal.reopen()
		} else {
			s.journal.answer(earlier.Ended.GetPending(), next)
		}
	}
	for _, event := range s.turn.Recorded() {
		if event.GetAnchor() == s.turn.Leg() {
			s.journal.apply(event, thisLeg)
		} else {
			s.journal.apply(event, earlierLeg)
		}
	}
	return nil
}

func (s *standIn) leadsTo(earlier, next runtimes.Past) bool {
	asked := earlier.Turn == next.Turn-1 && earlier.Command.GetSettings().GetWorker() != "" && len(earlier.Ended.GetPending()) > 0
	return earlier.MissionID == s.info.MissionID && (asked || next.Command.GetRetries())
}

// reopen takes back, for a retry, the failures of steps that no later call can have depended on. A step
// that raised is then new. One with an unknown outcome is open, so a worker runs it only if it is idempotent.
func (j *journal) reopen() {
	for i := len(j.records) - 1; i >= 0 && j.records[i].GetEnd() != nil; i-- {
		c := j.calls[j.records[i].GetEnd().GetId()]
		if c.wait != nil || c.end.GetFailure() == nil {
			continue
		} else if c.end.GetFailure().GetType() != failureUnknown {
			delete(j.calls, c.id)
		}
		c.end = nil
	}
	j.records = slices.DeleteFunc(j.records, func(record *workerv1.Record) bool {
		c := j.calls[cmp.Or(record.GetStart().GetId(), record.GetEnd().GetId())]
		return c == nil || (record.GetEnd() != nil && c.end == nil)
	})
}

// answer gives the calls on which a turn ended their results, from the message that began the next.
// An approval that the message does not give is declined. One that only settles approvals, as at their
// deadline, leaves the questions to be asked again.
func (j *journal) answer(pending []*eventsv1.Interaction, message *eventsv1.Started) {
	if len(message.GetApprovals()) > 0 && strings.TrimSpace(message.GetInput()) == "" {
		pending = slices.DeleteFunc(slices.Clone(pending), func(asked *eventsv1.Interaction) bool { return asked.GetKind() == api.InteractionQuestion })
	}
	for _, asked := range pending {
		j.start(asked.GetId(), cmp.Or(asked.GetTool(), tool.Ask.Name))
	}
	heard := false
	for _, asked := range pending {
		result := strconv.FormatBool(slices.ContainsFunc(message.GetApprovals(), func(given *eventsv1.Approval) bool {
			return given.GetId() == asked.GetId() && given.GetApproved()
		}))
		if asked.GetKind() == api.InteractionQuestion {
			result, heard = asJSON(message.GetInput()), true
		}
		j.end(&workerv1.End{Id: asked.GetId(), Result: result})
	}
	if !heard {
		j.hear(message.GetInput())
	}
}

// asJSON encodes a value that is known to be encodable.
func asJSON[T any](value T) string {
	encoded, _ := jsonline.Marshal(value)
	return string(encoded)
}
