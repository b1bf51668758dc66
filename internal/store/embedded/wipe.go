package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/stream"
)

// wipeInterval bounds the life of what was freed with no request to wipe it, as by retention.
const wipeInterval = 20 * time.Second

// wiper overwrites the freed messages in a single server's files, with one write for each block.
// It leaves the files as NATS's own secure deletes would have.
type wiper struct {
	account *server.Account
	conn    *nats.Conn
	// clean has the waste that each file had when it was last found to hold no freed message.
	clean map[string]waste
	// unsaved are the files whose copy in memory may be wiped while they are not.
	unsaved map[string]bool
}

// startWiper answers [stream.WipeSubject]. It must be stopped before its server.
func (s *Server) startWiper(running *server.Server) (stop func(), err error) {
	// Requests that come during a pass are answered by the next.
	requests := make(chan *nats.Msg, 1024)
	conn, err := s.answer(running, "houston wiper", stream.WipeSubject, func(msg *nats.Msg) {
		if len(msg.Data) == 0 {
			_ = msg.Respond(nil)
			return
		}
		select {
		case requests <- msg:
		default: // Its sender asks again.
		}
	})
	if err != nil {
		return nil, err
	}
	w := &wiper{account: running.GlobalAccount(), conn: conn, unsaved: map[string]bool{}}
	return background(func(ctx context.Context) {
		defer conn.Close()
		w.run(ctx, requests)
	}), nil
}

func (w *wiper) run(ctx context.Context, requests <-chan *nats.Msg) {
	var asked []*nats.Msg
	var logged string
	for ticks := time.Tick(wipeInterval); ; {
		for len(requests) > 0 {
			asked = append(asked, <-requests)
		}
		var answer []byte
		if err := w.pass(ctx); errors.Is(err, errStopped) {
			return
		} else if err != nil {
			// Only once, since the log may be on the same full disk.
			if answer = []byte(err.Error()); err.Error() != logged {
				slog.Warn("cannot wipe what was erased from the data folder; will try again", "error", err)
			}
		}
		logged = string(answer)
		for _, request := range asked {
			_ = request.Respond(answer)
		}
		select {
		case request := <-requests:
			asked = []*nats.Msg{request}
		case <-ticks:
			asked = nil
		case <-ctx.Done():
			return
		}
	}
}

var (
	errStopped = errors.New("the server is stopping")
	errNoRoom  = errors.New("the disk has no room for a copy of this file: free some space")
)

// pass goes on after a block that fails, and rests after each for as long as it held it.
func (w *wiper) pass(ctx context.Context) (failure error) {
	clean := map[string]waste{}
	for _, b := range blocksOf(w.account) {
		began := time.Now()
		if err := w.visit(b, clean); err != nil {
			failure = err
		}
		if !pace.Pause(ctx, time.Since(began).Truncate(time.Millisecond)) {
			return errStopped
		}
	}
	w.clean = clean
	return failure
}

func (w *wiper) visit(b block, clean map[string]waste) error {
	defer b.lock()()
	if b.closed() {
		return nil
	}
	found, err := b.waste()
	if err == nil && found != (waste{}) && found != w.clean[b.path()] {
		err = w.wipe(b)
	}
	if err != nil {
		return fmt.Errorf("wipe %s: %w", b.path(), err)
	}
	clean[b.path()] = found
	return nil
}

func (w *wiper) wipe(b block) error {
	defer b.release()
	content, err := b.load()
	if err != nil {
		return err
	}
	if err := requireSound(w.conn, b.path(), content); err != nil {
		return err
	}
	records, err := recordsOf(content)
	if err != nil {
		return err
	}
	freed := b.freed()
	for _, r := range records {
		if freed(r.position) {
			w.unsaved[b.path()] = true
			if err := b.overwrite(r); err != nil {
				return err
			}
		}
	}
	if !w.unsaved[b.path()] {
		return nil
	}
	// A copy that took the disk's last byte would fail the writes of every stream.
	if size, free, err := measureDisk(filepath.Dir(b.path())); err == nil && size > 0 && free < int64(len(content))+lastBytes {
		return errNoRoom
	}
	if err := b.save(content); err != nil {
		return err
	}
	// The file is a new one, and later appends to it would be lost with its name.
	if err := syncPath(filepath.Dir(b.path())); err != nil {
		return err
	}
	delete(w.unsaved, b.path())
	return nil
}

// record is where a message lies in its block.
type record struct {
	position       uint64
	offset, length int
}

// recordsOf leaves out tombstones and what is overwritten already.
func recordsOf(content []byte) (records []record, err error) {
	s := salvager{content: content}
	for at := 0; at < len(content); at = s.statedEnd(at) {
		r := record{position: s.position(at), offset: at, length: s.statedEnd(at) - at}
		if r.length < headSize+sumSize || at+r.length > len(content) {
			return nil, fmt.Errorf("the record at byte %d is damaged", at)
		}
		if r.position != 0 && r.position&freedBits == 0 {
			records = append(records, r)
		}
	}
	return records, nil
}

// removeHalfWritten removes the copies of blocks that a kill left. NATS never reads or frees them.
func removeHalfWritten(storeDir string) (err error) {
	for _, path := range slices.Concat(inStreams(storeDir, "msgs/*.tmp"), inStreams(storeDir, "msgs/*.new")) {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}
