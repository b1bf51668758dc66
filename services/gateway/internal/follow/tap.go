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
	// A tap keeps this much for its followers. One that is further behind reads the log, so a
	// slow client holds neither memory nor the others.
	tapEntries = 64
	tapBytes   = 512 << 10
	// A dropped last event leaves no gap to notice, so a quiet tap checks the log's end: soon
	// at first, since a subscription takes a moment to reach other servers, then less often.
	firstTailCheck = 500 * time.Millisecond
	lastTailCheck  = 5 * time.Second
)

// tap is the recent end of one lane, with no gap.
type tap struct {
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

func newTap(log agentlog.Log) *tap {
	return &tap{log: log, grew: make(chan struct{}), nudged: make(chan struct{}, 1)}
}

// since returns the entries after a position. If base is above it, read the log up to base first.
func (t *tap) since(position uint64) (entries []*entry, base uint64, grew <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if first := slices.IndexFunc(t.entries, func(e *entry) bool { return e.position > position }); first >= 0 && position >= t.base {
		entries = slices.Clone(t.entries[first:])
	}
	return entries, t.base, t.grew
}

func (t *tap) run(ctx context.Context, live *agentlog.Live) {
	defer live.Close()
	interval, checked := firstTailCheck, t.head.Load()
	check := time.NewTimer(interval)
	defer check.Stop()
	var err error
	for {
		// Whatever failed, the log has what was missed.
		for err != nil || !t.begun {
			if err != nil && !pace.Pause(ctx, 100*time.Millisecond) {
				return
			}
			err = t.checkTail(ctx)
		}
		select {
		case msg := <-live.C:
			var message stream.Message
			if message, err = live.Stored(ctx, msg); err == nil {
				err = t.accept(ctx, message)
			}
		case <-t.nudged:
			if len(live.C) == 0 {
				err = t.fill(ctx, t.indexed.Load())
			}
		case <-check.C:
			if interval = min(2*interval, lastTailCheck); t.head.Load() == checked {
				err = t.checkTail(ctx)
			}
			checked = t.head.Load()
			check.Reset(interval)
		case <-ctx.Done():
			return
		}
	}
}

func (t *tap) begin(head uint64) {
	t.begun = true
	t.head.Store(head)
	t.change(func() { t.base = head })
}

func (t *tap) checkTail(ctx context.Context) error {
	last, err := t.log.Head(ctx)
	if err != nil {
		return err
	}
	if !t.begun {
		t.begin(last.Position)
	}
	return t.accept(ctx, last)
}

// accept adds a message if it is the next, and otherwise reads up to it.
func (t *tap) accept(ctx context.Context, message stream.Message) error {
	if !message.Follows(t.head.Load()) {
		return t.fill(ctx, message.Position)
	}
	t.add(message)
	return nil
}

func (t *tap) fill(ctx context.Context, upTo uint64) error {
	for message, err := range t.log.Range(ctx, t.head.Load(), upTo) {
		if err != nil {
			return err
		}
		t.add(message)
	}
	return nil
}

func (t *tap) add(message stream.Message) {
	t.head.Store(message.Position)
	t.change(func() {
		t.entries = append(t.entries, newEntry(message))
		first, bytes := len(t.entries)-1, t.entries[len(t.entries)-1].size.Load()
		for ; first > 0 && len(t.entries)-first < tapEntries; first-- {
			if bytes += t.entries[first-1].size.Load(); bytes > tapBytes {
				break
			}
		}
		if first > 0 {
			t.base = t.entries[first-1].position
			t.entries = slices.Delete(t.entries, 0, first)
		}
	})
}

func (t *tap) change(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	close(t.grew)
	t.grew = make(chan struct{})
}
