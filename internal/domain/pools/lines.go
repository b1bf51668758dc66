package pools

import (
	"maps"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/gen/workerv1"
)

// A worker keeps one request open at a gateway: its line. That closes when the worker dies, but also when a proxy
// does. So a worker counts as dead only if it stays away while another of its pool shows that there is a way in.
const (
	// RedialWithin is how long it has to come back. An SDK tries at once, and then five times a second.
	RedialWithin = 500 * time.Millisecond
	// inFlight is how long after a worker's death its last heartbeat may arrive.
	inFlight = 200 * time.Millisecond
	// lineKept outlasts a lease.
	lineKept = 10 * Beat
)

type line struct {
	number uint32
	hungUp bool
	// since is when the worker hung up, or else since when it has had a line with no break.
	since, heard time.Time
}

// isOpen is false for a line whose gateway has died, and so tells nothing more.
func (l line) isOpen() bool { return !l.hungUp && time.Since(l.heard) < 3*Beat/2 }

// AnnounceLine tells every roster that a worker's line is open, which is repeated each [Beat], or that it has hung up.
func AnnounceLine(conn *nats.Conn, pool Pool, news *workerv1.Line) error {
	body, err := proto.Marshal(news)
	if err != nil {
		return err
	}
	return conn.Publish(pool.subject("line"), body)
}

func (r *Roster) hearLine(msg *nats.Msg) {
	pool, news, now := poolOf(msg), &workerv1.Line{}, time.Now()
	if proto.Unmarshal(msg.Data, news) != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	before, listed := r.lines[pool][news.GetWorkerId()]
	if news.GetNumber() < before.number || (!listed && len(r.lines[pool]) >= maxListed) {
		return
	}
	next := line{number: news.GetNumber(), hungUp: news.GetHungUp(), since: now, heard: now}
	if next.isOpen() && before.isOpen() {
		next.since = before.since
	}
	if r.lines[pool] == nil {
		r.lines[pool] = map[string]line{}
	}
	r.lines[pool][news.GetWorkerId()] = next
}

// forgetLines is called with mu held.
func (r *Roster) forgetLines() {
	for pool, lines := range r.lines {
		if maps.DeleteFunc(lines, func(_ string, l line) bool { return time.Since(l.heard) > lineKept }); len(lines) == 0 {
			delete(r.lines, pool)
		}
	}
}

// Died reports whether a worker has hung up, and has stayed away for [RedialWithin] in which another had a line.
func (r *Roster) Died(pool Pool, worker string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	own := r.lines[pool][worker]
	if !own.hungUp || time.Since(own.since) < RedialWithin || r.pools[pool][worker].LastSeen.After(own.since.Add(inFlight)) {
		return false
	}
	for id, other := range r.lines[pool] {
		if other.isOpen() && time.Since(other.since) >= RedialWithin && r.pools[pool][id].isUp() {
			return true
		}
	}
	return false
}
