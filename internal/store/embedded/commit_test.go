package embedded_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/embedded"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/store/upgrade"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
)

func TestThePrivateNamesWereCheckedAgainstThisNATS(t *testing.T) {
	if server.VERSION != "2.15.3" {
		t.Error("check the internals files and commit.go against the new source, and then change this version")
	}
}

// inner is a server with the streams. It is reached from its own process by near, and over a socket by far.
type inner struct {
	*embedded.Server
	t         *testing.T
	dir       string
	near, far *stream.Stream
}

func startInner(t *testing.T, options *server.Options) inner {
	t.Helper()
	running, err := embedded.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(running.Stop)
	open := func(url string, options ...nats.Option) *stream.Stream {
		conn, _ := connect(t, url, options...)
		if _, err := upgrade.Init(t.Context(), conn, layout.Layout{}, natstest.Key(t)); err != nil {
			t.Fatal(err)
		}
		log, err := store.Open(t.Context(), conn)
		if err != nil {
			t.Fatal(err)
		}
		return log.Partition(0)
	}
	return inner{running, t, options.StoreDir, open("", nats.InProcessServer(running)), open(running.Address())}
}

func newInner(t *testing.T) inner {
	t.Parallel()
	return startInner(t, embedded.Options(t.TempDir(), "right"))
}

// killed is a server on the files as a kill would leave them now.
func (s inner) killed() inner {
	dir, _ := s.crashed()
	return startInner(s.t, embedded.Options(dir, "right"))
}

func laneOf(lane int) string { return fmt.Sprintf("%s0.lane%d", events.SubjectPrefix, lane) }

func guardedOn(lane int, head uint64, data string) stream.Write {
	return stream.Write{Subject: laneOf(lane) + ".step", Guard: laneOf(lane) + ".*", Head: head, OperationID: "same", Header: nats.Header{"Houston-Type": {"text"}}, Data: []byte(data)}
}

func (s inner) store(writes ...stream.Write) ([]uint64, error) {
	var messages []stream.Guarded
	for _, write := range writes {
		messages = append(messages, s.near.Guarded(write))
	}
	return s.StoreEach(s.near.Name, messages)
}

func (s inner) requireStored(want []uint64, writes ...stream.Write) {
	s.t.Helper()
	if got, err := s.store(writes...); err != nil || !slices.Equal(got, want) {
		s.t.Fatalf("stored at %v (%v), want %v", got, err, want)
	}
}

func (s inner) info() (jetstream.Stream, jetstream.StreamState) {
	s.t.Helper()
	found, err := s.far.JS.Stream(s.t.Context(), s.far.Name)
	if err != nil {
		s.t.Fatal(err)
	}
	return found, found.CachedInfo().State
}

func TestAMessageStoredFromWithinIsLikeOneThatWasPublished(t *testing.T) {
	t.Parallel()
	type seen struct {
		stored, delivered, live stream.Message
		bytes, used, next       uint64
	}
	observe := func(write func(inner, stream.Write)) (s seen) {
		in := startInner(t, embedded.Options(t.TempDir(), "right"))
		found, _ := in.info()
		queue, err := found.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "queue", FilterSubject: laneOf(1) + ".*"})
		if err != nil {
			t.Fatal(err)
		}
		live, _ := in.far.Conn.SubscribeSync(layout.LivePrefix + ">")
		waiting, err := queue.Fetch(1, jetstream.FetchMaxWait(patience))
		for err == nil && queue.CachedInfo().NumWaiting == 0 {
			_, err = queue.Info(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
		before := in.NATS().GlobalAccount().JetStreamUsage().Store
		write(in, guardedOn(1, 0, "data"))
		s.used = in.NATS().GlobalAccount().JetStreamUsage().Store - before

		job := <-waiting.Messages()
		copied, err := live.NextMsg(patience)
		if job == nil || err != nil {
			t.Fatalf("the queue gave %v, and the live copy %v", job, err)
		}
		meta, _ := job.Metadata()
		s.delivered = stream.MessageOf(job, meta)
		s.live, _ = stream.Relayed(copied)
		if s.stored, err = in.far.Last(t.Context(), ">"); err != nil || s.live.Header.Get(server.JSTimeStamp) == "" {
			t.Fatal(err, s.live.Header)
		}
		s.live.Header.Del(server.JSTimeStamp)
		_, state := in.info()
		ack, err := in.far.JS.Publish(t.Context(), layout.WriteSubject(laneOf(2)), nil, jetstream.WithExpectLastSequence(1))
		if err != nil {
			t.Fatal(err)
		}
		s.bytes, s.next = state.Bytes, ack.Sequence
		return s
	}
	within := observe(func(in inner, msg stream.Write) { in.requireStored([]uint64{1}, msg) })
	published := observe(func(in inner, msg stream.Write) {
		if _, err := in.far.Append(t.Context(), msg); err != nil {
			t.Fatal(err)
		}
	})
	// Only the live copy keeps the head that it was written under.
	for _, name := range []string{server.JSExpectedLastSubjSeq, server.JSExpectedLastSubjSeqSubj} {
		size := uint64(len(name + ": " + published.stored.Header.Get(name) + "\r\n"))
		published.used, published.bytes = published.used-size, published.bytes-size
		published.stored.Header.Del(name)
		published.delivered.Header.Del(name)
	}
	published.live.Header.Del(server.JSExpectedLastSubjSeqSubj)
	if published.live.Header.Del(server.JSLastSequence); !reflect.DeepEqual(within, published) {
		t.Errorf("from within: %+v\npublished:   %+v", within, published)
	}
}

