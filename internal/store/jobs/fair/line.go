// Package fair shares the instances of a service between organizations.
//
// A JetStream queue hands out jobs in order, so one organization's backlog would stand before
// everyone else's work. Instances therefore take every job at once, and one that cannot start
// waits in a line that they all know. Whichever has room starts the next.
//
// The line is only in memory. A job in it stays unacknowledged under a lease, so whatever an
// instance or a notice loses, JetStream delivers again.
package fair

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

const (
	pullSize = 256
	// A line of maxWaiting jobs, about 50 MB, takes more only of organizations with under fewWaiting.
	maxWaiting, fewWaiting = 1 << 16, 256
)

// Demand is what a job asks of an instance. Other instances are told it.
type Demand struct {
	Org string `json:"org"`
	// Groups are those that the job is in, the widest first.
	Groups []Group `json:"groups,omitempty"`
	// Need is for [Options.Serves] to read.
	Need []byte `json:"need,omitempty"`
	// Outside says that what it may lack is not the instances' to give, so that waiting for that is no backlog of theirs.
	Outside bool `json:"outside,omitempty"`
	// Record is for [jobs.Job.Record], if the job starts at once.
	Record *events.Record `json:"-"`
}

// Options describe one instance's part in a line.
type Options struct {
	Log *store.Log
	// Name is the line's, and Worker takes the jobs that feed it.
	Name string
	*jobs.Worker
	// Size is how many jobs this instance runs at once.
	Size int
	// Sort says what a job asks for, or answers the job itself and returns false.
	Sort func(jobs.Job) (Demand, bool)
	// Serves, if set, says whether this instance can do such a job.
	Serves func(Demand) bool
	// Do does a job within [jobs.Worker.Work]. It gets one that this instance does not
	// serve only after no instance has served it for 15 leases.
	Do func(jobs.Job) jobs.Answer
}

// Line is one instance's view of the jobs that wait.
type Line struct {
	Options
	id string
	// ctx ends when the instance starts no more jobs.
	ctx  context.Context
	work sync.WaitGroup

	mu      sync.Mutex
	room    *room
	running int
	tickets map[jobID]*ticket
	// backlog counts the tickets of each organization.
	backlog map[string]int
}

// Join takes part in a line until ctx ends.
func Join(ctx context.Context, options Options) (*Line, error) {
	l := &Line{
		Options: options, id: ids.New(ids.Short), ctx: ctx,
		room: newRoom(options.Size), tickets: map[jobID]*ticket{}, backlog: map[string]int{},
	}
	stop, err := l.listen()
	if err != nil {
		return nil, err
	}
	l.work.Go(func() {
		defer stop()
		for pace.Pause(ctx, l.Lease/ticksPerLease) {
			l.tend(time.Now())
		}
	})
	return l, nil
}

// Leave gives back the waiting jobs that this instance keeps, and waits for those that it started.
// It follows the return of every [Line.Consume], which would be handed them again.
func (l *Line) Leave() {
	l.giveBack()
	l.work.Wait()
}

// Reconsider asks [Options.Serves] again about the jobs that it turned down.
func (l *Line) Reconsider() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, t := range l.tickets {
		if t.leaf == nil && l.Serves(t.Demand) {
			l.room.wait(t)
		}
	}
	l.dispatch()
}

// Crowded reports whether a job that this instance serves waits for a slot.
func (l *Line) Crowded() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.room.root.next) > 0
}

// Running is how many jobs hold a slot.
func (l *Line) Running() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.running
}

// Consume feeds the line from a stream until the line's context ends. joined, if set, is called once
// the queue has been joined.
func (l *Line) Consume(s *stream.Stream, subject string, joined func()) {
	defer jobs.ReportWaiting(s, l.Queue, l.waitingOn, l.waits)()
	l.Worker.Consume(l.ctx, s, subject, func() int {
		if joined != nil {
			joined()
			joined = nil
		}
		return pullSize
	}, l.take)
}

func (l *Line) take(job jobs.Job) {
	demand, wanted := l.Sort(job)
	if !wanted {
		return
	}
	job.Record, demand.Record = demand.Record, nil
	t := &ticket{Receipt: job.Receipt(), Demand: demand, keeper: l.id, job: job, loaded: true}
	l.mu.Lock()
	defer l.mu.Unlock()
	earlier := l.tickets[t.id()]
	switch {
	case l.ctx.Err() != nil:
		job.Answer(jobs.Later(0))
		return
	case earlier != nil:
		l.remove(earlier)
		l.tell(notice{Gone: []jobs.Receipt{t.Receipt}})
	case len(l.tickets) >= maxWaiting && l.backlog[t.Org] >= fewWaiting:
		job.Answer(jobs.Later(crowdedWait(job.Deliveries)))
		return
	}
	l.add(t)
	if l.dispatch(); l.tickets[t.id()] == t {
		// A backlog of large messages must not fill the memory.
		t.job.Message, t.job.Record, t.loaded = stream.Message{}, nil, false
		t.expires = time.Now().Add(l.Lease)
		l.announce([]*ticket{t})
	}
}

// crowdedWait is how long a job is put off when the line is full. It doubles, from a second to
// about four minutes, because JetStream offers such jobs before new ones: a backlog that came
// round at a fixed pace would end up filling the queue.
func crowdedWait(deliveries uint64) time.Duration {
	half := time.Second << min(deliveries, 9) / 4
	return half + rand.N(half)
}

// dispatch starts all that fits, with mu held.
func (l *Line) dispatch() {
	for l.ctx.Err() == nil {
		t, slot := l.room.start()
		if t == nil {
			return
		}
		l.running++
		l.begin(t, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.running--
			l.room.end(slot)
			l.dispatch()
		})
	}
}

// begin takes a job out of the line and does it in the background, with mu held.
func (l *Line) begin(t *ticket, done func()) {
	if l.remove(t); t.keeper == l.id && !t.loaded {
		l.tell(notice{Gone: []jobs.Receipt{t.Receipt}})
	}
	l.work.Go(func() {
		defer done()
		if t.loaded {
			l.Work(t.job, l.Do)
			return
		}
		if t.keeper != l.id && !l.askFor(t) {
			return
		}
		switch job, err := jobs.Resume(l.ctx, l.Log.Streams, t.Receipt); {
		case errors.Is(err, stream.ErrNotFound):
			// It was erased while it waited, which JetStream finds out when the lease ends.
		case err != nil:
			job.Answer(jobs.Later(0))
		default:
			l.Work(job, l.Do)
		}
	})
}
