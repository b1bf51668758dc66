package embedded

import (
	"errors"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/nats-io/nats-server/v2/server"
)

// These are the parts of the routine with which a stream's store writes a message. After an upgrade
// of NATS, check them against StoreMsg and flushPendingMsgsLocked in filestore.go.

//go:linkname lastSeqLocked github.com/nats-io/nats-server/v2/server.(*fileStore).lastSeqLocked
func lastSeqLocked(files unsafe.Pointer, subject string) (block unsafe.Pointer, position uint64, _ error)

//go:linkname checkLastBlock github.com/nats-io/nats-server/v2/server.(*fileStore).checkLastBlock
func checkLastBlock(files unsafe.Pointer, size uint64) (block unsafe.Pointer, _ error)

//go:linkname storeRawMsg github.com/nats-io/nats-server/v2/server.(*fileStore).storeRawMsg
func storeRawMsg(files unsafe.Pointer, subject string, header, data []byte, position uint64, time, ttl int64, checkLimits bool) error

//go:linkname checkAndFlushLastBlock github.com/nats-io/nats-server/v2/server.(*fileStore).checkAndFlushLastBlock
func checkAndFlushLastBlock(files unsafe.Pointer) error

//go:linkname rebuildStateLocked github.com/nats-io/nats-server/v2/server.(*fileStore).rebuildStateLocked
func rebuildStateLocked(files unsafe.Pointer, lost *server.LostStreamData)

//go:linkname setWriteErr github.com/nats-io/nats-server/v2/server.(*fileStore).setWriteErr
func setWriteErr(files unsafe.Pointer, err error)

//go:linkname enableForWriting github.com/nats-io/nats-server/v2/server.(*msgBlock).enableForWriting
func enableForWriting(block unsafe.Pointer, inPlace bool) error

//go:linkname dirtyCloseWithRemove github.com/nats-io/nats-server/v2/server.(*msgBlock).dirtyCloseWithRemove
func dirtyCloseWithRemove(block unsafe.Pointer, remove bool) error

//go:linkname rebuildBlockLocked github.com/nats-io/nats-server/v2/server.(*msgBlock).rebuildStateLocked
func rebuildBlockLocked(block unsafe.Pointer) (lost *server.LostStreamData, tombstones []uint64, _ error)

// fileStore points into a stream's store.
type fileStore struct {
	pointer unsafe.Pointer
	mutex   *sync.RWMutex
	state   *server.StreamState
	failure *error
	// inPlace has each message written, and synced if the store syncs, as it is stored.
	inPlace *bool
	// unsaved counts the changes that the store's summary of its blocks lacks.
	unsaved   *int
	lastBlock reflect.Value
}

func newFileStore(files reflect.Value) fileStore {
	return fileStore{
		pointer: files.Addr().UnsafePointer(), mutex: field[sync.RWMutex](files, "mu"), state: field[server.StreamState](files, "state"),
		failure: field[error](files, "werr"), inPlace: field[bool](files, "fip"), unsaved: field[int](files, "dirty"), lastBlock: opaque(files, "lmb"),
	}
}

// write gives a position to each message whose guard holds, and returns once those are on disk.
func (f fileStore) write(batch []guarded) (err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if *f.failure != nil {
		return nil
	}
	var synced end
	for i := 0; i < len(batch) && err == nil; i++ {
		if one := &batch[i]; f.holds(one) {
			if err = f.openBlock(one.size(), &synced); err == nil {
				err = f.buffer(one)
			}
		}
	}
	if err = errors.Join(err, checkAndFlushLastBlock(f.pointer)); err != nil {
		return errors.Join(err, f.giveUp(err, synced))
	}
	return nil
}

// end is how far the last block is on disk.
type end struct {
	block    unsafe.Pointer
	length   int64
	position uint64
}

func (f fileStore) holds(one *guarded) bool {
	_, last, err := lastSeqLocked(f.pointer, one.Guard)
	return last == one.Head && (err == nil || errors.Is(err, server.ErrStoreMsgNotFound))
}

// openBlock syncs a block that is full. Left to buffer, the store would give the next a writer in the background.
func (f fileStore) openBlock(size int, synced *end) error {
	pointer, err := checkLastBlock(f.pointer, uint64(size))
	if err != nil || pointer == synced.block {
		return err
	}
	last := f.last()
	last.mutex().Lock()
	defer last.mutex().Unlock()
	if err := enableForWriting(pointer, true); err != nil {
		return err
	}
	file, err := os.Stat(last.path())
	if err == nil {
		*synced = end{pointer, file.Size(), f.state.LastSeq}
	}
	return err
}

func (f fileStore) last() block { return block{f.lastBlock.Elem(), f} }

func (f fileStore) buffer(one *guarded) error {
	defer func(was bool) { *f.inPlace = was }(*f.inPlace)
	*f.inPlace = false
	one.position, one.storedAt = f.state.LastSeq+1, time.Now()
	return storeRawMsg(f.pointer, one.Subject, one.Header, one.Data, one.position, one.storedAt.UnixNano(), 0, true)
}

// giveUp takes back what is not synced, and has the store refuse writes until its next start, which reads its files anew.
// Another sync would prove nothing: Linux reports a failure only once.
func (f fileStore) giveUp(cause error, synced end) error {
	setWriteErr(f.pointer, cause)
	*f.unsaved = 0
	last := f.last()
	if last.pointer() != synced.block {
		return nil // It has nothing of the batch.
	}
	last.mutex().Lock()
	uncut := errors.Join(dirtyCloseWithRemove(synced.block, false), os.Truncate(last.path(), synced.length))
	_, _, unread := rebuildBlockLocked(synced.block)
	atomic.StoreUint64(field[uint64](last.value.FieldByName("last"), "seq"), synced.position) // Also if those failed.
	last.mutex().Unlock()
	rebuildStateLocked(f.pointer, nil)
	return errors.Join(uncut, unread)
}