func TestEachMessageOfAGroupHasItsOwnGuard(t *testing.T) {
	s := newInner(t)
	s.requireStored([]uint64{1, 0, 2, 0, 3}, guardedOn(1, 0, "a"), guardedOn(1, 0, "rival"), guardedOn(2, 0, "b"), guardedOn(3, 7, "stale"), guardedOn(1, 1, "c"))
	s.requireStored([]uint64{0, 4}, guardedOn(1, 1, "late"), guardedOn(1, 3, "d"))
	if _, state := s.killed().info(); state.Msgs != 4 || state.LastSeq != 4 {
		t.Errorf("after a kill: %+v", state)
	}
}

func TestWhatTheServerWouldRefuseIsLeftToIt(t *testing.T) {
	reconfigure := func(change func(*jetstream.StreamConfig)) func(inner, *stream.Write) error {
		return func(s inner, _ *stream.Write) error {
			found, _ := s.info()
			config := found.CachedInfo().Config
			change(&config)
			_, err := s.far.JS.UpdateStream(s.t.Context(), config)
			return err
		}
	}
	for name, spoil := range map[string]func(inner, *stream.Write) error{
		"sealed":          reconfigure(func(config *jetstream.StreamConfig) { config.Sealed = true }),
		"a size limit":    reconfigure(func(config *jetstream.StreamConfig) { config.MaxMsgSize = 1 }),
		"other subjects":  reconfigure(func(config *jetstream.StreamConfig) { config.Subjects = config.Subjects[1:] }),
		"deleted":         func(s inner, _ *stream.Write) error { return s.far.JS.DeleteStream(s.t.Context(), s.far.Name) },
		"stopped":         func(s inner, _ *stream.Write) error { s.Stop(); return nil },
		"too large":       func(_ inner, msg *stream.Write) error { msg.Data = make([]byte, 1<<20); return nil },
		"a header's line": func(_ inner, msg *stream.Write) error { msg.Header.Set("Houston-Type", "a\r\nb: c"); return nil },
		"unguarded":       func(_ inner, msg *stream.Write) error { msg.Guard = ""; return nil },
		"no room": func(s inner, _ *stream.Write) error {
			s.StopKeepers()
			account := s.NATS().GlobalAccount()
			usage := account.JetStreamUsage()
			usage.Limits.MaxStore = int64(usage.Store) + 3000 // Either fits, and not both.
			return account.UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": usage.Limits})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, data := newInner(t), string(make([]byte, 2000))
			s.requireStored([]uint64{1}, guardedOn(1, 0, data))
			last := guardedOn(2, 0, data)
			if err := spoil(s, &last); err != nil {
				t.Fatal(err)
			}
			s.requireStored([]uint64{0, 0}, guardedOn(1, 1, data), last)
		})
	}
}

func TestAServerThatHasStoppedDoesNotSayThatALaneIsEmpty(t *testing.T) {
	s := newInner(t)
	head := s.Head(s.near.Name)
	before := head()
	if s.Stop(); !before || head() {
		t.Errorf("answered before the stop: %t, and after it: %t", before, head())
	}
}

