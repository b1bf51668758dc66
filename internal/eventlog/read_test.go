package eventlog_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
)

func rawStream(t *testing.T, log *eventlog.Log, name string) (jetstream.JetStream, jetstream.Stream) {
	t.Helper()
	js, _ := jetstream.New(log.Conn())
	stream, err := js.Stream(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return js, stream
}

func TestLargeEventsComeBackWhole(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		// Each control character takes six bytes as JSON.
		input, result := strings.Repeat("\x01é", 300_000), strings.Repeat("0123456789", 500_000)
		w := claimed(t, cluster.Log(), input)
		ending := w.commit(events.End{Lease: w.lease, Result: result})
		records := stored(t, w.log, w.agent)
		if records[0].Event.GetStarted().GetInput() != input || records[2].Event.GetEnded().GetResult() != result {
			t.Fatal("an event changed on its way through the blob stream")
		}

		message, _ := w.log.Partition(0).At(t.Context(), ending.Position)
		outline := eventlog.Outline(message).Event
		if len(message.Data) > 4096 || outline.GetEnded().GetStart() != w.lease.Start {
			t.Fatalf("the outline has %d bytes: %.500s", len(message.Data), message.Data)
		}
		_, blobs := rawStream(t, w.log, "HOUSTON_BLOBS")
		lost := outline.GetSpilled().GetChunks()[1].GetPosition()
		if err := blobs.DeleteMsg(t.Context(), lost); err != nil {
			t.Fatal(err)
		}
		// A follower may serve the chunk for a moment more.
		record, err := w.log.At(t.Context(), w.agent, ending.Position)
		for tries := 0; err == nil && !record.Unreadable && tries < 100; tries++ {
			record, err = w.log.At(t.Context(), w.agent, ending.Position)
		}
		if err != nil || record.Event.GetEnded().GetError() != events.UnreadableAt(ending.Position) {
			t.Fatalf("with a chunk lost: %.200v, %v", record.Event, err)
		}
	})
}

func TestRefusedLargeEventLeavesNoBlob(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		w := claimed(t, cluster.Log(), "small")
		event, _ := events.Decide(events.State{}, start(strings.Repeat("x", 1<<20)))
		_, err := w.log.Append(t.Context(), w.agent, 0, event)
		_, blobs := rawStream(t, w.log, "HOUSTON_BLOBS")
		if state := blobs.CachedInfo().State; !errors.Is(err, eventlog.ErrConflict) || state.LastSeq == 0 || state.Msgs != 0 {
			t.Fatalf("got %v, and blobs %+v", err, state)
		}
	})
}

func TestReadGivesOneAgentsRange(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		w := claimed(t, cluster.Log(), "mine")
		other := claimed(t, w.log, "theirs")
		var positions []uint64
		// Sparse, then dense, then sparse again, so that the lanes' guess is wrong both ways.
		for i := range 200 {
			positions = append(positions, w.commit(w.text(strconv.Itoa(i))).Position)
			for noise := 0; noise < 3 && (i < 40 || i > 180); noise++ {
				other.commit(other.text("noise"))
			}
		}
		next := 3
		for record, err := range w.log.Read(t.Context(), w.agent, positions[2], positions[197]) {
			if err != nil || record.Event.GetText() != strconv.Itoa(next) {
				t.Fatalf("want %d, got %v, %v", next, record.Event, err)
			}
			next++
		}
		if next != 198 {
			t.Errorf("stopped before %d", next)
		}
		if _, err := w.log.At(t.Context(), other.agent, positions[0]); !errors.Is(err, eventlog.ErrNotFound) {
			t.Errorf("another agent's event: %v", err)
		}
		if anchor, err := w.log.Anchor(t.Context(), w.agent); err != nil || anchor != w.lease.Start {
			t.Errorf("the anchor is %d, %v; want the command, %d", anchor, err, w.lease.Start)
		}
	})
}

func TestFollowResumesAndNoticesARestore(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		w := claimed(t, cluster.Log(), "followed")
		ending := w.commit(events.End{Lease: w.lease})
		subjects := []string{eventlog.ClassSubject(0, events.ClassCommand), eventlog.ClassSubject(0, events.ClassEnded)}
		enough := errors.New("enough")
		next := func(from eventlog.Stamp) (stamp eventlog.Stamp, err error) {
			err = w.log.Partition(0).Follow(t.Context(), from, subjects, func(batch []eventlog.Message, _ uint64) error {
				if len(batch) == 0 {
					return nil
				}
				stamp = batch[0].Stamp()
				return enough
			})
			return stamp, err
		}
		first, _ := next(eventlog.Stamp{})
		if second, err := next(first); first.Position != w.lease.Start || second.Position != ending.Position {
			t.Errorf("got %v then %v, %v", first, second, err)
		}
		for _, stamp := range []eventlog.Stamp{{Position: first.Position, OperationID: "another"}, {Position: 99, OperationID: first.OperationID}} {
			if _, err := next(stamp); !errors.Is(err, eventlog.ErrRewritten) {
				t.Errorf("from %v: %v", stamp, err)
			}
		}
	})
}

func TestInitGuardsWhatIsStored(t *testing.T) {
	t.Parallel()
	log := natstest.Start(t, 1).Log()
	other, _ := seal.ParseKey(strings.Repeat("cd", 32))
	initialize := func(layout eventlog.Layout) error {
		_, err := eventlog.Init(t.Context(), log.Conn(), layout, natstest.Key(t))
		return err
	}
	refused := func(err error, words string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	if err := initialize(eventlog.Layout{Partitions: 2}); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	log.EachPartition(ctx, func(partition int) {
		if partition == 1 {
			cancel()
		}
	})
	refused(initialize(eventlog.Layout{Partitions: 1}), "only be added")
	_, err := eventlog.Init(t.Context(), log.Conn(), eventlog.Layout{}, other)
	refused(err, "HOUSTON_SECRET_KEY")
	_, err = log.Keys(t.Context(), other)
	refused(err, "HOUSTON_SECRET_KEY")

	js, control := rawStream(t, log, "HOUSTON_CONTROL")
	config := control.CachedInfo().Config
	config.Metadata["houston.format"] = "999"
	if _, err := js.UpdateStream(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	_, err = eventlog.Open(t.Context(), log.Conn())
	refused(err, "upgrade this binary")
	refused(initialize(eventlog.Layout{}), "upgrade this binary")
}
