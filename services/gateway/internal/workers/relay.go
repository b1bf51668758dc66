package workers

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/workerv1"
)

// question is for the holder of a lease.
type question struct {
	*workerv1.Relayed
	lease pools.Lease
	valid bool
}

func ask(lease string, relayed *workerv1.Relayed) question {
	q := question{Relayed: relayed}
	q.lease, q.valid = pools.ParseLease(lease)
	relayed.Session = q.lease.Session
	return q
}

func beats(worker string, leases []string) []question {
	questions := make([]question, len(leases))
	for i, lease := range leases {
		questions[i] = ask(lease, &workerv1.Relayed{WorkerId: worker})
	}
	return questions
}

func writes(all []*workerv1.Write) []question {
	questions := make([]question, len(all))
	for i, write := range all {
		questions[i] = ask(write.GetLease(), &workerv1.Relayed{Body: &workerv1.Relayed_Write{Write: write}})
	}
	return questions
}

// receipts asks all the holders at once.
func (s *Service) receipts(ctx context.Context, caller Caller, questions []question, wait time.Duration) []*workerv1.Receipt {
	type answer struct {
		to      int
		receipt *workerv1.Receipt
	}
	receipts, answers, awaited := make([]*workerv1.Receipt, len(questions)), make(chan answer, len(questions)), 0
	unanswered := &workerv1.Receipt{Status: workerv1.Status_STATUS_RETRY}
	var far sync.WaitGroup
	defer far.Wait()
	for i, q := range questions {
		if q.valid && pools.Knock(s.conn, caller.Holder(q.lease.Start), q.Relayed, func(receipt *workerv1.Receipt) { answers <- answer{i, receipt} }) {
			receipts[i], awaited = unanswered, awaited+1
		} else {
			far.Go(func() { receipts[i] = s.receipt(ctx, caller, q, wait) })
		}
	}
	for late := time.After(wait); awaited > 0; awaited-- {
		select {
		case got := <-answers:
			receipts[got.to] = got.receipt
		case <-late:
			return receipts
		case <-ctx.Done():
			return receipts
		}
	}
	return receipts
}

func (s *Service) receipt(ctx context.Context, caller Caller, q question, wait time.Duration) *workerv1.Receipt {
	answer, status := s.relay(ctx, caller, q, wait)
	if receipt := (&workerv1.Receipt{}); answer != nil && pools.Open(ctx, s.conn, answer, receipt) == nil {
		return receipt
	}
	return &workerv1.Receipt{Status: status}
}

// relay gives the holder's answer, or else what the worker is to do.
func (s *Service) relay(ctx context.Context, caller Caller, q question, wait time.Duration) (*nats.Msg, workerv1.Status) {
	if !q.valid {
		return nil, workerv1.Status_STATUS_GONE
	}
	answer, err := pools.Ask(ctx, s.conn, caller.Holder(q.lease.Start), q.Relayed, wait)
	if errors.Is(err, nats.ErrNoResponders) && s.isOver(ctx, caller.Pool, q.lease) {
		return nil, workerv1.Status_STATUS_GONE
	}
	return answer, workerv1.Status_STATUS_RETRY
}

// isOver tells a leg that has ended from one that is between two runners.
func (s *Service) isOver(ctx context.Context, pool pools.Pool, lease pools.Lease) bool {
	agent, exists := s.directory.LogOf(pool.Org, lease.AgentID)
	if !exists {
		return true
	}
	row, err := s.read.FreshRow(ctx, agent, lease.MissionID)
	return errors.Is(err, refusal.ErrMissionNotFound) || (err == nil && (!row.Runs() || row.Last().Start != lease.Start))
}
