package index

import (
	"bytes"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/pkg/events"
)

// join starts a gateway with no index, and returns how many events it read from the log.
func (s *scene) join(t *testing.T) int64 {
	t.Helper()
	var read atomic.Int64
	x, stop := s.runWith(t, filepath.Join(t.TempDir(), "index.db"), worthCopying, func() { read.Add(1) })
	if got := s.ask(t, x); got != s.answers {
		t.Errorf("the new index answers\n%s\nwant\n%s", got, s.answers)
	}
	must(t, x.Sync(t.Context(), events.Agent{Org: "*", ID: "*"}))
	must(t, x.SyncLane(t.Context(), events.Agent{Org: "*", ID: "*"}, 0))
	stop()
	return read.Load()
}

func TestANewIndexIsCopiedFromAnotherGateway(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	lender, stop := s.runWith(t, filepath.Join(t.TempDir(), "index.db"), 0, func() {})
	defer stop()
	must(t, lender.Sync(t.Context(), s.agent))
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if _, err := s.log.Conn.Request(copySubject, nil, time.Second); err == nil {
			break
		}
	}
	if read := s.join(t); read != 0 {
		t.Errorf("it read %d events", read)
	}
}

func TestACopyIsCheckedAndBroughtUpToDate(t *testing.T) {
	t.Parallel()
	s, other := newScene(t), newScene(t)
	turn := logtest.InboxOf(t, s.log, logtest.NewAgent()).Begin(logtest.Start("later"))
	turn.Must(events.End{Lease: turn.Lease})
	for name, c := range map[string]struct {
		file []byte
		read int64
	}{
		"behind":         {s.file, 2},
		"of another log": {other.file, 82},
		"cut short":      {s.file[:len(s.file)/8], 82},
		"no index":       {bytes.Repeat([]byte("x"), 1<<16), 82},
	} {
		lender, err := s.log.Conn.Subscribe(copySubject, func(request *nats.Msg) {
			_ = request.Respond([]byte(copyFollows))
			for _, piece := range [][]byte{c.file[:100], c.file[100:], nil} {
				_, _ = s.log.Conn.Request(string(request.Data), piece, time.Minute)
			}
		})
		must(t, err)
		if read := s.join(t); read != c.read {
			t.Errorf("with a copy that is %s, it read %d events", name, read)
		}
		must(t, lender.Unsubscribe())
	}
}
