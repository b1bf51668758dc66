package feed_test

import (
	"context"
	"net/http"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/erase"
	"github.com/houston/houston/services/gateway/internal/feed"
	streams "github.com/houston/houston/services/gateway/internal/follow"
	"github.com/houston/houston/services/gateway/internal/index"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestRetentionBehindAQueueRefusesTheCursorsThatItOvertook(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgentWith(&eventsv1.Settings{WhenBusy: "queue", Concurrency: 2})
	agent.Begin(rig.In("ann", "holds its scope"))
	agent.Send(rig.In("ann", "holds the floor back"))
	gone := agent.Run("gone")
	live := follow(t, r, r.Owner, feed.Query{After: "0"})
	frames := live.expect("started holds its scope", "queued holds the floor back", "started gone", "completed gone")
	expireAll(t, r, agent)
	live.expect("erased " + gone)
	freeing(t, r)
	awaitFreed(t, r, agent, frames[3])
	for _, gateway := range []*rig.Rig{r, r.Another()} {
		for _, behind := range frames[:3] {
			_, err := open(t, gateway, r.Owner, feed.Query{After: behind.id})
			rig.Refused(t, behind.id, err, http.StatusGone)
		}
		follow(t, gateway, r.Owner, feed.Query{After: frames[3].id}).expect("erased " + gone)
		follow(t, gateway, r.Owner, feed.Query{After: "0"}).expect("started holds its scope", "queued holds the floor back", "erased "+gone)
	}
}

func TestAGatewayThatWasAwayDoesNotSkipWhatRetentionFreedMeanwhile(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	x := rig.Must(index.Open(filepath.Join(t.TempDir(), "index.db"), r.Log))
	news := streams.New(r.Log, x, r.Directory)
	var running sync.WaitGroup
	t.Cleanup(func() {
		running.Wait()
		rig.Check(x.Close())
	})
	connected, cut := context.WithCancel(t.Context())
	running.Go(func() { x.Run(connected, news.Indexed) })
	client := send(t, rig.Must(feed.New(r.Log, x, r.Directory, news, r.Spending).Open(t.Context(), r.Owner, feed.Query{})))
	began := <-client.bookmarks
	cut()
	running.Wait()

	agent.Run("missed")
	missed := follow(t, r, r.Owner, feed.Query{After: "0"}).expect("started missed", "completed missed")
	cutoff := time.Now().Add(time.Millisecond) // An index has times in milliseconds.
	time.Sleep(time.Until(cutoff))
	for range 100 { // More than the index gets in its first batch.
		agent.Run("younger")
	}
	rig.Check(erase.New(r.Log, r.Index, r.Desk).Expire(t.Context(), cutoff))
	freeing(t, r)
	awaitFreed(t, r, agent, missed[1])

	// The index is slow to go on to the erasure.
	dawdle := sync.OnceFunc(func() { time.Sleep(500 * time.Millisecond) })
	running.Go(func() { x.Run(t.Context(), news.Indexed, func(events.Agent, stream.Message) { dawdle() }) })
	if f, sent := <-client.frames; sent {
		t.Fatalf("the client went on to %s %q", f.Type, f.Mission.Title)
	}
	_, err := open(t, r, r.Owner, feed.Query{After: began})
	rig.Refused(t, began, err, http.StatusGone)
}

func TestACursorOutlivesTheRemovalOfItsAgent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, kept := r.NewAgentWith(&eventsv1.Settings{Concurrency: 2}), r.NewAgent()
	older := agent.Begin(rig.Input("older"))
	agent.Run("newer")
	older.Complete("last")
	frames := follow(t, r, r.Owner, feed.Query{After: "0"}).expect("started older", "started newer", "completed newer", "completed older")
	rig.Must(r.Directory.RemoveAgent(t.Context(), r.Owner, agent.ID))
	kept.Run("next")
	freeing(t, r)
	awaitFreed(t, r, agent, frames[3])
	for _, from := range frames {
		follow(t, r, r.Owner, feed.Query{After: from.id}).expect("started next")
	}
}

func TestAClientThatIsBehindGetsNothingOfAnAgentThatItLost(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lost, member := r.Team()
	kept := r.NewAgent()
	rig.Must(r.Directory.Assign(t.Context(), r.Owner, kept.ID, member.UserID))
	lost.Run("lost")
	kept.Run("kept")
	slow := rig.Must(open(t, r, member, feed.Query{After: "0"}))
	rig.Must(r.Directory.Unassign(t.Context(), r.Owner, lost.ID, member.UserID))
	send(t, slow).expect("started kept")
}

func TestAClientThatHasNoFramesIsGivenItsPlace(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	agent.Run("left out")
	failures := feed.Query{Type: "failed", After: "0"}
	other := r.Stranger()
	filtered, empty := follow(t, r, r.Owner, failures), follow(t, r, other, feed.Query{After: "0"})
	failures.After = <-filtered.bookmarks
	rig.Must(open(t, r, other, feed.Query{After: <-empty.bookmarks}))
	// What it has passed may expire, but not what comes after.
	expireAll(t, r, agent)
	rig.Must(open(t, r, r.Owner, failures))
	agent.Run("missed")
	expireAll(t, r, agent)
	_, err := open(t, r, r.Owner, failures)
	rig.Refused(t, failures.After, err, http.StatusGone)
}
