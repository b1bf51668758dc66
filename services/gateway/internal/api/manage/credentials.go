package manage

import (
	"context"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	pb "github.com/houston/houston/internal/gen/managev1"
)

func (s *service) createCredential(ctx context.Context, caller directory.Caller, ring directory.Keyring, r *pb.CreateCredentialRequest) (*pb.CreateCredentialResponse, error) {
	ring.Pool = r.GetPool()
	credential, secret, err := s.dir.CreateCredential(ctx, caller, ring, r.GetName())
	return &pb.CreateCredentialResponse{Credential: credentialOf(credential), Secret: secret}, err
}

func (s *service) getCredential(ctx context.Context, caller directory.Caller, ring directory.Keyring, r *pb.GetCredentialRequest) (*pb.GetCredentialResponse, error) {
	credential, err := s.dir.Credential(ctx, caller, ring, r.GetId())
	return &pb.GetCredentialResponse{Credential: credentialOf(credential)}, err
}

func (s *service) listCredentials(ctx context.Context, caller directory.Caller, ring directory.Keyring, _ *pb.ListCredentialsRequest) (*pb.ListCredentialsResponse, error) {
	credentials, err := s.dir.Credentials(ctx, caller, ring)
	return &pb.ListCredentialsResponse{Credentials: each(credentials, credentialOf)}, err
}

func (s *service) updateCredential(ctx context.Context, caller directory.Caller, ring directory.Keyring, r *pb.UpdateCredentialRequest) (*pb.UpdateCredentialResponse, error) {
	credential, err := s.dir.RenameCredential(ctx, caller, ring, r.GetId(), r.GetName())
	return &pb.UpdateCredentialResponse{Credential: credentialOf(credential)}, err
}

func (s *service) revokeCredential(ctx context.Context, caller directory.Caller, ring directory.Keyring, r *pb.RevokeCredentialRequest) (*pb.RevokeCredentialResponse, error) {
	return &pb.RevokeCredentialResponse{}, s.dir.RevokeCredential(ctx, caller, ring, r.GetId())
}

// createSignInLink puts the secret in the fragment, which a browser sends to no server or proxy.
func (s *service) createSignInLink(ctx context.Context, caller directory.Caller, _ *pb.CreateSignInLinkRequest) (*pb.CreateSignInLinkResponse, error) {
	link, err := s.dir.CreateLink(ctx, caller)
	return &pb.CreateSignInLinkResponse{Path: "/console/sign-in#" + link.Secret, ExpiresAt: timestamp(link.ExpiresAt)}, err
}

type keyringRequest interface {
	GetKind() pb.Kind
	GetUserId() string
}

// onKeyring gives call the keyring that its request names.
func onKeyring[Request keyringRequest, Reply any](
	call func(context.Context, directory.Caller, directory.Keyring, Request) (*Reply, error),
) func(context.Context, directory.Caller, Request) (*Reply, error) {
	return func(ctx context.Context, caller directory.Caller, r Request) (*Reply, error) {
		if r.GetKind() != pb.Kind_KIND_KEY && r.GetKind() != pb.Kind_KIND_TOKEN && r.GetKind() != pb.Kind_KIND_WORKER {
			return nil, refusal.Invalid("invalid 'kind' (want KIND_KEY|KIND_TOKEN|KIND_WORKER)")
		}
		ring := directory.Keyring{UserID: r.GetUserId(), Tokens: r.GetKind() == pb.Kind_KIND_TOKEN, Workers: r.GetKind() == pb.Kind_KIND_WORKER}
		return call(ctx, caller, ring, r)
	}
}

func credentialOf(credential directory.Credential) *pb.Credential {
	shown := &pb.Credential{Id: credential.ID, Name: credential.Name, Prefix: credential.Prefix, CreatedAt: timestamp(credential.CreatedAt)}
	if credential.Pool != "" {
		shown.Pool = &credential.Pool
	}
	return shown
}
