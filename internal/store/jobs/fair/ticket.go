package fair

import (
	"slices"
	"time"

	"github.com/houston/houston/internal/store/jobs"
)

const (
	ticksPerLease = jobs.RenewalsPerLease
	// unservedTicks is how long a job waits for any instance that can do it to appear.
	unservedTicks = 15 * ticksPerLease
	// A waiting job's lease is longer by one for each jobsPerLease of its organization's backlog, up
	// to maxLeases. So a backlog costs few renewals, and takes longer to come back from a dead instance.
	jobsPerLease, maxLeases = 1024, 8
)

// ticket stands for a job that waits.
type ticket struct {
	jobs.Receipt
	Demand

	// keeper is the instance that renews the job's lease, and alone may start it or give it away.
	keeper  string
	expires time.Time
	// leaf is where it waits in the room. It is nil if this instance cannot do the job.
	leaf *node

	// The rest is set on the keeper. job has its message only while loaded, which ends when it must wait.
	job     jobs.Job
	loaded  bool
	renewAt time.Time
	// unserved counts the ticks since another instance last said that it could do what this one cannot.
	unserved int
}

type jobID struct {
	stream   string
	position uint64
}

func idOf(receipt jobs.Receipt) jobID { return jobID{receipt.Stream, receipt.Position} }

func (t *ticket) id() jobID { return idOf(t.Receipt) }

func (l *Line) add(t *ticket) {
	l.tickets[t.id()] = t
	l.backlog[t.Org]++
	if l.Serves == nil || l.Serves(t.Demand) {
		l.room.wait(t)
	}
}

func (l *Line) remove(t *ticket) {
	delete(l.tickets, t.id())
	if l.backlog[t.Org]--; l.backlog[t.Org] == 0 {
		delete(l.backlog, t.Org)
	}
	if t.leaf != nil {
		l.room.leave(t)
	}
}

// tend renews the leases of the jobs that this instance keeps, and forgets those whose keeper fell silent.
func (l *Line) tend(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.Log.Conn.IsConnected() {
		return // Nobody can be heard, so silence means nothing.
	}
	var renewed []*ticket
	for _, t := range l.tickets {
		if t.keeper == l.id && t.leaf == nil {
			t.unserved++
		}
		switch {
		case t.keeper != l.id:
			if now.After(t.expires) {
				l.remove(t)
			}
		case t.unserved > unservedTicks:
			l.begin(t, func() {})
		case !now.Before(t.renewAt):
			l.renew(t, now)
			renewed = append(renewed, t)
		}
	}
	l.announce(renewed)
}

func (l *Line) renew(t *ticket, now time.Time) {
	lease := l.Lease * time.Duration(min(1+l.backlog[t.Org]/jobsPerLease, maxLeases))
	if lease == l.Lease {
		t.job.Answer(jobs.Keep)
	} else {
		t.job.Answer(jobs.Later(lease))
	}
	t.renewAt, t.expires = now.Add(lease/3), now.Add(lease)
}

// kept lists the tickets of one keeper, oldest first.
func (l *Line) kept(keeper string) []*ticket {
	var kept []*ticket
	for _, t := range l.tickets {
		if t.keeper == keeper {
			kept = append(kept, t)
		}
	}
	slices.SortFunc(kept, byAge)
	return kept
}

// giveBack returns the waiting jobs to JetStream, which hands them to the other instances at once.
func (l *Line) giveBack() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for tickets := range slices.Chunk(l.kept(l.id), noticeSize) {
		var gone notice
		for _, t := range tickets {
			l.remove(t)
			t.job.Answer(jobs.Later(0))
			gone.Gone = append(gone.Gone, t.Receipt)
		}
		l.tell(gone)
	}
}

// waitingOn counts the jobs of a stream that wait, whichever instance keeps them.
func (l *Line) waitingOn(stream string) (waiting int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, t := range l.tickets {
		if id.stream == stream && (t.leaf != nil || !t.Outside) {
			waiting++
		}
	}
	return waiting
}

func (l *Line) waits(stream string, position uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tickets[jobID{stream, position}] != nil
}
