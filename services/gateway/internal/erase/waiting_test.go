package erase

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// talk is an agent whose missions all belong to one conversation.
type talk struct {
	*Eraser
	t            *testing.T
	agent        events.Agent
	inbox        *logtest.Inbox
	conversation string
	last         *eventsv1.Span
}

func newTalk(t *testing.T) *talk {
	t.Parallel()
	log := natstest.Start(t, 1).Log()
	_, err := (&jobs.Worker{Queue: jobs.Erasers, Lease: lease}).Join(t.Context(), log.Partition(0), events.ClassSubject(0, events.ClassErased))
	check(t, err)
	agent := logtest.NewAgent()
	return &talk{Eraser: newEraser(t, log), t: t, agent: agent, inbox: logtest.InboxOf(t, log, agent), conversation: ids.New(ids.Long)}
}

// turn stores a turn that ends in a result, and in questions to a person.
func (k *talk) turn(mission string, number uint32, result string, pending ...*eventsv1.Interaction) string {
	w := k.inbox.Begin(events.Start{MissionID: mission, Turn: number, Started: &eventsv1.Started{Previous: k.last, Mission: &eventsv1.Mission{ConversationId: k.conversation}}}).Claim()
	end := w.Must(events.End{Lease: w.Lease, Status: eventsv1.Status_STATUS_COMPLETED, Result: result, Pending: pending})
	k.last = &eventsv1.Span{Start: w.Lease.Start, End: end.Position}
	return mission
}

// expireAll expires what it may, and returns the outcome of freeing that.
func (k *talk) expireAll() error {
	ctx := k.t.Context()
	check(k.t, errors.Join(k.index.Sync(ctx, k.agent), k.Expire(ctx, time.Now().Add(time.Hour))))
	erasure, err := k.log.Partition(0).Last(ctx, k.agent.Guard())
	check(k.t, err)
	return k.carryOutExpiry(ctx, erasure, func() {})
}

func (k *talk) stored() (missions []string) {
	for _, record := range logtest.Stored(k.t, k.log, k.agent) {
		if record.Event.GetEnded() != nil && !record.Unreadable {
			missions = append(missions, record.Event.GetMissionId())
		}
	}
	return missions
}

func (k *talk) require(gaps int, want ...string) {
	k.t.Helper()
	for name, x := range map[string]*index.Index{"followed": k.index, "rebuilt": openIndex(k.t, k.log)} {
		var listed []string
		var found []*eventsv1.Gap
		check(k.t, errors.Join(x.Sync(k.t.Context(), k.agent), x.View(k.agent, func(s index.Snapshot) {
			found = s.Gaps(k.conversation)
			for mission := range s.Below(math.MaxUint64) {
				listed = append(listed, mission.ID)
			}
		})))
		if stored := k.stored(); !slices.Equal(listed, want) || !slices.Equal(stored, want) || len(found) != gaps {
			k.t.Errorf("the index that was %s lists %s with the gaps %v, and the log has %s; want %s", name, listed, found, stored, want)
		}
	}
}

func TestExpirySparesWhatWaitsForAPersonAndGoesPastIt(t *testing.T) {
	k, question, large := newTalk(t), &eventsv1.Interaction{Id: "call"}, strings.Repeat("x", 300<<10)
	mission := func(result string, pending ...*eventsv1.Interaction) string {
		return k.turn(ids.New(ids.Long), 1, result, pending...)
	}
	mission("")
	waiting := mission("", question)
	mission(large)
	waitingLarge := mission(large, question)
	mission("")
	check(t, k.expireAll())
	k.require(2, waiting, waitingLarge)

	k.turn(waiting, 2, "answered")
	check(t, k.expireAll())
	k.require(1, waitingLarge)
}

func TestRetentionLeavesAPendingDeleteItsEvents(t *testing.T) {
	k := newTalk(t)
	deleted := k.turn(ids.New(ids.Long), 1, "")
	k.turn(ids.New(ids.Long), 1, "")
	check(t, k.Mission(t.Context(), k.agent, deleted, nil))
	if err := k.expireAll(); !errors.Is(err, errDeletePending) || !slices.Contains(k.stored(), deleted) {
		t.Errorf("retention gave %v, and left %s", err, k.stored())
	}
}
