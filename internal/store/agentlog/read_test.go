package agentlog_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestLargeEventsComeBackWhole(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		// Each control character takes six bytes as JSON.
		input, result := strings.Repeat("\x01é", 300_000), strings.Repeat("0123456789", 500_000)
		log := cluster.Log()
		w := logtest.Claimed(t, log, input)
		ending := w.Must(events.End{Lease: w.Lease, Result: result})
		records := logtest.Stored(t, log, w.Log.Agent)
		if records[0].Event.GetStarted().GetInput() != input || records[2].Event.GetEnded().GetResult() != result {
			t.Fatal("an event changed on its way through the blob stream")
		}

		message, _ := log.Partition(0).At(t.Context(), ending.Position)
		outline := agentlog.Outline(message).Event
		if len(message.Data) > 4096 || outline.GetEnded().GetStart() != w.Lease.Start {
			t.Fatalf("the outline has %d bytes: %.500s", len(message.Data), message.Data)
		}
		lost := outline.GetSpilled().GetChunks()[1].GetPosition()
		if err := w.Log.Blobs.Chunks.Delete(t.Context(), lost); err != nil {
			t.Fatal(err)
		}
		// A follower may serve the chunk for a moment more.
		record, err := log.Agent(w.Log.Agent).At(t.Context(), ending.Position)
		for tries := 0; err == nil && !record.Unreadable && tries < 100; tries++ {
			record, err = log.Agent(w.Log.Agent).At(t.Context(), ending.Position)
		}
		if err != nil || record.Event.GetEnded().GetError() != events.UnreadableAt(ending.Position) {
			t.Fatalf("with a chunk lost: %.200v, %v", record.Event, err)
		}
	})
}

func TestRefusedLargeEventLeavesNoBlob(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log := cluster.Log()
		w := logtest.Claimed(t, log, "small")
		command := logtest.Start(strings.Repeat("x", 1<<20))
		_, err := log.Agent(w.Log.Agent).From(events.State{}).Try(t.Context(), command)
		blobs, _ := w.Log.Blobs.Chunks.Sight(t.Context())
		if state := blobs.State; !errors.Is(err, stream.ErrConflict) || state.LastSeq == 0 || state.Msgs != 0 {
			t.Fatalf("got %v, and blobs %+v", err, state)
		}
	})
}

func TestReadGivesOneAgentsRange(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log := cluster.Log()
		w := logtest.Claimed(t, log, "mine")
		other := logtest.Claimed(t, log, "theirs")
		var positions []uint64
		// Sparse, then dense, then sparse again, so that the lanes' guess is wrong both ways.
		for i := range 200 {
			positions = append(positions, w.Must(w.Text(strconv.Itoa(i))).Position)
			for noise := 0; noise < 3 && (i < 40 || i > 180); noise++ {
				other.Must(other.Text("noise"))
			}
		}
		next := 3
		for record, err := range w.Log.Read(t.Context(), positions[2], positions[197]) {
			if err != nil || record.Event.GetText() != strconv.Itoa(next) {
				t.Fatalf("want %d, got %v, %v", next, record.Event, err)
			}
			next++
		}
		if next != 198 {
			t.Errorf("stopped before %d", next)
		}
		if _, err := log.Agent(other.Log.Agent).At(t.Context(), positions[0]); !errors.Is(err, stream.ErrNotFound) {
			t.Errorf("another agent's event: %v", err)
		}
		if anchor, err := log.Agent(w.Log.Agent).Anchor(t.Context()); err != nil || anchor != w.Lease.Start {
			t.Errorf("the anchor is %d, %v; want the command, %d", anchor, err, w.Lease.Start)
		}
	})
}

func TestFollowResumesAndNoticesARestore(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log := cluster.Log()
		w := logtest.Claimed(t, log, "followed")
		ending := w.Must(events.End{Lease: w.Lease})
		enough := errors.New("enough")
		next := func(from stream.Stamp) (stamp stream.Stamp, err error) {
			err = agentlog.Follow(t.Context(), log.Partition(0), 0, from, func(batch []stream.Message, _ uint64) error {
				if len(batch) == 0 {
					return nil
				}
				stamp = batch[0].Stamp()
				return enough
			})
			return stamp, err
		}
		first, _ := next(stream.Stamp{})
		if second, err := next(first); first.Position != w.Lease.Start || second.Position != ending.Position {
			t.Errorf("got %v then %v, %v", first, second, err)
		}
		for _, stamp := range []stream.Stamp{{Position: first.Position, OperationID: "another"}, {Position: 99, OperationID: first.OperationID}} {
			if _, err := next(stamp); !errors.Is(err, stream.ErrRewritten) {
				t.Errorf("from %v: %v", stamp, err)
			}
		}
	})
}

func TestALargeErasureStaysWhereAnIndexReadsIt(t *testing.T) {
	t.Parallel()
	inbox := logtest.InboxOf(t, natstest.Start(t, 1).Log(), logtest.NewAgent())
	inbox.Begin(logtest.Start("busy"))
	spared := slices.Repeat([]uint64{1 << 60}, 20_000)
	message, err := inbox.Log.Message(t.Context(), inbox.Erase(&eventsv1.Erased{Spared: spared}).Position)
	if got := agentlog.Outline(message).Event.GetErased().GetSpared(); err != nil || len(message.Data) < 256<<10 || len(got) != len(spared) {
		t.Errorf("%d bytes spare %d missions: %v", len(message.Data), len(got), err)
	}
}

// Only a turn of format 1 has its progress in the inbox.
func TestOnlyProgressIsSkipped(t *testing.T) {
	t.Parallel()
	w := logtest.InboxOf(t, natstest.Start(t, 1).Log(), logtest.NewAgent()).BeginInFormat1(logtest.Start("skipped")).Claim()
	command, err := w.Log.At(t.Context(), w.Lease.Start)
	w.Must(w.Text("progress"))
	fold := w.Log.FromCommand(command)
	if err = errors.Join(err, fold.SkipProgress(t.Context())); err != nil || fold.Head != w.Head || fold.Number != w.Number {
		t.Errorf("came to %+v, and the log is at %+v: %v", fold.State, w.State, err)
	}
	w.Must(events.End{Lease: w.Lease})
	if err := w.Log.FromCommand(command).SkipProgress(t.Context()); !errors.Is(err, stream.ErrConflict) {
		t.Errorf("skipping an ending gave %v", err)
	}
}