func TestGroupsAndWipesShareTheLastBlock(t *testing.T) {
	s := newInner(t)
	found, _ := s.info()
	const wipes, lanes = 10, 20
	heads := make([]uint64, lanes)
	group := func() {
		var writes []stream.Write
		for lane, head := range heads {
			writes = append(writes, guardedOn(lane, head, "x"))
		}
		positions, err := s.store(writes...)
		if copy(heads, positions); err != nil || slices.Contains(positions, 0) {
			t.Errorf("stored at %v (%v)", positions, err)
		}
	}
	group()
	group()
	var writer sync.WaitGroup
	var wiped atomic.Bool
	writer.Go(func() {
		for groups := 0; !wiped.Load() && groups < 1000; groups++ {
			group()
		}
	})
	for position := range uint64(wipes) {
		err := found.DeleteMsg(t.Context(), position+1)
		if answer, unanswered := s.far.Conn.Request(stream.WipeSubject, []byte("x"), patience); err != nil || unanswered != nil || len(answer.Data) > 0 {
			t.Error(err, unanswered, answer)
		}
	}
	wiped.Store(true)
	writer.Wait()
	s.Stop()
	if _, state := startInner(t, embedded.Options(s.dir, "right")).info(); state.LastSeq != heads[lanes-1] || state.Msgs != state.LastSeq-wipes {
		t.Errorf("%d were stored, and the stream has %+v", heads[lanes-1], state)
	}
}

// Over 16 MiB, so that groups span blocks.
func TestWritersWithinAndWithoutNeverBothWin(t *testing.T) {
	const lanes, steps = 16, 40
	s, data := newInner(t), bytes.Repeat([]byte("x"), 30<<10)
	var writers sync.WaitGroup
	var won sync.Map
	var wonWithin atomic.Int32
	for lane := range lanes {
		writers.Go(func() {
			var head atomic.Uint64
			for step := range steps {
				var rivals sync.WaitGroup
				var wins atomic.Int32
				before := head.Load()
				for i, by := range []*stream.Stream{s.near, s.far, s.near} {
					rivals.Go(func() {
						id := fmt.Sprint(lane, step, i)
						position, err := by.Append(t.Context(), stream.Write{Subject: laneOf(lane) + ".step", Guard: laneOf(lane) + ".*", Head: before, OperationID: id, Data: data})
						if err == nil {
							wins.Add(1)
							head.Store(position)
							won.Store(position, id)
							wonWithin.Add(int32(1 - i%2))
						} else if !errors.Is(err, stream.ErrConflict) {
							t.Error(err)
						}
					})
				}
				if rivals.Wait(); wins.Load() != 1 {
					t.Errorf("%d writes on one head won", wins.Load())
				}
			}
		})
	}
	writers.Wait()
	s.Stop()
	s = startInner(t, embedded.Options(s.dir, "right"))
	if _, state := s.info(); state.Msgs != lanes*steps || wonWithin.Load() == 0 {
		t.Fatalf("%d messages are stored, %d of them from within", state.Msgs, wonWithin.Load())
	}
	for position, id := range won.Range {
		if stored, err := s.far.At(t.Context(), position.(uint64)); err != nil || stored.OperationID() != id || !bytes.Equal(stored.Data, data) {
			t.Errorf("position %d has %q (%v), want %q", position, stored.OperationID(), err, id)
		}
	}
}

func TestAServiceWithinNeedsNoMessageToWriteOrToFindAHead(t *testing.T) {
	s := newInner(t)
	write := stream.Write{Subject: laneOf(1) + ".step", Guard: laneOf(1) + ".*", OperationID: "first", Data: []byte("data")}
	sent := s.near.Conn.Stats().OutMsgs
	if _, err := s.near.LastUnconfirmed(t.Context(), write.Guard); !errors.Is(err, stream.ErrNotFound) {
		t.Errorf("an empty lane gave %v", err)
	}
	if position, err := s.near.Append(t.Context(), write); err != nil || position != 1 {
		t.Fatalf("stored at %d (%v)", position, err)
	}
	near, err := s.near.LastUnconfirmed(t.Context(), write.Guard)
	if far, _ := s.far.LastUnconfirmed(t.Context(), write.Guard); err != nil || !reflect.DeepEqual(near, far) || s.near.Conn.Stats().OutMsgs != sent {
		t.Errorf("with %d messages, the head is %+v (%v), want %+v", s.near.Conn.Stats().OutMsgs-sent, near, err, far)
	}
	if position, err := s.near.Append(t.Context(), write); err != nil || position != 1 {
		t.Errorf("sent again, it gave %d (%v)", position, err)
	}
}
