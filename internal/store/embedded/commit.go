package embedded

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store/stream"
)

// A single server syncs each message before it reads the next, and its atomic batch costs a store
// of its own. This file does what the server does for one guarded message, but for many between two
// syncs. It holds the same locks until they are on disk, so no reader sees one earlier.

// recordOverhead is what a block adds to a message's subject, header and payload.
const recordOverhead = 34

// guarded is a message as the stream keeps it.
type guarded struct {
	subject, guard string
	head           uint64
	header, data   []byte
	position       uint64
	storedAt       time.Time
}

func (g *guarded) size() int { return recordOverhead + len(g.subject) + len(g.header) + len(g.data) }

// fewProcessors is as many as still notice the loss of one.
const fewProcessors = 8

// spareProcessor adds one for the goroutine that syncs. Go leaves it a processor for much of the wait, and
// afterwards has it queue for one while it holds the stream's locks.
var spareProcessor = sync.OnceFunc(func() {
	if usual := runtime.GOMAXPROCS(0); usual <= fewProcessors && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(usual + 1)
	}
})

var _ stream.Within = (*Server)(nil)

// Queue implements [stream.Within].
func (s *Server) Queue(name string) *stream.Queue {
	queue, found := s.queues.Load(name)
	if !found {
		spareProcessor()
		queue, _ = s.queues.LoadOrStore(name, &stream.Queue{})
	}
	return queue.(*stream.Queue)
}

// StoreEach stores, in order, each message whose expected last position holds, and syncs once.
// A position of 0 says that its message was not stored: publish it, and the server says why.
// After an error, any of them may have been stored.
func (s *Server) StoreEach(name string, messages []*nats.Msg) (positions []uint64, err error) {
	positions = make([]uint64, len(messages))
	running := s.current.Load()
	running.committing.RLock()
	defer running.committing.RUnlock()
	if running.stopped || !s.single() {
		return positions, nil
	}
	to, found := running.stream(name)
	if !found {
		return positions, nil
	}
	batch, err := commit(to, running.nats.GlobalAccount(), messages)
	if err != nil {
		return nil, fmt.Errorf("store in %s: %w", name, err)
	}
	for i, one := range batch {
		if positions[i] = one.position; one.position != 0 {
			to.signalConsumers(one.subject, one.position)
		}
	}
	return positions, nil
}

// stream is kept, since finding its parts takes longer than a write.
func (i *instance) stream(name string) (*jetStream, bool) {
	if kept, found := i.streams.Load(name); found && !kept.(*jetStream).closed.Load() {
		return kept.(*jetStream), true
	}
	fresh, found := findStream(i.nats.GlobalAccount(), name)
	if found {
		i.streams.Store(name, fresh)
	}
	return fresh, found
}

func commit(to *jetStream, account *server.Account, messages []*nats.Msg) ([]guarded, error) {
	defer to.lock()()
	batch, size := admit(to, messages)
	if batch == nil || !to.hasRoom(size) {
		return nil, nil
	}
	if err := to.files.write(batch); err != nil {
		to.fail(err)
		return nil, err
	}
	for _, one := range batch {
		if one.position != 0 {
			to.stored(one.subject, one.position, one.size())
			republish(to, account, one)
		}
	}
	return batch, nil
}

// admit gives nil if the server might refuse any of the messages for another cause than its guard.
func admit(to *jetStream, messages []*nats.Msg) (batch []guarded, size int) {
	config := to.config
	if !to.takesWrites() || config.Sealed || config.MaxMsgSize >= 0 || config.MaxMsgs >= 0 || config.MaxBytes >= 0 || config.MaxMsgsPer > 0 ||
		config.Retention != server.LimitsPolicy || config.SubjectTransform == nil {
		return nil, 0
	}
	batch = make([]guarded, len(messages))
	var headers bytes.Buffer
	for i, msg := range messages {
		from := headers.Len()
		headers.WriteString("NATS/1.0\r\n")
		_ = http.Header(msg.Header).Write(&headers) // A buffer takes all.
		headers.WriteString("\r\n")
		subject, foreign := to.storedAs().Match(msg.Subject)
		head, unguarded := strconv.ParseUint(msg.Header.Get(jetstream.ExpectedLastSubjSeqHeader), 10, 64)
		one := guarded{subject: subject, guard: msg.Header.Get(jetstream.ExpectedLastSubjSeqSubjHeader), head: head, header: slices.Clip(headers.Bytes()[from:]), data: msg.Data}
		listened := slices.ContainsFunc(config.Subjects, func(filter string) bool { return server.SubjectMatchesFilter(msg.Subject, filter) })
		if !listened || foreign != nil || unguarded != nil || one.guard == "" || len(one.header)+len(one.data) > server.MAX_PAYLOAD_SIZE {
			return nil, 0
		}
		batch[i], size = one, size+one.size()
	}
	return batch, size
}

// republish leaves out the header with the subject's previous position, which would cost a search.
func republish(to *jetStream, account *server.Account, one guarded) {
	if to.config.RePublish == nil {
		return
	}
	subject, err := to.republishedAs().Match(one.subject)
	if err != nil || !account.SubscriptionInterest(subject) {
		return
	}
	header := fmt.Appendf(slices.Clip(one.header[:len(one.header)-len("\r\n")]), "%s: %s\r\n%s: %s\r\n%s: %d\r\n%s: %s\r\n\r\n",
		server.JSStream, to.config.Name, server.JSSubject, one.subject, server.JSSequence, one.position, server.JSTimeStamp, one.storedAt.UTC().Format(time.RFC3339Nano))
	to.publish(subject, header, one.data, one.position)
}
