package damage_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/damage"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
)

// damageScene is a single server, and a service with a data folder that writes to it.
type damageScene struct {
	t       *testing.T
	cluster *natstest.Cluster
	log     *store.Log
	dir     string
	stop    func()
	// noted is what the service had left in its folder at the last crash.
	noted []byte
	// keepsState leaves NATS the state that it saves at a clean stop, and not at a kill.
	keepsState bool
	// outside has the server come back as a plain NATS, which mends nothing.
	outside bool
}

func newDamageScene(t *testing.T) *damageScene {
	t.Parallel()
	s := &damageScene{t: t, cluster: natstest.Start(t, 1), dir: t.TempDir()}
	s.watch()
	t.Cleanup(func() { s.stop() })
	return s
}

func (s *damageScene) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *damageScene) watch() {
	var err error
	s.log = s.cluster.Log()
	s.stop, err = s.log.Damage.Watch(s.t.Context(), s.dir, "test")
	s.check(err)
}

func (s *damageScene) write(to *stream.Stream, prefix string, count int) (last uint64) {
	for range count {
		var err error
		subject := prefix + ids.New(ids.Short)
		last, err = to.Append(s.t.Context(), stream.Write{Subject: subject, Guard: subject, OperationID: ids.New(ids.Long), Data: []byte("{}")})
		s.check(err)
	}
	return last
}

func (s *damageScene) putBlobs(count, size int) {
	for range count {
		_, err := s.log.Blobs.Put(s.t.Context(), events.Agent{Org: "o", ID: "a"}, blob.WorkspaceOwner, bytes.Repeat([]byte("b"), size))
		s.check(err)
	}
}

func (s *damageScene) folder(stream string) string {
	return filepath.Join(s.cluster.Dirs()[0], "jetstream", "$G", "streams", stream, "msgs")
}

func spoil(block []byte) []byte { return bytes.Replace(block, []byte("spoiled"), []byte("spoilee"), 1) }

// crash changes a stream's first block while everything is down. It returns the losses that the
// service then finds, by stream.
func (s *damageScene) crash(stream string, change func([]byte) []byte) map[string]uint64 {
	folder := s.folder(stream)
	s.stop()
	s.log.Conn.Close()
	s.noted, _ = os.ReadFile(filepath.Join(s.dir, "acknowledged-by-test"))
	s.cluster.Stop(0)
	block, err := os.ReadFile(filepath.Join(folder, "1.blk"))
	s.check(errors.Join(err, os.WriteFile(filepath.Join(folder, "1.blk"), change(block), 0o600)))
	if !s.keepsState {
		s.check(os.Remove(filepath.Join(folder, "index.db")))
	}
	if s.outside {
		s.cluster.RestartPlain(0)
	} else {
		s.cluster.Restart(0)
	}
	s.watch()
	return s.losses()
}

func (s *damageScene) losses() map[string]uint64 {
	losses, err := s.log.Damage.Losses(s.t.Context())
	s.check(err)
	found := map[string]uint64{}
	for _, loss := range losses {
		found[loss.Stream] += loss.Messages
	}
	return found
}

func TestALossInAnyStreamIsCountedOnce(t *testing.T) {
	s := newDamageScene(t)
	s.write(s.log.Deliveries, "houston.delivery.", 3)
	s.putBlobs(3, 100)
	for number, stream := range []string{"HOUSTON_DELIVERIES", "HOUSTON_BLOBS", "HOUSTON_CONTROL"} {
		s.write(s.log.Control, "houston.control.user.", 1)
		found := s.crash(stream, func(block []byte) []byte { return block[:len(block)-30] })
		if len(found) != number+1 || found[stream] != 1 || found["HOUSTON_DELIVERIES"] != 1 {
			t.Errorf("after a cut in %s, the losses are %v", stream, found)
		}
	}
	if lost, err := s.log.Damage.LostAfter(t.Context(), 0, 1); lost || err != nil {
		t.Errorf("a partition that lost nothing is doubted: %t, %v", lost, err)
	}
}

func TestALossThatTakesTheLedgerAlongIsCountedOnce(t *testing.T) {
	s := newDamageScene(t)
	const stream, subject = "HOUSTON_LOG_0", "houston.count.0."
	s.write(s.log.Partition(0), subject, 3)
	var sound int
	s.crash(stream, func(block []byte) []byte { sound = len(block) - 30; return block[:sound] })
	s.write(s.log.Partition(0), subject, 5)
	s.crash(stream, func(block []byte) []byte { return block[:sound] })
	// Another service comes back with what the first had noted.
	s.check(os.WriteFile(filepath.Join(s.dir, "acknowledged-by-other"), s.noted, 0o600))
	s.check(s.cluster.Log().Damage.Check(t.Context(), s.dir))
	if found := s.losses(); found[stream] != 6 {
		t.Errorf("the losses are %v", found)
	}
}

func TestAnUnreadableHeadDoesNotCloseItsStream(t *testing.T) {
	t.Run("serve", func(t *testing.T) { testUnreadableHead(t, false) })
	t.Run("outside", func(t *testing.T) { testUnreadableHead(t, true) })
}

