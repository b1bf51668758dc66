package embedded

import (
	"reflect"
	"sync"
	"unsafe"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats-server/v2/server/avl"
)

// NATS's API overwrites one message at a time, and writes its whole block for each. This file
// reaches the parts of that routine, so that a block can be written once. The internals files
// hold all use of the server's private names: after an upgrade of NATS, check this one against filestore.go.

//go:linkname filteredStreams github.com/nats-io/nats-server/v2/server.(*Account).filteredStreams
func filteredStreams(account *server.Account, filter string) []unsafe.Pointer

//go:linkname ensureRawBytesLoaded github.com/nats-io/nats-server/v2/server.(*msgBlock).ensureRawBytesLoaded
func ensureRawBytesLoaded(block unsafe.Pointer) error

//go:linkname loadMsgsWithLock github.com/nats-io/nats-server/v2/server.(*msgBlock).loadMsgsWithLock
func loadMsgsWithLock(block unsafe.Pointer) error

//go:linkname finishedWithCache github.com/nats-io/nats-server/v2/server.(*msgBlock).finishedWithCache
func finishedWithCache(block unsafe.Pointer)

//go:linkname eraseMsg github.com/nats-io/nats-server/v2/server.(*msgBlock).eraseMsg
func eraseMsg(block unsafe.Pointer, position uint64, offset, length int, isLastBlock bool) error

//go:linkname atomicOverwriteFile github.com/nats-io/nats-server/v2/server.(*msgBlock).atomicOverwriteFile
func atomicOverwriteFile(block unsafe.Pointer, content []byte, allowCompress bool) error

// field panics if the struct has no such field, or has it with another type.
func field[T any](of reflect.Value, name string) *T {
	value := of.FieldByName(name)
	return reflect.NewAt(value.Type(), value.Addr().UnsafePointer()).Interface().(*T)
}

// block is one file of a stream. All methods but mutex and lock need that to be held.
type block struct {
	value reflect.Value
	store fileStore
}

func blocksOf(account *server.Account) (blocks []block) {
	for _, stream := range filteredStreams(account, "") {
		files, found := filesOf(streamAt(stream))
		if !found {
			continue
		}
		store := newFileStore(files)
		store.mutex.RLock()
		for _, pointer := range files.FieldByName("blks").Seq2() {
			blocks = append(blocks, block{pointer.Elem(), store})
		}
		store.mutex.RUnlock()
	}
	return blocks
}

func (b block) pointer() unsafe.Pointer { return b.value.Addr().UnsafePointer() }

func (b block) mutex() *sync.RWMutex { return field[sync.RWMutex](b.value, "mu") }

// lock also waits for a batch that is being written to the block, and keeps the next one out.
func (b block) lock() (unlock func()) {
	b.store.mutex.RLock()
	if b.store.lastBlock.UnsafePointer() != b.pointer() {
		b.store.mutex.RUnlock()
		b.mutex().Lock()
		return b.mutex().Unlock
	}
	b.mutex().Lock()
	return func() { b.mutex().Unlock(); b.store.mutex.RUnlock() }
}

func (b block) path() string { return *field[string](b.value, "mfn") }

func (b block) closed() bool { return *field[bool](b.value, "closed") }

// waste changes with each message that is freed, and is zero if none ever was.
type waste struct{ bytes, sizeAtCompaction uint64 }

func (b block) waste() (waste, error) {
	err := ensureRawBytesLoaded(b.pointer())
	all, live := *field[uint64](b.value, "rbytes"), *field[uint64](b.value, "bytes")
	if all <= live {
		return waste{}, err
	}
	return waste{all - live, *field[uint64](b.value, "cbytes")}, err
}

// freed reports whether the message at a position is gone.
func (b block) freed() func(position uint64) bool {
	first, deleted := *field[uint64](b.value.FieldByName("first"), "seq"), field[avl.SequenceSet](b.value, "dmap")
	return func(position uint64) bool { return position < first || deleted.Exists(position) }
}

// load gives the server's own copy of the file, until release.
func (b block) load() ([]byte, error) {
	if err := loadMsgsWithLock(b.pointer()); err != nil {
		return nil, err
	}
	return *field[[]byte](b.cache(), "buf"), nil
}

func (b block) release() { finishedWithCache(b.pointer()) }

func (b block) cache() reflect.Value { return b.value.FieldByName("cache").Elem() }

// overwrite changes a record of the loaded copy only.
func (b block) overwrite(r record) error {
	// The server writes no file for a record that it believes to be still unwritten.
	written := field[int](b.cache(), "wp")
	defer func(was int) { *written = was }(*written)
	*written = 0
	return eraseMsg(b.pointer(), r.position, r.offset, r.length, true)
}

func (b block) save(content []byte) error { return atomicOverwriteFile(b.pointer(), content, false) }
