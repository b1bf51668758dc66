package runner

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

type intentFirst struct{ work }

func (intentFirst) RecordsIntentFirst() bool { return true }

func replySaying(text string) *eventsv1.Event {
	return &eventsv1.Event{Body: &eventsv1.Event_Reply{Reply: &eventsv1.Reply{Text: text, Usage: &eventsv1.Usage{OutputTokens: 1}}}}
}

// beginSharing has a lease so long that no turn is too old for a late claim.
func beginSharing(t *testing.T, cluster *natstest.Cluster, shareFor time.Duration, runtime runtimes.Runtime) (_ *mission, drain func()) {
	log := cluster.Log()
	drain = launchWith(t, Options{NATS: cluster.Connect(), Runtimes: map[string]runtimes.Runtime{"test": runtime}, lease: time.Hour, shareFor: shareFor})
	return begin(t, log, "test"), drain
}

func TestWhatNothingWaitsForSharesTheNextMessage(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		m, _ := beginSharing(t, cluster, time.Hour, intentFirst{func(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
			history, err := turn.History(ctx)
			if len(history) > 0 {
				if past := history[0]; len(past.Steps) != 3 || past.Partial || past.TakenOver {
					t.Errorf("the next turn remembers %+v", past)
				}
				return runtimes.Outcome{}, errors.Join(err, turn.RecordSoon(replySaying(strings.Repeat("x", 20<<10))), turn.RecordSoon(replySaying(strings.Repeat("x", 20<<10))))
			}
			return runtimes.Outcome{}, errors.Join(err, turn.RecordSoon(replySaying("a")), turn.Record(step("intent")), turn.RecordSoon(replySaying("b")))
		}})
		if ended := m.ending(); m.messages() != "claimed+reply+tool_started reply+ended" || ended.GetMission().GetUsage().GetOutputTokens() != 2 {
			t.Errorf("got %v after %s", ended, m.messages())
		}
		m.followUp()
		m.records = nil
		if ended := m.ending(); m.messages() != "claimed+reply reply ended" {
			t.Errorf("large steps gave %v after %s", ended, m.messages())
		}
	})
}

func TestAStepThatWaitsIsStoredWithACancel(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		waits := make(chan error)
		m, _ := beginSharing(t, cluster, time.Hour, intentFirst{func(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
			waits <- turn.RecordSoon(replySaying("kept"))
			<-ctx.Done()
			return runtimes.Outcome{}, turn.Record(step("too late"))
		}})
		if err := <-waits; err != nil {
			t.Fatal(err)
		}
		for !holder.Cancel(t.Context(), m.log.Conn, m.agent, m.command.Position, holder.Question{CancelID: "c"}) {
			time.Sleep(time.Millisecond)
		}
		if ended := m.ending(); ended.GetCancelId() != "c" || m.messages() != "claimed+reply+ended" {
			t.Errorf("got %v after %s", ended, m.messages())
		}
	})
}

func TestAStepThatNothingFollowsIsStoredAlone(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		seen := make(chan struct{})
		m, _ := beginSharing(t, cluster, time.Millisecond, work(func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
			err := turn.RecordSoon(replySaying("alone"))
			<-seen
			return runtimes.Outcome{}, err
		}))
		for deadline := time.Now().Add(time.Minute); len(logtest.Stored(t, m.log, m.agent)) < 3 && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		close(seen)
		if ended := m.ending(); m.messages() != "claimed reply ended" {
			t.Errorf("got %v after %s", ended, m.messages())
		}
	})
}

func TestALateClaimThatLosesStoresNothing(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		begun, overtaken, recorded := make(chan struct{}), make(chan struct{}), make(chan error, 1)
		m, drain := beginSharing(t, cluster, time.Hour, intentFirst{func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
			close(begun)
			<-overtaken
			recorded <- turn.Record(step("intent"))
			return runtimes.Outcome{}, nil
		}})
		<-begun
		if _, err := m.state.Commit(t.Context(), events.Claim{Start: m.command.Position, Seq: m.state.Turn.Seq, RunnerID: "rival"}); err != nil {
			t.Error(err)
		}
		close(overtaken)
		err := <-recorded
		drain()
		if stored := logtest.Stored(t, m.log, m.agent); !errors.Is(err, events.ErrFenced) || len(stored) != 2 {
			t.Errorf("the intent gave %v, and the rival's turn has %v", err, stored)
		}
	})
}

func TestAStepThatWaitsOutlivesItsReuseAndABadNeighbour(t *testing.T) {
	m, _ := beginSharing(t, natstest.Start(t, 1), time.Hour, intentFirst{func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
		reply := replySaying("kept")
		err := turn.RecordSoon(reply)
		reply.GetReply().Text = "changed"
		return runtimes.Outcome{}, errors.Join(err, turn.Record(step("\xff")))
	}})
	if ended := m.ending(); m.messages() != "claimed+reply ended" || m.records[1].Event.GetReply().GetText() != "kept" || !strings.Contains(ended.GetError(), "cannot be encoded") {
		t.Errorf("got %v", m.records)
	}
}
