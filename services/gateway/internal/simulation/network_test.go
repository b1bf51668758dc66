package simulation

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
)

// A process implements [stream.StandIn]. The agents' log is behind a network that delays, loses and repeats.
// Other streams answer at once, and so does any to work in the background, which must draw nothing from the seed.

// connect gives the product's handle on the streams. Its connection is closed, so all else that it sends is lost.
func (p *process) connect() *store.Log {
	conn := must(nats.Connect("127.0.0.1", nats.SetCustomDialer(nowhere{}), nats.RetryOnFailedConnect(true)))
	conn.Close()
	log := must(store.New(conn))
	log.StandIn = p
	log.Grow(1)
	return log
}

// nowhere opens no socket.
type nowhere struct{}

func (nowhere) Dial(string, string) (net.Conn, error) { return nil, net.ErrClosed }

var agentsStream = layout.PartitionStream(0)

func remote(ctx context.Context, name string) bool {
	return name == agentsStream && pace.SchedulerOf(ctx) != nil
}

// travel is one way of a request or an answer.
func (p *process) travel(ctx context.Context) error {
	limit := 3 * time.Millisecond
	if p.fault("slow request") {
		limit = 500 * time.Millisecond
	}
	p.Pause(ctx, p.Jitter(limit))
	return ctx.Err()
}

// timeOut is mostly far shorter than the product's limit, so that a world has more faults for its time.
func (p *process) timeOut(ctx context.Context) error {
	p.Pause(ctx, pick(p.world, p.Jitter(200*time.Millisecond), p.Jitter(200*time.Millisecond), stream.TryTimeout))
	return context.DeadlineExceeded
}

func (p *process) Store(ctx context.Context, name string, writes []stream.Write) (uint64, error) {
	if !remote(ctx, name) {
		return p.arrive(name, writes, len(writes))
	} else if ctx.Err() != nil {
		return 0, nats.ErrNoResponders
	}
	missionID := agentlog.MissionOf(stream.Message{Header: writes[0].Header})
	if p.chance(0.3) {
		p.echoes[missionID] = append(p.echoes[missionID], writes)
	}
	late := func() {
		p.outside.Go(func() {
			if p.outside.sleep(pick(p.world, 20*time.Millisecond, 300*time.Millisecond, 3*time.Second)) {
				_, _ = p.arrive(name, writes, len(writes)) // Nobody waits for the answer.
			}
		})
	}
	switch {
	case p.fault("refused write"):
		return 0, nats.ErrNoResponders
	case p.fault("lost write"):
		return 0, p.timeOut(ctx)
	case p.fault("late write"):
		late()
		return 0, p.timeOut(ctx)
	}
	if err := p.travel(ctx); err != nil {
		late() // It was sent, whatever has become of its writer.
		return 0, err
	}
	if len(writes) > 1 && p.fault("torn batch") {
		_, _ = p.arrive(name, writes, 1+p.random.IntN(len(writes)-1))
		return 0, p.timeOut(ctx)
	}
	position, err := p.arrive(name, writes, len(writes))
	if p.fault("repeated write") {
		late()
	}
	if p.fault("lost answer") {
		p.hound(missionID)
		return 0, p.timeOut(ctx)
	}
	return position, cmp.Or(p.travel(ctx), err)
}

// echo has copies of a mission's writes arrive at the worst time, which is just after it was freed.
func (w *world) echo(missionID string) {
	for _, writes := range w.echoes[missionID] {
		if w.strikes("write after its erasure") {
			_, _ = w.arrive(agentsStream, writes, len(writes)) // Nobody waits for the answer.
		}
	}
}

func (w *world) arrive(name string, writes []stream.Write, fitting int) (uint64, error) {
	stored, err := w.streams[name].store(writes, fitting)
	if err != nil {
		w.counts["conflicts"]++
		return 0, err
	}
	if name == agentsStream {
		w.stored(stored)
	}
	return stored[len(stored)-1].Position, nil
}

func (p *process) Get(ctx context.Context, name string, position uint64, lastFor, nextFor string) (stream.Message, error) {
	if remote(ctx, name) && p.fault("lost read") {
		return stream.Message{}, p.timeOut(ctx)
	}
	message := p.streams[name].get(position, lastFor, nextFor)
	if remote(ctx, name) {
		if err := p.travel(ctx); err != nil {
			return stream.Message{}, err
		}
	}
	if message.Position == 0 {
		return message, stream.ErrNotFound
	}
	return message, nil
}

func (p *process) End(name string) uint64 { return p.streams[name].end() }

func (p *process) Erase(ctx context.Context, name string, position uint64) error {
	if err := p.travel(ctx); err != nil {
		return errors.Join(stream.ErrUnavailable, err)
	}
	p.streams[name].erase(position)
	return nil
}

// Follow is called in the background. A directory gets no news from it, and so lags until it asks. An index is fed by a task.
func (p *process) Follow(ctx context.Context, name string, from stream.Stamp, subjects []string, vouch stream.Voucher, apply func([]stream.Message, uint64) error) error {
	if name == agentsStream {
		if from.Position != 0 && p.streams[name].get(from.Position, "", "").Position == 0 {
			if err := vouch(ctx, from, p.End(name)); err != nil {
				return err
			}
		}
		p.feeds.Store(p, &feed{position: from.Position, subjects: subjects, apply: apply, wanted: map[string]bool{}})
	}
	<-ctx.Done()
	return ctx.Err()
}

// feed is an index's consumer.
type feed struct {
	position uint64
	subjects []string
	wanted   map[string]bool
	apply    func([]stream.Message, uint64) error
}

// pending are the messages that the index lacks, but for those that were erased meanwhile.
func (f *feed) pending(log *memory) (batch []stream.Message) {
	for _, message := range log.messages[f.position+1:] {
		wanted, known := f.wanted[message.Subject]
		if !known {
			wanted = slices.ContainsFunc(f.subjects, func(pattern string) bool { return fits(message.Subject, pattern) })
			f.wanted[message.Subject] = wanted
		}
		if wanted {
			batch = append(batch, message)
		}
	}
	return batch
}

// feedIndex keeps the process's index some way behind the log.
func (p *process) feedIndex() {
	log := p.streams[agentsStream]
	for begun := false; p.sleep(p.lag); {
		found, following := p.feeds.Load(p)
		if !following || (p.fault("stalled index") && !p.sleep(2*time.Second)) {
			continue
		}
		f := found.(*feed)
		pending := f.pending(log)
		if len(pending) == 0 && begun {
			p.Await(p.life, log.grown.next())
			continue
		}
		batch := pending
		if len(pending) > 0 {
			if p.chance(0.2) {
				batch = pending[:1+p.random.IntN(len(pending))]
			}
			f.position = batch[len(batch)-1].Position
		}
		if err := f.apply(batch, uint64(len(pending)-len(batch))); err != nil {
			p.fail("index", "%s cannot apply the log: %v", p.name, err)
		}
		begun = true
		p.settle() // The index lingers on the clock.
	}
}