func testUnreadableHead(t *testing.T, outside bool) {
	s := newDamageScene(t)
	const all = "houston.control.>"
	write := func(data string) {
		head, err := s.log.Control.Last(t.Context(), all)
		s.check(err)
		_, err = s.log.Control.Append(t.Context(), stream.Write{
			Subject: "houston.control.user.u", Guard: all, Head: head.Position, OperationID: ids.New(ids.Long), Data: []byte(data),
		})
		s.check(err)
	}
	s.write(s.log.Control, "houston.control.user.", 1)
	write("spoiled")
	s.keepsState, s.outside = true, outside
	found := s.crash("HOUSTON_CONTROL", spoil)
	if len(found) != 1 || found["HOUSTON_CONTROL"] != 1 {
		t.Errorf("the losses are %v", found)
	}
	write("after")
	if err := s.log.Admit(1); errors.Is(err, damage.ErrDamaged) != outside {
		t.Errorf("new work gets %v", err)
	}
}

func TestDamageUnderARunningServerIsMended(t *testing.T) {
	t.Run("audit", func(t *testing.T) {
		testRunningDamage(t, func(log *store.Log) error { return damage.AuditOnce(log.Damage, t.Context(), log.Chunks) })
	})
	t.Run("erasure", func(t *testing.T) {
		testRunningDamage(t, func(log *store.Log) error {
			return errors.Join(log.Chunks.Erase(t.Context(), 2), log.Chunks.Scrub(t.Context()))
		})
	})
}

func testRunningDamage(t *testing.T, meet func(log *store.Log) error) {
	s := newDamageScene(t)
	_, err := s.log.Blobs.Put(t.Context(), events.Agent{Org: "o", ID: "a"}, blob.WorkspaceOwner, []byte("spoiled"))
	s.check(err)
	s.putBlobs(2, 100)
	// A server that has just started has nothing in memory.
	s.stop()
	s.cluster.Restart(0)
	path := filepath.Join(s.folder("HOUSTON_BLOBS"), "1.blk")
	block, err := os.ReadFile(path)
	s.check(errors.Join(err, os.WriteFile(path, spoil(block), 0o600)))
	s.watch()
	if meet(s.log) == nil {
		t.Fatal("the damage went unnoticed")
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); pace.Pause(t.Context(), 20*time.Millisecond) {
		if losses, _ := s.log.Damage.Losses(t.Context()); len(losses) > 0 { // It fails while the server is replaced.
			break
		}
	}
	if left := natstest.FilesWith(t, "spoilee", s.cluster.Dirs()[0]); left != nil || s.log.Admit(1) != nil {
		t.Errorf("the damaged message is in %v, and new work gets %v", left, s.log.Admit(1))
	}
	s.putBlobs(2, 100)
	if found := s.crash("HOUSTON_BLOBS", func(block []byte) []byte { return block }); len(found) != 1 || found["HOUSTON_BLOBS"] != 1 {
		t.Errorf("the losses are %v", found)
	}
}

func TestALossInTheMiddleOfAStreamIsCounted(t *testing.T) {
	s := newDamageScene(t)
	// Fifteen fill the first block, and NATS drops the last two.
	s.outside = true
	s.putBlobs(17, 512<<10)
	found := s.crash("HOUSTON_BLOBS", func(block []byte) []byte {
		block[len(block)-(600<<10)] ^= 1
		return block
	})
	if len(found) != 1 || found["HOUSTON_BLOBS"] != 2 {
		t.Errorf("the losses are %v", found)
	}
}

func TestNeitherErasureNorAWriteThatAKillCutOffIsALoss(t *testing.T) {
	s := newDamageScene(t)
	s.putBlobs(4, 100)
	s.check(errors.Join(s.log.Chunks.Delete(t.Context(), 2), s.log.Chunks.Delete(t.Context(), 4)))
	if found := s.crash("HOUSTON_BLOBS", func(block []byte) []byte { return block }); len(found) > 0 {
		t.Errorf("after an erasure, the losses are %v", found)
	}
	if found := s.crash("HOUSTON_BLOBS", func(block []byte) []byte { return append(block, block[:50]...) }); len(found) > 0 {
		t.Errorf("after half a write, the losses are %v", found)
	}
}

func TestAnAuditTakesNothingThatWasFreedForLost(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		s := &damageScene{t: t, log: cluster.Log()}
		stream := s.log.Deliveries
		last := s.write(stream, "houston.delivery.", 12)
		s.check(stream.Purge(t.Context(), "houston.delivery.>", 3))
		for _, position := range []uint64{5, 6, 9, last} {
			s.check(stream.Delete(t.Context(), position))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		s.check(damage.AuditUntilDone(s.log.Damage, ctx, stream))
		if losses, err := s.log.Damage.Losses(t.Context()); err != nil || len(losses) > 0 {
			t.Errorf("got %v, %v", losses, err)
		}
	})
}
