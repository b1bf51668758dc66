// Package remote follows the tasks that suspended turns have handed to remote agents, and cancels those that nothing
// waits for. Every gateway follows all of them: asking twice does no harm, and the inbox stores one report.
package remote

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/remotetask"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/missions"
)

const (
	// A task is asked about after a tenth of its age, within these bounds.
	minPause, maxPause = 100 * time.Millisecond, time.Minute
	// The index's alarm also rings for every timer. So reading its list gets a pause, which grows with its length.
	relistPause, relistPauseEach = 20 * time.Millisecond, 100 * time.Microsecond
)

// Poller is one gateway's. Only the goroutine of Run touches its state.
type Poller struct {
	// CancelFor is how long a cancel is tried, and MissFor how long a remote agent may be in no runner's offer.
	CancelFor, MissFor time.Duration

	conn      *nats.Conn
	index     *index.Index
	directory *directory.Directory
	missions  *missions.Service

	watches map[index.RemoteWork]*watch
	// lines are by the name of the remote agent, so that a slow one holds up no other.
	lines map[string]*line
}

// watch is one ending with remote tasks.
type watch struct {
	index.RemoteWork
	since time.Time
	over  bool
}

// errand is a step that is tried until it succeeds.
type errand struct {
	*watch
	line *line
	due  time.Time
	// try runs in a goroutine of its own, and then follows its success in that of Run.
	try  func(context.Context) error
	then func()
	err  error
}

// line has the errands that wait, the earliest first.
type line struct {
	name    string
	waiting []*errand
	running int
	// troubled is since when its errands fail, or when that was last logged.
	troubled time.Time
}

// New makes a poller.
func New(conn *nats.Conn, x *index.Index, dir *directory.Directory, service *missions.Service) *Poller {
	return &Poller{CancelFor: time.Hour, MissFor: 24 * time.Hour, conn: conn, index: x, directory: dir, missions: service, lines: map[string]*line{}}
}

// Run polls until ctx ends.
func (p *Poller) Run(ctx context.Context) {
	var trying sync.WaitGroup
	defer trying.Wait()
	tried := make(chan *errand)
	start := func(e *errand) {
		trying.Go(func() {
			e.err = e.try(ctx)
			select {
			case tried <- e:
			case <-ctx.Done():
			}
		})
	}
	var alarmed <-chan struct{}
	for relist := time.After(0); ; {
		select {
		case <-alarmed:
			alarmed, relist = nil, time.After(relistPause+time.Duration(len(p.watches))*relistPauseEach)
		case <-relist:
			alarmed = p.index.Alarmed()
			p.relist()
		case e := <-tried:
			p.settle(e)
		case <-p.startDue(start):
		case <-ctx.Done():
			return
		}
	}
}

func (p *Poller) relist() {
	listed := map[index.RemoteWork]*watch{}
	for _, work := range p.index.RemoteWork() {
		if listed[work] = p.watches[work]; listed[work] == nil {
			listed[work] = &watch{RemoteWork: work, since: time.Now()}
			p.read(listed[work])
		}
	}
	for before, w := range p.watches {
		w.over = listed[before] == nil
	}
	for _, l := range p.lines {
		l.waiting = slices.DeleteFunc(l.waiting, func(e *errand) bool { return e.over })
	}
	p.watches = listed
}

func (p *Poller) add(w *watch, lineName string, try func(context.Context) error, then func()) {
	if p.lines[lineName] == nil {
		p.lines[lineName] = &line{name: lineName}
	}
	(&errand{watch: w, line: p.lines[lineName], try: try, then: then}).wait(0)
}

func (e *errand) wait(pause time.Duration) {
	e.due = time.Now().Add(pause)
	place, _ := slices.BinarySearchFunc(e.line.waiting, e.due, func(other *errand, due time.Time) int { return other.due.Compare(due) })
	e.line.waiting = slices.Insert(e.line.waiting, place, e)
}

// startDue starts what there is room for. Its channel tells when the next errand is due, and is nil if none is.
func (p *Poller) startDue(start func(*errand)) <-chan time.Time {
	var next time.Time
	for _, l := range p.lines {
		for len(l.waiting) > 0 && l.running < remotetask.AtOnce {
			first := l.waiting[0]
			if time.Until(first.due) > 0 {
				if next.IsZero() || first.due.Before(next) {
					next = first.due
				}
				break
			}
			l.waiting[0], l.waiting, l.running = nil, l.waiting[1:], l.running+1
			start(first)
		}
	}
	if next.IsZero() {
		return nil
	}
	return time.After(time.Until(next))
}

func (p *Poller) settle(e *errand) {
	e.line.running--
	switch e.line.note(e); {
	case e.over:
	case e.err != nil:
		e.wait(min(max(time.Since(e.since)/10, minPause), maxPause))
	case e.then != nil:
		e.then()
	}
}
