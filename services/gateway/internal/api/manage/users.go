package manage

import (
	"context"

	"github.com/houston/houston/internal/domain/directory"
	pb "github.com/houston/houston/internal/gen/managev1"
)

func (s *service) createUser(ctx context.Context, caller directory.Caller, r *pb.CreateUserRequest) (*pb.CreateUserResponse, error) {
	user, token, err := s.dir.CreateUser(ctx, caller, r.GetEmail())
	return &pb.CreateUserResponse{User: userOf(user), AccountToken: token}, err
}

func (s *service) getUser(ctx context.Context, caller directory.Caller, r *pb.GetUserRequest) (*pb.GetUserResponse, error) {
	user, err := s.dir.User(ctx, caller, r.GetId())
	return &pb.GetUserResponse{User: userOf(user)}, err
}

func (s *service) listUsers(ctx context.Context, caller directory.Caller, _ *pb.ListUsersRequest) (*pb.ListUsersResponse, error) {
	users, err := s.dir.Users(ctx, caller)
	return &pb.ListUsersResponse{Users: each(users, userOf)}, err
}

func (s *service) updateUser(ctx context.Context, caller directory.Caller, r *pb.UpdateUserRequest) (*pb.UpdateUserResponse, error) {
	user, err := s.dir.SetEmail(ctx, caller, r.GetId(), r.GetEmail())
	return &pb.UpdateUserResponse{User: userOf(user)}, err
}

func (s *service) removeUser(ctx context.Context, caller directory.Caller, r *pb.RemoveUserRequest) (*pb.RemoveUserResponse, error) {
	removed, err := s.dir.RemoveUser(ctx, caller, r.GetId())
	if err == nil {
		s.missions.StopRemoved(ctx, caller, removed...)
	}
	return &pb.RemoveUserResponse{}, err
}

func userOf(user directory.User) *pb.User {
	return &pb.User{Id: user.ID, Email: user.Email, OrgId: user.OrgID, Operator: user.Operator, CreatedAt: timestamp(user.CreatedAt)}
}
