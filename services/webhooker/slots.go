package webhooker

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// An attempt takes a slot at every level. A level's limit is at most half of that of any level
// that contains it, so whatever hangs leaves room for its neighbours.
const (
	levelEndpoint = iota // One organization's URL, less the query.
	levelServer          // One organization's URLs on one host and port.
	levelOrg
	levelHost // One host, whatever the port and organization.
	levelAll
	levels
)

var limits = [levels]int{levelEndpoint: 32, levelServer: 64, levelOrg: 256, levelHost: 256, levelAll: 512}

// waitersPerSlot bounds the line at each level. The rest of a backlog waits in JetStream.
const waitersPerSlot = 8

// slots bounds the attempts that one instance has in flight.
type slots struct {
	mu      sync.Mutex
	pools   map[poolKey]*pool
	waiting []*ticket
}

type poolKey struct {
	level int
	name  string
}

type pool struct {
	key poolKey
	// tickets counts those that run and those that wait.
	running, tickets int
}

type ticket struct {
	pools    [levels]*pool
	running  bool
	admitted chan struct{}
}

func newSlots() *slots { return &slots{pools: map[poolKey]*pool{}} }

// acquire waits for a slot. It fails at once if the line is too long, and when ctx ends.
func (s *slots) acquire(ctx context.Context, org, rawURL string) (release func(), ok bool) {
	t, ok := s.enter(poolNames(org, rawURL))
	if ok {
		select {
		case <-t.admitted:
		case <-ctx.Done():
		}
	}
	if !ok || ctx.Err() != nil {
		s.leave(t)
		return nil, false
	}
	return func() { s.leave(t) }, true
}

func poolNames(org, rawURL string) [levels]string {
	target, err := url.Parse(rawURL)
	if err != nil {
		target = &url.URL{} // Its attempt fails at once.
	}
	host := strings.ToLower(target.Hostname())
	server := org + " " + host + " " + target.Port()
	return [levels]string{levelEndpoint: server + " " + target.Path, levelServer: server, levelOrg: org, levelHost: host}
}

func (s *slots) enter(names [levels]string) (*ticket, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, crowded := &ticket{admitted: make(chan struct{})}, false
	for level, name := range names {
		key := poolKey{level, name}
		if s.pools[key] == nil {
			s.pools[key] = &pool{key: key}
		}
		p := s.pools[key]
		crowded = crowded || p.tickets-p.running >= limits[level]*waitersPerSlot
		p.tickets++
		t.pools[level] = p
	}
	switch {
	case t.fits(): // It passes nobody: a ticket that fits is never left waiting.
		t.admit()
	case crowded:
		return t, false
	default:
		s.waiting = append(s.waiting, t)
	}
	return t, true
}

func (s *slots) leave(t *ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range t.pools {
		if t.running {
			p.running--
		}
		if p.tickets--; p.tickets == 0 {
			delete(s.pools, p.key)
		}
	}
	if !t.running {
		s.dequeue(t)
		return
	}
	for next := s.next(); next != nil; next = s.next() {
		s.dequeue(next)
		next.admit()
	}
}

func (s *slots) dequeue(t *ticket) {
	if i := slices.Index(s.waiting, t); i >= 0 {
		s.waiting = slices.Delete(s.waiting, i, i+1)
	}
}

// next is the oldest ticket that fits among those whose receivers have the least in flight.
func (s *slots) next() *ticket {
	var best *ticket
	for _, t := range s.waiting {
		if t.fits() && (best == nil || t.lighterThan(best)) {
			best = t
		}
	}
	return best
}

func (t *ticket) lighterThan(other *ticket) bool {
	at := func(level int) int { return cmp.Compare(t.pools[level].running, other.pools[level].running) }
	return cmp.Or(at(levelOrg), at(levelServer), at(levelEndpoint)) < 0
}

func (t *ticket) fits() bool {
	for level, p := range t.pools {
		if p.running >= limits[level] {
			return false
		}
	}
	return true
}

func (t *ticket) admit() {
	for _, p := range t.pools {
		p.running++
	}
	t.running = true
	close(t.admitted)
}
