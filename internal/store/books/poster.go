package books

import (
	"context"
	"errors"
	"sync"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// MaxFigures keeps a posting well under NATS's stock max_payload.
const MaxFigures = 1000

// Poster posts one runner's calls, each once. Those that come while a write is under way share the next.
type Poster struct {
	life     context.Context
	streams  *layout.Streams
	runnerID string

	mu   sync.Mutex
	orgs map[events.Agent]*pages
}

// pages are what waits to be posted for one organization. The poster's lock guards all but head.
type pages struct {
	waiting []*page
	writing bool
	head    uint64
}

type page struct {
	calls []*eventsv1.Figures
	done  chan struct{}
}

// NewPoster makes a poster, which works while life lasts.
func NewPoster(life context.Context, streams *layout.Streams, runnerID string) *Poster {
	return &Poster{life: life, streams: streams, runnerID: runnerID, orgs: map[events.Agent]*pages{}}
}

// Post returns once a call is on disk, or ctx or the poster's life has ended. The write goes on without ctx.
func (b *Poster) Post(ctx context.Context, org events.Agent, call *eventsv1.Figures) {
	org.ID = "*"
	b.mu.Lock()
	if b.orgs[org] == nil {
		b.orgs[org] = &pages{}
	}
	p := b.orgs[org]
	if len(p.waiting) == 0 || len(p.waiting[len(p.waiting)-1].calls) == MaxFigures {
		p.waiting = append(p.waiting, &page{done: make(chan struct{})})
	}
	last := p.waiting[len(p.waiting)-1]
	if last.calls = append(last.calls, call); !p.writing {
		p.writing = true
		go b.writeAll(org, p)
	}
	b.mu.Unlock()
	select {
	case <-last.done:
	case <-ctx.Done():
	}
}

func (b *Poster) writeAll(org events.Agent, p *pages) {
	for {
		b.mu.Lock()
		if p.writing = len(p.waiting) > 0; !p.writing {
			b.mu.Unlock()
			return
		}
		next := p.waiting[0]
		p.waiting = p.waiting[1:]
		b.mu.Unlock()
		p.head = b.write(org, p.head, &eventsv1.Posting{Calls: next.calls})
		close(next.done)
	}
}

// write waits out an outage, and returns the subject's new head.
func (b *Poster) write(org events.Agent, head uint64, posting *eventsv1.Posting) uint64 {
	s, write := b.streams.Partition(org.Partition), Write(Calls(org, b.runnerID), head, posting)
	for {
		position, err := s.Append(b.life, write)
		if err == nil {
			return position
		}
		write.Resent = write.Resent || errors.Is(err, stream.ErrOutcomeUnknown)
		if errors.Is(err, stream.ErrConflict) { // The head was freed with its day, or by a restore.
			if now, err := s.Head(b.life, write.Subject); err == nil && now != write.Head {
				write.Head, write.Resent = now, false
				continue
			}
		}
		if !pace.Pause(b.life, stream.Patience/50) {
			return write.Head
		}
	}
}
