package manage

import (
	"context"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/pools"
	pb "github.com/houston/houston/internal/gen/managev1"
)

func (s *service) listWorkers(ctx context.Context, caller directory.Caller, _ *pb.ListWorkersRequest) (*pb.ListWorkersResponse, error) {
	if err := s.dir.MayListWorkers(ctx, caller); err != nil {
		return nil, err
	}
	return &pb.ListWorkersResponse{Workers: each(s.roster.Workers(caller.OrgID), workerOf)}, nil
}

func workerOf(worker pools.Worker) *pb.Worker {
	return &pb.Worker{
		Pool: worker.Pool.Name, Id: worker.ID, Name: worker.Name, Sdk: worker.SDK,
		Running: uint32(worker.Running), Capacity: uint32(worker.Capacity), Since: timestamp(worker.Since),
	}
}
