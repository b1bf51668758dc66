package embedded

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/store/damage"
)

// mendRetry is the wait after a mended server has failed to start.
const mendRetry = 5 * time.Second

// answerMends answers [damage.MendSubject] for one server.
func (s *Server) answerMends(running *server.Server) (*nats.Conn, error) {
	noted, _ := json.Marshal(notedLosses(s.options.StoreDir)) // It has no odd types.
	var once sync.Once
	return s.answer(running, "houston mender", damage.MendSubject, func(msg *nats.Msg) {
		if len(msg.Data) == 0 {
			_ = msg.Respond(noted)
			return
		}
		once.Do(func() {
			select {
			case s.suspects <- string(msg.Data):
			default: // The next audit asks again.
			}
		})
	})
}

// requireSound has a damaged block mended. NATS frees no damaged message, so an erasure must wait for that.
func requireSound(conn *nats.Conn, path string, content []byte) error {
	stream := filepath.Base(filepath.Dir(filepath.Dir(path)))
	sum := checksummer(stream + "-" + strings.TrimSuffix(filepath.Base(path), ".blk"))
	if kept, _ := salvage(content, sum, false); bytes.Equal(kept, content) {
		return nil
	}
	return errors.Join(errors.New("it is damaged, and is mended first"), conn.Publish(damage.MendSubject, []byte(stream)))
}

// keepSound replaces the server when an audit or a wipe has found damage, since only closed files can be mended.
func (s *Server) keepSound(ctx context.Context) {
	var stream string
	for retry := (<-chan time.Time)(nil); ; {
		select {
		case stream = <-s.suspects:
		case <-retry:
		case <-ctx.Done():
			return
		}
		slog.Warn("a stream has a damaged message; restarting the NATS within to mend its files", "stream", stream)
		s.suspect.Store(new(stream))
		if err := s.replace(); err != nil {
			slog.Error("cannot mend a stream; will try again", "stream", stream, "error", err)
			retry = time.After(mendRetry)
		}
	}
}
