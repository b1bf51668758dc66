package fair

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/store/jobs"
)

// noticeSize keeps a notice well under a stock max_payload.
const noticeSize = 64

// notice is what an instance tells the others. Any may be lost, since each renewal repeats what waits.
type notice struct {
	// Hello asks for all that waits.
	Hello bool `json:"hello,omitempty"`
	// Waiting are jobs that the sender keeps, and Gone those that it no longer does.
	Waiting []waiting      `json:"waiting,omitempty"`
	Gone    []jobs.Receipt `json:"gone,omitempty"`
	// Served are jobs that the sender will do when it has room, and that their keeper cannot.
	Served []jobs.Receipt `json:"served,omitempty"`
}

type waiting struct {
	jobs.Receipt
	Demand
	// Lease is how much of the job's is left.
	Lease time.Duration `json:"lease"`
	// Unserved says that the keeper cannot do the job.
	Unserved bool `json:"unserved,omitempty"`
}

// An instance tells on the subject "from" with its own id, and is asked for jobs on "to".
func (l *Line) subject(direction, instance string) string {
	return "houston.line." + l.Name + "." + direction + "." + instance
}

func (l *Line) listen() (stop func(), err error) {
	notices, err := l.Log.Conn.Subscribe(l.subject("from", "*"), l.hear)
	if err != nil {
		return nil, fmt.Errorf("join the line of %s: %w", l.Name, err)
	}
	requests, err := l.Log.Conn.Subscribe(l.subject("to", l.id), l.give)
	stop = func() { _, _ = notices.Unsubscribe(), requests.Unsubscribe() }
	if err != nil {
		stop()
		return nil, fmt.Errorf("join the line of %s: %w", l.Name, err)
	}
	l.tell(notice{Hello: true})
	return stop, nil
}

// tell is called with mu held, so that notices leave in the order of what they report.
func (l *Line) tell(n notice) {
	body, _ := json.Marshal(n) // It has only plain values.
	_ = l.Log.Conn.Publish(l.subject("from", l.id), body)
}

func (l *Line) announce(tickets []*ticket) {
	for some := range slices.Chunk(tickets, noticeSize) {
		var n notice
		for _, t := range some {
			n.Waiting = append(n.Waiting, waiting{Receipt: t.Receipt, Demand: t.Demand, Lease: time.Until(t.expires), Unserved: t.leaf == nil})
		}
		l.tell(n)
	}
}

func (l *Line) hear(msg *nats.Msg) {
	var n notice
	sender := strings.TrimPrefix(msg.Subject, l.subject("from", ""))
	if sender == l.id || json.Unmarshal(msg.Data, &n) != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return
	}
	if n.Hello {
		l.announce(l.kept(l.id))
	}
	for _, gone := range n.Gone {
		if t := l.tickets[idOf(gone)]; t != nil && t.Deliveries <= gone.Deliveries {
			l.remove(t)
		}
	}
	for _, served := range n.Served {
		if t := l.tickets[idOf(served)]; t != nil {
			t.unserved = 0
		}
	}
	var answer notice
	for _, w := range n.Waiting {
		if t := l.note(sender, w); w.Unserved && t.leaf != nil {
			answer.Served = append(answer.Served, w.Receipt)
		}
	}
	if len(answer.Served) > 0 {
		l.tell(answer)
	}
	l.dispatch()
}

// note records a job that another instance keeps. Of two keepers, the one with the later delivery stays.
func (l *Line) note(keeper string, w waiting) *ticket {
	t := l.tickets[idOf(w.Receipt)]
	if t == nil {
		t = &ticket{Receipt: w.Receipt, Demand: w.Demand}
		l.add(t)
	}
	if t.Deliveries <= w.Deliveries {
		t.Receipt, t.keeper, t.expires = w.Receipt, keeper, time.Now().Add(w.Lease)
	}
	return t
}

// askFor reports whether a job's keeper gave it to this instance.
func (l *Line) askFor(t *ticket) bool {
	request, _ := json.Marshal(t.Receipt) // It has only plain values.
	answer, err := l.Log.Conn.Request(l.subject("to", t.keeper), request, l.Lease/ticksPerLease)
	if err == nil {
		return len(answer.Data) > 0
	}
	// Its jobs must not hold up the others'. If it lives, it tells of them again.
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, lost := range l.kept(t.keeper) {
		l.remove(lost)
	}
	return false
}

// give hands a job to the first instance that asks for it. The others get an empty answer.
func (l *Line) give(request *nats.Msg) {
	var asked jobs.Receipt
	_ = json.Unmarshal(request.Data, &asked) // What cannot be read names no job.
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.tickets[idOf(asked)]
	if t == nil || t.keeper != l.id {
		_ = request.Respond(nil)
		return
	}
	l.remove(t)
	t.job.Answer(jobs.Keep) // If the answer is lost, the job comes back after one lease.
	l.tell(notice{Gone: []jobs.Receipt{t.Receipt}})
	_ = request.Respond([]byte("yours"))
}
