package stream_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/store/upgrade"
	"github.com/houston/houston/pkg/events"
)

// limited is a single server whose storage limit can fall inside a batch.
type limited struct {
	*stream.Stream
	t      *testing.T
	server *server.Server
	log    *store.Log
}

func startLimited(t *testing.T, syncAlways bool, changes ...func(*server.Options)) limited {
	t.Parallel()
	return newLimited(t, syncAlways, changes...)
}

func newLimited(t *testing.T, syncAlways bool, changes ...func(*server.Options)) limited {
	options := &server.Options{DontListen: true, JetStream: true, StoreDir: t.TempDir(), SyncAlways: syncAlways, NoSigs: true}
	for _, change := range changes {
		change(options)
	}
	running, err := server.NewServer(options)
	if err != nil {
		t.Fatal(err)
	}
	running.Start()
	t.Cleanup(func() { running.Shutdown(); running.WaitForShutdown() })
	conn, err := stream.Connect("", t.Name(), nats.InProcessServer(running))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	key, _ := seal.ParseKey(strings.Repeat("ab", 32))
	if _, err := upgrade.Init(t.Context(), conn, layout.Layout{}, key); err != nil {
		t.Fatal(err)
	}
	log, err := store.Open(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	return limited{Stream: log.Partition(0), t: t, server: running, log: log}
}

func (l limited) leaveRoom(bytes int64) {
	account := l.server.GlobalAccount()
	usage := account.JetStreamUsage()
	usage.Limits.MaxStore = int64(usage.Store) + bytes
	if err := account.UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": usage.Limits}); err != nil {
		l.t.Error(err)
	}
}

// tear sends two writes as a batch, with room for either but not for both.
func (l limited) tear(first, second stream.Write) {
	l.leaveRoom(3000)
	if _, err := stream.Send(l.Stream, l.t.Context(), []stream.Write{first, second}); err == nil || stream.TurnedAway(err) || stream.ReachedNoStream(err) {
		l.t.Errorf("a batch that was stored in part gave %v, and not doubt", err)
	}
	if _, err := l.At(l.t.Context(), 1); err != nil {
		l.t.Fatalf("the server no longer stores part of a batch: %v", err)
	}
}

func writeTo(agent string) stream.Write {
	prefix := events.SubjectPrefix + "0.org." + agent
	return stream.Write{Subject: prefix + ".command", Guard: prefix + ".*", OperationID: agent, Data: make([]byte, 1500)}
}

func (l limited) mustAppend(writes ...stream.Write) {
	l.t.Helper()
	if _, err := l.Append(l.t.Context(), writes...); err != nil {
		l.t.Fatal(err)
	}
}

func TestABatchThatWasCutShortGivesItsSlotBack(t *testing.T) {
	for name, syncAlways := range map[string]bool{"with no answer": true, "with a refusal": false} {
		t.Run(name, func(t *testing.T) {
			l := startLimited(t, syncAlways, func(o *server.Options) { o.JetStreamLimits.MaxBatchInflightPerStream = 1 })
			l.tear(writeTo("first"), writeTo("second"))
			l.leaveRoom(0)
			if _, err := stream.Send(l.Stream, t.Context(), []stream.Write{writeTo("third"), writeTo("fourth")}); !stream.OutOfRoom(err) {
				t.Errorf("a full server gave %v", err)
			}
			l.leaveRoom(1 << 20)
			l.mustAppend(writeTo("third"), writeTo("fourth"))
		})
	}
}

func TestAReaderFreesTheSlotOfAWriterThatIsGone(t *testing.T) {
	l := startLimited(t, true, func(o *server.Options) { o.JetStreamLimits.MaxBatchInflightPerStream = 1 })
	l.tear(writeTo("first"), writeTo("second"))
	l.leaveRoom(1 << 20)
	l.Stream = l.stranger()
	if _, err := l.Last(t.Context(), writeTo("first").Guard); err != nil {
		t.Fatal(err)
	}
	l.mustAppend(writeTo("third"), writeTo("fourth"))
}

// stranger is the stream as another process has it.
func (l limited) stranger() *stream.Stream {
	return &stream.Stream{Link: l.Link, Name: l.Name, SyncSubject: l.SyncSubject}
}

