package manage

import (
	"context"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	pb "github.com/houston/houston/internal/gen/managev1"
)

func (s *service) createCredential(ctx context.Context, caller directory.Caller, r *pb.CreateCredentialRequest) (*pb.CreateCredentialResponse, error) {
	ring, err := keyringOf(r.GetKind(), r.GetUserId())
	if err != nil {
		return nil, err
	}
	credential, secret, err := s.dir.CreateCredential(ctx, caller, ring, r.GetName())
	return &pb.CreateCredentialResponse{Credential: credentialOf(credential), Secret: secret}, err
}

func (s *service) getCredential(ctx context.Context, caller directory.Caller, r *pb.GetCredentialRequest) (*pb.GetCredentialResponse, error) {
	ring, err := keyringOf(r.GetKind(), r.GetUserId())
	if err != nil {
		return nil, err
	}
	credential, err := s.dir.Credential(ctx, caller, ring, r.GetId())
	return &pb.GetCredentialResponse{Credential: credentialOf(credential)}, err
}

func (s *service) listCredentials(ctx context.Context, caller directory.Caller, r *pb.ListCredentialsRequest) (*pb.ListCredentialsResponse, error) {
	ring, err := keyringOf(r.GetKind(), r.GetUserId())
	if err != nil {
		return nil, err
	}
	credentials, err := s.dir.Credentials(ctx, caller, ring)
	return &pb.ListCredentialsResponse{Credentials: each(credentials, credentialOf)}, err
}

func (s *service) updateCredential(ctx context.Context, caller directory.Caller, r *pb.UpdateCredentialRequest) (*pb.UpdateCredentialResponse, error) {
	ring, err := keyringOf(r.GetKind(), r.GetUserId())
	if err != nil {
		return nil, err
	}
	credential, err := s.dir.RenameCredential(ctx, caller, ring, r.GetId(), r.GetName())
	return &pb.UpdateCredentialResponse{Credential: credentialOf(credential)}, err
}

func (s *service) revokeCredential(ctx context.Context, caller directory.Caller, r *pb.RevokeCredentialRequest) (*pb.RevokeCredentialResponse, error) {
	ring, err := keyringOf(r.GetKind(), r.GetUserId())
	if err != nil {
		return nil, err
	}
	return &pb.RevokeCredentialResponse{}, s.dir.RevokeCredential(ctx, caller, ring, r.GetId())
}

// createSignInLink puts the secret in the fragment, which a browser sends to no server or proxy.
func (s *service) createSignInLink(ctx context.Context, caller directory.Caller, _ *pb.CreateSignInLinkRequest) (*pb.CreateSignInLinkResponse, error) {
	link, err := s.dir.CreateLink(ctx, caller)
	return &pb.CreateSignInLinkResponse{Path: "/console/sign-in#" + link.Secret, ExpiresAt: timestamp(link.ExpiresAt)}, err
}

func keyringOf(kind pb.Kind, userID string) (directory.Keyring, error) {
	if kind != pb.Kind_KIND_KEY && kind != pb.Kind_KIND_TOKEN {
		return directory.Keyring{}, refusal.Invalid("invalid 'kind' (want KIND_KEY|KIND_TOKEN)")
	}
	return directory.Keyring{UserID: userID, Tokens: kind == pb.Kind_KIND_TOKEN}, nil
}

func credentialOf(credential directory.Credential) *pb.Credential {
	return &pb.Credential{Id: credential.ID, Name: credential.Name, Prefix: credential.Prefix, CreatedAt: timestamp(credential.CreatedAt)}
}
