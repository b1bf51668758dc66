package follow

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
)

const (
	// A feed keeps this much for its followers. One that is further behind reads the log, so a
	// slow client holds neither memory nor the others.
	feedEntries = 64
	feedBytes   = 512 << 10
	// A dropped last event leaves no gap to notice, so a quiet feed checks the log's end: soon
	// at first, since a subscription takes a moment to reach other servers, then less often.
	firstTailCheck = 500 * time.Millisecond
	lastTailCheck  = 5 * time.Second
)

// feed is the recent end of one lane, with no gap.
type feed struct {
	log agentlog.Log
	// users and expiry are the hub's.
	users  int
	expiry *time.Timer

	// head is the last entry's position, once begun. Only run changes them.
	head    atomic.Uint64
	begun   bool
	indexed atomic.Uint64
	nudged  chan struct{}

	mu sync.Mutex
	// entries are all the events after the position base.
	base    uint64
	entries []*entry
	// grew is closed and replaced at each change.
	grew chan struct{}
}

func newFeed(log agentlog.Log) *feed {
	return &feed{log: log, grew: make(chan struct{}), nudged: make(chan struct{}, 1)}
}

// since returns the entries after a position. If base is above it, read the log up to base first.
func (f *feed) since(position uint64) (entries []*entry, base uint64, grew <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if first := slices.IndexFunc(f.entries, func(e *entry) bool { return e.position > position }); first >= 0 && position >= f.base {
		entries = slices.Clone(f.entries[first:])
	}
	return entries, f.base, f.grew
}

func (f *feed) run(ctx context.Context, live *agentlog.Live) {
	defer live.Close()
	interval, checked := firstTailCheck, f.head.Load()
	check := time.NewTimer(interval)
	defer check.Stop()
	var err error
	for {
		// Whatever failed, the log has what was missed.
		for err != nil || !f.begun {
			if err != nil && !pace.Pause(ctx, 100*time.Millisecond) {
				return
			}
			err = f.checkTail(ctx)
		}
		select {
		case msg := <-live.C:
			var message stream.Message
			if message, err = live.Stored(ctx, msg); err == nil {
				err = f.accept(ctx, message)
			}
		case <-f.nudged:
			if len(live.C) == 0 {
				err = f.fill(ctx, f.indexed.Load())
			}
		case <-check.C:
			if interval = min(2*interval, lastTailCheck); f.head.Load() == checked {
				err = f.checkTail(ctx)
			}
			checked = f.head.Load()
			check.Reset(interval)
		case <-ctx.Done():
			return
		}
	}
}

func (f *feed) begin(head uint64) {
	f.begun = true
	f.head.Store(head)
	f.change(func() { f.base = head })
}

func (f *feed) checkTail(ctx context.Context) error {
	last, err := f.log.Head(ctx)
	if err != nil {
		return err
	}
	if !f.begun {
		f.begin(last.Position)
	}
	return f.accept(ctx, last)
}

// accept adds a message if it is the next, and otherwise reads up to it.
func (f *feed) accept(ctx context.Context, message stream.Message) error {
	if !message.Follows(f.head.Load()) {
		return f.fill(ctx, message.Position)
	}
	f.add(message)
	return nil
}

func (f *feed) fill(ctx context.Context, upTo uint64) error {
	for message, err := range f.log.Range(ctx, f.head.Load(), upTo) {
		if err != nil {
			return err
		}
		f.add(message)
	}
	return nil
}

func (f *feed) add(message stream.Message) {
	f.head.Store(message.Position)
	f.change(func() {
		f.entries = append(f.entries, newEntry(message))
		first, bytes := len(f.entries)-1, f.entries[len(f.entries)-1].size.Load()
		for ; first > 0 && len(f.entries)-first < feedEntries; first-- {
			if bytes += f.entries[first-1].size.Load(); bytes > feedBytes {
				break
			}
		}
		if first > 0 {
			f.base = f.entries[first-1].position
			f.entries = slices.Delete(f.entries, 0, first)
		}
	})
}

func (f *feed) change(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	close(f.grew)
	f.grew = make(chan struct{})
}
