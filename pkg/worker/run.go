package worker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/ops/pace"
)

// run is one call of the agent's function, under one lease.
type run struct {
	assignment *workerv1.Assignment
	gateways   *gateways
	outbox     *outbox
	log        *slog.Logger
	// lease ends when the lease is over, and ctx, which is the function's, as soon as the function should stop.
	lease, ctx   context.Context
	lose         context.CancelFunc
	stopFunction context.CancelCauseFunc
	// code counts the goroutines that run the user's code.
	code atomic.Int64
	wake chan struct{}

	mu sync.Mutex
	// journal has the records that are still to be passed. Its first replaying ones are of earlier
	// assignments, and the ends that are stored now queue behind them.
	journal   []*workerv1.Record
	replaying int
	patience  time.Duration
	// calls are those that have been made and have no outcome yet. Of them, held wait for the
	// replay to end, and waits for a suspension. running counts the steps whose end is not stored.
	calls       map[string]*call
	held, waits []*call
	running     int
	series      map[[sha256.Size]byte]series
	// awake has the branches that are between calls, and stirred is when a call was last made or ended.
	awake   map[*branch]bool
	stirred time.Time
	// loose says that the function makes calls from goroutines of its own, whose ends cannot be seen.
	loose    bool
	outputs  uint32
	ignored  int
	draining bool
	// ending is how the function ended.
	ending *workerv1.Write
}

func newRun(ctx context.Context, gateways *gateways, assignment *workerv1.Assignment) *run {
	r := &run{
		assignment: assignment, gateways: gateways, outbox: newOutbox(gateways, assignment.GetLease()),
		log: gateways.log.With("mission", assignment.GetMissionId()), wake: make(chan struct{}, 1),
		calls: map[string]*call{}, series: map[[sha256.Size]byte]series{}, awake: map[*branch]bool{},
	}
	r.ctx, r.stopFunction = context.WithCancelCause(context.WithoutCancel(ctx))
	lease, endLease := context.WithCancel(ctx)
	r.lease, r.lose = lease, func() {
		r.stopFunction(ErrStopped)
		endLease()
	}
	return r
}

// execute returns when the lease is over.
func (r *run) execute(agent func(context.Context, *Turn) (string, error)) {
	var delivering sync.WaitGroup
	defer delivering.Wait()
	delivering.Go(func() {
		r.outbox.deliver(r.lease)
		r.lose()
	})
	if err := r.loadJournal(); err != nil {
		r.abort(failed("the worker could not read the journal: " + err.Error()))
		return
	}
	root := &branch{}
	r.change(func() { r.awake[root] = true })
	r.spawn("the agent", func() {
		result, err := agent(context.WithValue(r.ctx, placeKey{}, place{run: r, branch: root}), newTurn(r.assignment))
		ending := &workerv1.Write{Then: &workerv1.Write_Result{Result: valid(result)}}
		if err == nil && len(result) > maxResult {
			err = fmt.Errorf("the agent's result is too large: %d bytes, and the limit is %d", len(result), maxResult)
		}
		if err != nil && r.ctx.Err() == nil {
			r.log.Error("the agent failed", "error", err)
			ending = failed(describe(err))
		}
		r.change(func() {
			r.ending = ending
			delete(r.awake, root)
		})
	})
	r.drive()
}

// spawn runs the user's code on a goroutine, and fails the mission if that does not return. The channel is closed after that.
func (r *run) spawn(what string, code func()) <-chan struct{} {
	done := make(chan struct{})
	r.code.Add(1)
	go func() {
		returned := false
		defer nudge(r.wake)
		defer r.code.Add(-1)
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil && r.ctx.Err() == nil {
				r.log.Error(what+" panicked", "panic", cause, "stack", string(debug.Stack()))
				r.abort(failed(fmt.Sprintf("panic in %s: %v", what, cause)))
			} else if !returned {
				r.abort(failed(what + " ended its goroutine without returning"))
			}
		}()
		code()
		returned = true
	}()
	return done
}

func (r *run) awaitReturn(ctx context.Context) {
	for late := time.After(lastWords); r.code.Load() > 0; {
		select {
		case <-r.wake:
		case <-ctx.Done():
			return
		case <-late:
			r.log.Warn("the turn has left this worker, but its code still runs: it should return when its context ends")
			return
		}
	}
}

// change alters the state, and has [run.drive] look at it.
func (r *run) change(alter func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	alter()
	r.stirred = time.Now()
	nudge(r.wake)
}

func (r *run) drain() { r.change(func() { r.draining = true }) }

func (r *run) abort(last *workerv1.Write) { r.change(func() { r.close(last) }) }

// close stops the function and queues the lease's last write, unless one is queued already. The caller has the lock.
func (r *run) close(last *workerv1.Write) {
	if r.ctx.Err() == nil {
		r.stopFunction(ErrStopped)
		r.outbox.add(parcel{then: last, stored: func(*workerv1.Receipt) {}})
	}
}

func failed(message string) *workerv1.Write {
	return &workerv1.Write{Then: &workerv1.Write_Error{Error: clip(message, maxMessage)}}
}

func release() *workerv1.Write {
	return &workerv1.Write{Then: &workerv1.Write_Release{Release: &workerv1.Release{}}}
}

// store queues a parcel, and gives the channel of its receipt.
func (r *run) store(p parcel) <-chan *workerv1.Receipt {
	receipt := make(chan *workerv1.Receipt, 1)
	p.stored = func(stored *workerv1.Receipt) { receipt <- stored }
	r.outbox.add(p)
	return receipt
}

func (r *run) read(ctx context.Context, request *workerv1.ReadRequest) (*workerv1.ReadResponse, error) {
	request.Lease = r.assignment.GetLease()
	for ; ctx.Err() == nil; pace.Pause(ctx, retryPause) {
		response := &workerv1.ReadResponse{}
		if err := r.gateways.insist(ctx, "Read", time.Minute, request, response); err != nil {
			return nil, err
		}
		switch response.GetStatus() {
		case workerv1.Status_STATUS_OK:
			return response, refusedError(response.GetRefusal())
		case workerv1.Status_STATUS_GONE:
			r.lose()
			return nil, ErrStopped
		}
	}
	return nil, context.Cause(ctx)
}

func (r *run) loadJournal() error {
	journal := r.assignment.GetJournal()
	for len(journal) < int(r.assignment.GetJournalLength()) {
		page, err := r.read(r.ctx, &workerv1.ReadRequest{What: &workerv1.ReadRequest_Journal{Journal: uint32(len(journal))}})
		if err != nil {
			return err
		} else if len(page.GetJournal()) == 0 {
			return errors.New("it ends early")
		}
		journal = append(journal, page.GetJournal()...)
	}
	r.change(func() {
		r.journal, r.replaying, r.patience, r.assignment.Journal = journal, len(journal), patienceFor(journal), nil
	})
	return nil
}
