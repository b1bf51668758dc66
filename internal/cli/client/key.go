package client

import (
	"context"

	"github.com/houston/houston/internal/cli/admin"
	"github.com/houston/houston/internal/cli/output"
	pb "github.com/houston/houston/internal/gen/managev1"
)

// credentialCommands serve both keys and tokens. The command above them provides the kind.
type credentialCommands struct {
	Create credentialCreate `cmd:"" help:"Create one, and print its secret."`
	List   credentialList   `cmd:"" help:"List the active ones."`
	Show   credentialShow   `cmd:"" help:"Show one, without its secret."`
	Change credentialChange `cmd:"" help:"Rename one."`
	Remove credentialRemove `cmd:"" aliases:"revoke" help:"Revoke one."`
}

type keyCommands struct{ credentialCommands }

type tokenCommands struct {
	credentialCommands
	Recover admin.RecoverToken `cmd:"" help:"Mint the operator a new token, on the server's side."`
}

// ProvideKind is called by kong, for the Run of the commands below.
func (*keyCommands) ProvideKind() credentialKind { return credentialKind{pb.Kind_KIND_KEY, "key"} }

func (*tokenCommands) ProvideKind() credentialKind {
	return credentialKind{pb.Kind_KIND_TOKEN, "accountToken"}
}

type credentialKind struct {
	kind pb.Kind
	// secretField names the secret in JSON.
	secretField string
}

type credentialRef struct {
	selfFlags
	ID string `arg:"" help:"Its id."`
}

type credentialCreate struct {
	selfFlags
	Name string `required:"" placeholder:"NAME" help:"What it is for."`
}

func (c *credentialCreate) Run(ctx context.Context, of credentialKind) error {
	request := &pb.CreateCredentialRequest{Kind: of.kind, UserId: c.User, Name: c.Name}
	return call(ctx, c.api.Credentials.CreateCredential, request, func(r *pb.CreateCredentialResponse) error {
		created := r.GetCredential()
		if c.JSON {
			return output.JSON(map[string]string{
				"id": created.GetId(), "name": created.GetName(), "prefix": created.GetPrefix(), of.secretField: r.GetSecret(),
			})
		}
		return c.showCredential(created, []string{"secret", r.GetSecret() + " (shown only now)"})
	})
}

type credentialList struct{ selfFlags }

func (c *credentialList) Run(ctx context.Context, of credentialKind) error {
	request := &pb.ListCredentialsRequest{Kind: of.kind, UserId: c.User}
	return call(ctx, c.api.Credentials.ListCredentials, request, func(r *pb.ListCredentialsResponse) error {
		rows := [][]string{{"ID", "NAME", "PREFIX", "CREATED"}}
		for _, credential := range r.GetCredentials() {
			rows = append(rows, []string{credential.GetId(), credential.GetName(), credential.GetPrefix(), day(credential.GetCreatedAt())})
		}
		return c.table(r, rows)
	})
}

type credentialShow struct{ credentialRef }

func (c *credentialShow) Run(ctx context.Context, of credentialKind) error {
	request := &pb.GetCredentialRequest{Kind: of.kind, UserId: c.User, Id: c.ID}
	return call(ctx, c.api.Credentials.GetCredential, request, func(r *pb.GetCredentialResponse) error { return c.showCredential(r.GetCredential()) })
}

type credentialChange struct {
	credentialRef
	Name string `required:"" placeholder:"NAME" help:"The new name."`
}

func (c *credentialChange) Run(ctx context.Context, of credentialKind) error {
	request := &pb.UpdateCredentialRequest{Kind: of.kind, UserId: c.User, Id: c.ID, Name: c.Name}
	return call(ctx, c.api.Credentials.UpdateCredential, request, func(r *pb.UpdateCredentialResponse) error { return c.showCredential(r.GetCredential()) })
}

type credentialRemove struct{ credentialRef }

func (c *credentialRemove) Run(ctx context.Context, of credentialKind) error {
	request := &pb.RevokeCredentialRequest{Kind: of.kind, UserId: c.User, Id: c.ID}
	return call(ctx, c.api.Credentials.RevokeCredential, request, func(r *pb.RevokeCredentialResponse) error { return c.done(r, "Revoked %s.", c.ID) })
}

func (f *manageFlags) showCredential(credential *pb.Credential, more ...[]string) error {
	return f.show(credential, append([][]string{
		{"id", credential.GetId()}, {"name", credential.GetName()}, {"prefix", credential.GetPrefix()}, {"created", day(credential.GetCreatedAt())},
	}, more...)...)
}