// The second server stands for the first after a power cut that came before the batch's sync.
func TestABatchIsNotConfirmedByWhatTookItsPositions(t *testing.T) {
	before := startLimited(t, true)
	before.mustAppend(writeTo("first"), writeTo("second"))
	after := newLimited(t, true)
	for _, agent := range []string{"a", "b", "c"} {
		after.mustAppend(writeTo(agent))
	}
	for position := range uint64(2) {
		handedOn, err := before.At(t.Context(), position+1)
		if err := errors.Join(err, before.stranger().Confirm(t.Context(), handedOn)); err != nil {
			t.Fatal(err)
		}
		if err := after.Confirm(t.Context(), handedOn); !errors.Is(err, stream.ErrUnavailable) {
			t.Errorf("confirming the lost position %d gave %v", handedOn.Position, err)
		}
	}
}

func TestABatchWhoseEndWasErasedIsConfirmedWithNoWrite(t *testing.T) {
	l := startLimited(t, true)
	l.mustAppend(writeTo("first"), writeTo("second"))
	l.mustAppend(writeTo("erasure"))
	if err := l.Delete(t.Context(), 2); err != nil {
		t.Fatal(err)
	}
	l.leaveRoom(0)
	if _, err := l.stranger().AtConfirmed(t.Context(), 1); err != nil {
		t.Error(err)
	}
}

func TestPartOfABatchIsNotSuccess(t *testing.T) {
	l := startLimited(t, true)
	count, command := writeTo("count"), writeTo("command")
	l.tear(count, command)
	l.leaveRoom(1 << 20)
	count.Resent = true
	if position, err := l.Append(t.Context(), count, command); !errors.Is(err, stream.ErrOutcomeUnknown) {
		t.Errorf("a command that is not stored gave position %d and %v", position, err)
	}
}

func TestPartOfABatchIsSyncedBeforeItIsAcknowledgedOrShown(t *testing.T) {
	l := startLimited(t, true)
	first := writeTo("first")
	l.tear(first, writeTo("second"))
	l.leaveRoom(0)
	if _, err := l.Last(t.Context(), first.Guard); !errors.Is(err, stream.ErrUnavailable) {
		t.Errorf("reading an unsynced write gave %v", err)
	}
	l.leaveRoom(1 << 20)
	first.Resent = true
	if position, err := l.Append(t.Context(), first); position != 1 || err != nil {
		t.Errorf("got position %d and %v", position, err)
	}
	if _, err := l.At(t.Context(), 2); err != nil {
		t.Errorf("no write followed, to make the server sync: %v", err)
	}
}

// Only a server that does not sync each write answers such a batch.
func TestARefusedBatchIsInDoubtOnlyIfPartOfItIsStored(t *testing.T) {
	l := startLimited(t, false)
	l.tear(writeTo("first"), writeTo("second"))
	if _, err := stream.Send(l.Stream, t.Context(), []stream.Write{writeTo("third"), writeTo("fourth")}); !stream.TurnedAway(err) {
		t.Errorf("a batch that was refused whole gave %v", err)
	}
}

func TestASingleServersRefusalIsFinalHoweverBrief(t *testing.T) {
	l := startLimited(t, false)
	l.tear(writeTo("first"), writeTo("second"))
	l.leaveRoom(0)
	ctx, cancel := context.WithTimeout(t.Context(), stream.TryTimeout/4)
	defer cancel()
	// Only a try that the deadline cut short may leave doubt.
	if _, err := l.Append(ctx, writeTo("late")); err == nil || (stream.OutOfRoom(err) && !errors.Is(err, stream.ErrUnavailable)) {
		t.Errorf("got %v", err)
	}
}

func TestStreamsThatTakeNoBatchesAreNotGrouped(t *testing.T) {
	l := startLimited(t, false)
	var writers sync.WaitGroup
	for i := range 10 * stream.GroupFrom {
		subject := "houston.delivery." + strconv.Itoa(i)
		writers.Go(func() {
			if _, err := stream.Publish(l.log.Deliveries, t.Context(), []stream.Write{{Subject: subject, Guard: subject}}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
}
