package embedded

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/houston/houston/internal/store/stream"
)

// A single server syncs each message before it reads the next, and its atomic batch costs a store
// of its own. This file does what the server does for one guarded message, but for many between two
// syncs. It holds the same locks until they are on disk, so no reader sees one earlier.

// recordOverhead is what a block adds to a message's subject, header and payload.
const recordOverhead = 34

// guarded is a message as the stream keeps it.
type guarded struct {
	stream.Guarded
	position uint64
	storedAt time.Time
}

func (g *guarded) size() int { return recordOverhead + len(g.Subject) + len(g.Header) + len(g.Data) }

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
func (s *Server) StoreEach(name string, messages []stream.Guarded) (positions []uint64, err error) {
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
			to.signalConsumers(one.Subject, one.position)
		}
	}
	return positions, nil
}

// Last implements [stream.Within].
func (s *Server) Last(name, subject string) (_ stream.Message, answered bool) {
	from, found := s.current.Load().stream(name)
	if !found || !s.single() {
		return stream.Message{}, false
	}
	return from.lastOn(subject)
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

func commit(to *jetStream, account *server.Account, messages []stream.Guarded) ([]guarded, error) {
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
			to.stored(one.Subject, one.position, one.size())
			republish(to, account, one)
		}
	}
	return batch, nil
}

// admit gives nil if the server might refuse any of the messages for another cause than its guard.
func admit(to *jetStream, messages []stream.Guarded) (batch []guarded, size int) {
	config := to.config
	if !to.takesWrites() || config.Sealed || config.MaxMsgSize >= 0 || config.MaxMsgs >= 0 || config.MaxBytes >= 0 || config.MaxMsgsPer > 0 ||
		config.Retention != server.LimitsPolicy || config.SubjectTransform == nil {
		return nil, 0
	}
	batch = make([]guarded, len(messages))
	for i, msg := range messages {
		subject, foreign := to.storedAs().Match(msg.Subject)
		listened := slices.ContainsFunc(config.Subjects, func(filter string) bool { return server.SubjectMatchesFilter(msg.Subject, filter) })
		if !listened || !server.IsValidPublishSubject(subject) || foreign != nil || msg.Guard == "" || len(msg.Header)+len(msg.Data) > server.MAX_PAYLOAD_SIZE {
			return nil, 0
		}
		one := guarded{Guarded: msg}
		one.Subject = subject
		batch[i], size = one, size+one.size()
	}
	return batch, size
}

// republish leaves out the header with the subject's previous position, which would cost a search.
func republish(to *jetStream, account *server.Account, one guarded) {
	if to.config.RePublish == nil {
		return
	}
	subject, err := to.republishedAs().Match(one.Subject)
	if err != nil || !account.SubscriptionInterest(subject) {
		return
	}
	header := fmt.Appendf(slices.Clip(one.Header[:len(one.Header)-len("\r\n")]), "%s: %d\r\n%s: %s\r\n%s: %s\r\n%s: %d\r\n%s: %s\r\n\r\n",
		server.JSExpectedLastSubjSeq, one.Head, server.JSStream, to.config.Name, server.JSSubject, one.Subject, server.JSSequence, one.position, server.JSTimeStamp, one.storedAt.UTC().Format(time.RFC3339Nano))
	to.publish(subject, header, one.Data, one.position)
}
