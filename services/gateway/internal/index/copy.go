package index

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.etcd.io/bbolt"

	"github.com/houston/houston/internal/store/stream"
)

// A gateway with no index copies another's, which is far quicker than reading the log. The copy is then checked
// against the log and brought up to date, like the file of a gateway that was stopped for a while.
//
// The request names an inbox. If the answer is [copyFollows], the file is sent there in pieces, each of which is
// answered before the next, and then an empty message.
const (
	copyFollows = "yes"
	copyPiece   = 256 << 10
	// copySilence is how long either side waits for the other.
	copySilence = 10 * time.Second
	// copiesAtOnce bounds the disk that a gateway spends on others.
	copiesAtOnce = 3
	// worthCopying is a size that takes about a second to build.
	worthCopying = 16 << 20
)

var copySubject = "houston.index." + strings.TrimSpace(layout)

// lend answers requests for a copy, from when the index has caught up until ctx ends.
func (x *Index) lend(ctx context.Context, f *file) {
	if x.Loaded(ctx) != nil {
		return
	}
	requests, places := make(chan *nats.Msg, copiesAtOnce), make(chan struct{}, copiesAtOnce)
	subscription, err := x.log.Conn.ChanQueueSubscribe(copySubject, "gateways", requests)
	if err != nil {
		return // The connection is closed.
	}
	defer subscription.Unsubscribe() //nolint:errcheck // As above.
	var sending sync.WaitGroup
	defer sending.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case request := <-requests:
			// An asker that gets no answer reads the log.
			if len(places) == cap(places) || f.size() < x.lendFrom || !strings.HasPrefix(string(request.Data), nats.InboxPrefix) {
				_ = request.Respond(nil)
				continue
			}
			places <- struct{}{}
			_ = request.Respond([]byte(copyFollows))
			sending.Go(func() {
				defer func() { <-places }()
				if err := x.send(ctx, f, string(request.Data)); err != nil {
					slog.Warn("cannot give another gateway a copy of the index", "error", err)
				}
			})
		}
	}
}

func (f *file) size() (size int64) {
	_ = f.view(func(tx *bbolt.Tx) error { size = tx.Size(); return nil }) // A damaged file has none.
	return size
}

// send first copies the file to the disk: while a transaction is open, the index can reuse no page and cannot be mapped anew.
func (x *Index) send(ctx context.Context, f *file, inbox string) error {
	frozen, err := os.CreateTemp(filepath.Dir(x.path), "lent")
	if err != nil {
		return err
	}
	defer frozen.Close()
	if err := errors.Join(os.Remove(frozen.Name()), f.view(func(tx *bbolt.Tx) error { _, err := tx.WriteTo(frozen); return err })); err != nil {
		return err
	}
	piece := make([]byte, min(copyPiece, x.log.Conn.MaxPayload()))
	for offset := int64(0); ; {
		size, err := frozen.ReadAt(piece, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		briefly, cancel := context.WithTimeout(ctx, copySilence)
		_, err = x.log.Conn.RequestWithContext(briefly, inbox, piece[:size])
		cancel()
		if offset += int64(size); err != nil || size == 0 {
			return err
		}
	}
}

// borrow puts another gateway's index in the place of an empty one, if any has one to give.
func (x *Index) borrow(ctx context.Context) {
	empty, arriving := x.file.Load(), x.path+".copy"
	defer os.Remove(arriving)
	var first []byte
	if empty.view(func(tx *bbolt.Tx) error { first, _ = tx.Cursor().First(); return nil }) != nil || first != nil {
		return
	}
	received, err := x.receive(ctx, arriving)
	if received && err == nil {
		if err = os.Rename(arriving, x.path); err == nil {
			db, unfit := openBolt(x.path, true)
			if unfit != nil {
				empty.condemn(errors.Join(errDamaged, unfit))
				return
			}
			x.file.Store(newFile(db))
			err = empty.db.Close()
		}
	}
	if err != nil && ctx.Err() == nil {
		slog.Warn("cannot copy another gateway's index; building it from the log", "error", err)
	}
}

func (x *Index) receive(ctx context.Context, path string) (received bool, _ error) {
	pieces, err := x.log.Conn.SubscribeSync(nats.NewInbox())
	if err != nil {
		return false, err
	}
	defer pieces.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.
	briefly, cancel := context.WithTimeout(ctx, stream.TryTimeout)
	defer cancel()
	if answer, err := x.log.Conn.RequestWithContext(briefly, copySubject, []byte(pieces.Subject)); err != nil || string(answer.Data) != copyFollows {
		return false, nil // No gateway has one.
	}
	slog.Info("copying another gateway's index")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return false, err
	}
	defer file.Close()
	for {
		briefly, cancel := context.WithTimeout(ctx, copySilence)
		piece, err := pieces.NextMsgWithContext(briefly)
		if cancel(); err != nil {
			return false, err
		}
		// The next piece is on its way while this one is written.
		if err := piece.Respond(nil); err != nil || len(piece.Data) == 0 {
			return true, errors.Join(err, file.Close())
		}
		if _, err := file.Write(piece.Data); err != nil {
			return false, err
		}
	}
}
