package workers

import (
	"context"
	"time"

	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/gen/workerv1"
)

// Attend holds a worker's line, and tells the runners if the worker hangs up.
func (s *Service) Attend(ctx context.Context, caller Caller, request *workerv1.AttendRequest) (*workerv1.AttendResponse, error) {
	if err := caller.serves(request.GetPool()); err != nil {
		return nil, err
	} else if !isWorkerID(request.GetWorkerId()) {
		return nil, errWorkerID
	}
	release, err := s.hold(held{caller.Pool, "lines"})
	if err != nil {
		return nil, err
	}
	defer release()
	line := &workerv1.Line{WorkerId: request.GetWorkerId(), Number: request.GetNumber()}
	beats := time.NewTicker(pools.Beat)
	defer beats.Stop()
	for over := time.After(pollWait); ; {
		_ = pools.AnnounceLine(s.conn, caller.Pool, line) // Without it, the worker's leases decide.
		if line.GetHungUp() {
			return &workerv1.AttendResponse{}, nil
		}
		select {
		case <-beats.C:
		case <-over:
			return &workerv1.AttendResponse{}, nil
		case <-s.serving.Done():
			return nil, errStopping
		case <-ctx.Done():
			line.HungUp = true
		}
	}
}
