package manage

import (
	"context"
	"errors"

	"github.com/houston/houston/internal/domain/directory"
	pb "github.com/houston/houston/internal/gen/managev1"
)

func (s *service) listVersions(ctx context.Context, caller directory.Caller, r *pb.ListVersionsRequest) (*pb.ListVersionsResponse, error) {
	versions, err := s.dir.Versions(ctx, caller, r.GetId(), int(r.GetBefore()), int(r.GetLimit()))
	return &pb.ListVersionsResponse{Versions: each(versions, versionOf)}, err
}

func (s *service) getVersion(ctx context.Context, caller directory.Caller, r *pb.GetVersionRequest) (*pb.GetVersionResponse, error) {
	agent, err := s.dir.LatestAgent(ctx, caller, r.GetId())
	if err != nil {
		return nil, err
	}
	version, err := s.dir.Version(ctx, agent, int(r.GetNumber()))
	return &pb.GetVersionResponse{Version: versionOf(version)}, asNotFound(err)
}

func (s *service) rollBackAgent(ctx context.Context, caller directory.Caller, r *pb.RollBackAgentRequest) (*pb.RollBackAgentResponse, error) {
	agent, err := s.missions.RollBack(ctx, caller, r.GetId(), int(r.GetNumber()), 0)
	return &pb.RollBackAgentResponse{Agent: agentOf(agent)}, asNotFound(err)
}

func asNotFound(err error) error {
	if unknown, is := errors.AsType[directory.UnknownVersionError](err); is {
		return unknown.NotFound()
	}
	return err
}

func versionOf(version directory.Version) *pb.Version {
	return &pb.Version{
		Number: uint32(version.Number), CreatedAt: timestamp(version.CreatedAt), UserId: version.UserID, CredentialId: version.CredentialID, Email: version.Email,
		Changed: version.Changed, Restores: uint32(version.Restores), Settings: version.Settings,
	}
}
