package worker

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/ops/pace"
)

const (
	// What needs no answer waits this long for a write to ride on.
	linger = 50 * time.Millisecond
	// Outputs push back once this many bytes wait. A write takes no more entries once it has as many.
	backlog    = 1 << 20
	maxEntries = 1000
	retryPause = 100 * time.Millisecond
)

// parcel is an entry, or else what follows a write's entries.
type parcel struct {
	entry *workerv1.Entry
	then  *workerv1.Write
	// stored, if set, sends the parcel at once, and is called in the order of storing.
	stored func(*workerv1.Receipt)
	size   int
}

// outbox stores a lease's parcels in order, with one write under way at a time.
type outbox struct {
	gateways *gateways
	lease    string
	wake     chan struct{}

	mu            sync.Mutex
	queue         []parcel
	size, awaited int
	// shrunk is closed and replaced when a write takes from the queue.
	shrunk chan struct{}
}

func newOutbox(gateways *gateways, lease string) *outbox {
	return &outbox{gateways: gateways, lease: lease, wake: make(chan struct{}, 1), shrunk: make(chan struct{})}
}

func (o *outbox) add(p parcel) {
	p.size = proto.Size(p.entry) + proto.Size(p.then)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue, o.size = append(o.queue, p), o.size+p.size
	if p.stored != nil {
		o.awaited++
	}
	nudge(o.wake)
}

func (o *outbox) awaitRoom(ctx context.Context) error {
	for {
		o.mu.Lock()
		full, shrunk := o.size >= backlog, o.shrunk
		o.mu.Unlock()
		if !full {
			return nil
		}
		select {
		case <-shrunk:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// deliver returns once the lease's last write is stored, or the lease is over.
func (o *outbox) deliver(ctx context.Context) {
	for number := uint32(1); o.awaitParcels(ctx); number++ {
		parcels := o.take()
		write := pack(parcels)
		write.Lease, write.Number = o.lease, number
		receipt, err := o.store(ctx, write)
		if refused, ok := errors.AsType[*refusal](err); ok {
			write = failed("the worker could not store what the turn did: " + refused.Error())
			write.Lease, write.Number = o.lease, number
			_, _ = o.store(ctx, write) // If this fails too, the lease runs out.
		}
		if err != nil || (write.GetThen() != nil && write.GetChangeFile() == nil) {
			return
		}
		for _, p := range parcels {
			if p.stored != nil {
				p.stored(receipt)
			}
		}
	}
}

func (o *outbox) awaitParcels(ctx context.Context) bool {
	for due := (<-chan time.Time)(nil); ; {
		o.mu.Lock()
		urgent, empty := o.awaited > 0 || o.size >= backlog, len(o.queue) == 0
		o.mu.Unlock()
		if urgent {
			return true
		} else if !empty && due == nil {
			due = time.After(linger)
		}
		select {
		case <-o.wake:
		case <-due:
			return true
		case <-ctx.Done():
			return false
		}
	}
}

// take removes as many parcels as fit in one write.
func (o *outbox) take() []parcel {
	o.mu.Lock()
	defer o.mu.Unlock()
	count, entries, size := 0, 0, 0
	for ; count < len(o.queue) && entries < maxEntries && size < backlog && (count == 0 || o.queue[count-1].then == nil); count++ {
		p := o.queue[count]
		if size += p.size; count == 0 || !joins(o.queue[count-1].entry, p.entry) {
			entries++
		}
		if p.stored != nil {
			o.awaited--
		}
	}
	taken := slices.Clone(o.queue[:count])
	clear(o.queue[:count])
	o.queue, o.size = o.queue[count:], o.size-size
	close(o.shrunk)
	o.shrunk = make(chan struct{})
	return taken
}

func joins(first, next *workerv1.Entry) bool {
	return first.GetStep() == next.GetStep() &&
		((first.GetText() != "" && next.GetText() != "") || (first.GetThinking() != "" && next.GetThinking() != ""))
}

func pack(parcels []parcel) *workerv1.Write {
	write := &workerv1.Write{}
	var joined strings.Builder
	for i, p := range parcels {
		if p.then != nil {
			write.Then = p.then.GetThen()
			break
		}
		joined.WriteString(p.entry.GetText() + p.entry.GetThinking())
		if i+1 < len(parcels) && joins(p.entry, parcels[i+1].entry) {
			continue
		}
		switch body := p.entry.GetBody().(type) {
		case *workerv1.Entry_Text:
			body.Text = joined.String()
		case *workerv1.Entry_Thinking:
			body.Thinking = joined.String()
		}
		joined.Reset()
		write.Entries = append(write.Entries, p.entry)
	}
	return write
}

func (o *outbox) store(ctx context.Context, write *workerv1.Write) (*workerv1.Receipt, error) {
	for ; ctx.Err() == nil; pace.Pause(ctx, retryPause) {
		var response workerv1.WriteResponse
		if err := o.gateways.insist(ctx, "Write", 10*time.Second, &workerv1.WriteRequest{Writes: []*workerv1.Write{write}}, &response); err != nil {
			return nil, err
		}
		for _, receipt := range response.GetReceipts() {
			switch receipt.GetStatus() {
			case workerv1.Status_STATUS_OK:
				return receipt, nil
			case workerv1.Status_STATUS_GONE:
				return nil, ErrStopped
			}
		}
	}
	return nil, ErrStopped
}

func nudge(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
