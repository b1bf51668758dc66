package embedded

import (
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/store/stream"
)

// These are the parts of the routine with which the server stores a message. After an upgrade of NATS,
// check them against processJetStreamMsgWithBatch in stream.go.

//go:linkname lookupStream github.com/nats-io/nats-server/v2/server.(*Account).lookupStream
func lookupStream(account *server.Account, name string) (unsafe.Pointer, error)

//go:linkname wouldExceedLimits github.com/nats-io/nats-server/v2/server.(*jsAccount).wouldExceedLimits
func wouldExceedLimits(account unsafe.Pointer, storage server.StorageType, tier string, replicas int, subject string, header, data []byte) (bool, *server.ApiError)

//go:linkname setWriteErrLocked github.com/nats-io/nats-server/v2/server.(*stream).setWriteErrLocked
func setWriteErrLocked(stream unsafe.Pointer, err error)

//go:linkname storeUpdates github.com/nats-io/nats-server/v2/server.(*stream).storeUpdates
func storeUpdates(stream unsafe.Pointer, messages, bytes int64, position uint64, subject string)

//go:linkname signalConsumers github.com/nats-io/nats-server/v2/server.(*stream).signalConsumers
func signalConsumers(stream unsafe.Pointer, subject string, position uint64)

//go:linkname newJSPubMsg github.com/nats-io/nats-server/v2/server.newJSPubMsg
func newJSPubMsg(to, subject, reply string, header, data []byte, consumer unsafe.Pointer, position uint64) unsafe.Pointer

//go:linkname sendPubMsg github.com/nats-io/nats-server/v2/server.(*jsOutQ).send
func sendPubMsg(queue, message unsafe.Pointer)

func streamAt(pointer unsafe.Pointer) reflect.Value {
	return reflect.NewAt(reflect.TypeOf((*server.Account).RestoreStream).Out(0).Elem(), pointer).Elem()
}

func filesOf(stream reflect.Value) (files reflect.Value, found bool) {
	store := stream.Addr().Interface().(interface{ Store() server.StreamStore }).Store()
	if store == nil || store.Type() != server.FileStorage {
		return files, false
	}
	return reflect.ValueOf(store).Elem(), true
}

// opaque is a field whose type cannot be named here.
func opaque(of reflect.Value, name string) reflect.Value {
	value := of.FieldByName(name)
	return reflect.NewAt(value.Type(), value.Addr().UnsafePointer()).Elem()
}

// jetStream points into one of the server's streams. All but closed, lock, lastOn and signalConsumers need it locked.
type jetStream struct {
	pointer          unsafe.Pointer
	isolation, mutex *sync.RWMutex
	closed           *atomic.Bool
	active           *bool
	failure          *error
	config           *server.StreamConfig
	last             *uint64
	tier             *string
	files            fileStore
	store            server.StreamStore

	account, outbox, inputTransform, republishTransform reflect.Value
}

func findStream(account *server.Account, name string) (*jetStream, bool) {
	pointer, err := lookupStream(account, name)
	if err != nil {
		return nil, false
	}
	stream := streamAt(pointer)
	files, found := filesOf(stream)
	if !found {
		return nil, false
	}
	return &jetStream{
		pointer: pointer, isolation: field[sync.RWMutex](stream, "isolateMu"), mutex: field[sync.RWMutex](stream, "mu"),
		closed: field[atomic.Bool](stream, "closed"), active: field[bool](stream, "active"), failure: field[error](stream, "werr"),
		config: field[server.StreamConfig](stream, "cfg"), last: field[uint64](stream, "lseq"), tier: field[string](stream, "tier"),
		account: opaque(stream, "jsa"), outbox: opaque(stream, "outq"), inputTransform: opaque(stream, "itr"), republishTransform: opaque(stream, "tr"),
		files: newFileStore(files), store: files.Addr().Interface().(server.StreamStore),
	}, true
}

func (s *jetStream) lock() (unlock func()) {
	s.isolation.Lock()
	s.mutex.Lock()
	return func() { s.mutex.Unlock(); s.isolation.Unlock() }
}

func (s *jetStream) lastOn(subject string) (_ stream.Message, answered bool) {
	last, err := s.store.LoadLastMsg(subject, nil)
	if err != nil {
		return stream.Message{}, errors.Is(err, server.ErrStoreMsgNotFound) && !s.closed.Load() // A closed store finds nothing.
	}
	m := reflect.ValueOf(last).Elem()
	header, _ := nats.DecodeHeadersMsg(m.FieldByName("hdr").Bytes())
	return stream.Message{Subject: m.FieldByName("subj").String(), Position: m.FieldByName("seq").Uint(), Header: header, Data: m.FieldByName("msg").Bytes()}, true
}

func (s *jetStream) takesWrites() bool { return *s.active && !s.closed.Load() && *s.failure == nil }

func (s *jetStream) storedAs() server.SubjectTransformer {
	return s.inputTransform.Interface().(server.SubjectTransformer)
}

func (s *jetStream) republishedAs() server.SubjectTransformer {
	return s.republishTransform.Interface().(server.SubjectTransformer)
}

// anyData stands for a batch's bytes, since the server asks for a message and reads only its length.
var anyData [8 << 20]byte

func (s *jetStream) hasRoom(size int) bool {
	if size > len(anyData) {
		return false
	}
	exceeded, _ := wouldExceedLimits(s.account.UnsafePointer(), server.FileStorage, *s.tier, 1, "", nil, anyData[:size])
	return !exceeded
}

// fail has the stream refuse all writes until the server is replaced.
func (s *jetStream) fail(err error) { setWriteErrLocked(s.pointer, err) }

func (s *jetStream) stored(subject string, position uint64, size int) {
	*s.last = position
	storeUpdates(s.pointer, 1, int64(size), position, subject)
}

func (s *jetStream) publish(subject string, header, data []byte, position uint64) {
	sendPubMsg(s.outbox.UnsafePointer(), newJSPubMsg(subject, "", "", header, data, nil, position))
}

func (s *jetStream) signalConsumers(subject string, position uint64) {
	signalConsumers(s.pointer, subject, position)
}
