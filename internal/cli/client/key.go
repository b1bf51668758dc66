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
	heldCredentialCommands
}

// heldCredentialCommands serve worker tokens too.
type heldCredentialCommands struct {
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

// withSecret is the JSON of a new credential.
func (k credentialKind) withSecret(r *pb.CreateCredentialResponse) map[string]string {
	created := r.GetCredential()
	fields := map[string]string{"id": created.GetId(), "name": created.GetName(), "prefix": created.GetPrefix(), k.secretField: r.GetSecret()}
	if k.kind == pb.Kind_KIND_WORKER {
		fields["pool"] = created.GetPool()
	}
	return fields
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
		if c.JSON {
			return output.JSON(of.withSecret(r))
		}
		return c.showCredential(r.GetCredential(), []string{"secret", r.GetSecret() + " (shown only now)"})
	})
}

type credentialList struct{ selfFlags }

func (c *credentialList) Run(ctx context.Context, of credentialKind) error {
	request := &pb.ListCredentialsRequest{Kind: of.kind, UserId: c.User}
	return call(ctx, c.api.Credentials.ListCredentials, request, func(r *pb.ListCredentialsResponse) error {
		rows := [][]string{{"ID", "NAME", "PREFIX", "CREATED"}}
		if of.kind == pb.Kind_KIND_WORKER {
			rows[0] = append(rows[0], "POOL")
		}
		for _, credential := range r.GetCredentials() {
			row := []string{credential.GetId(), credential.GetName(), credential.GetPrefix(), day(credential.GetCreatedAt()), credential.GetPool()}
			rows = append(rows, row[:len(rows[0])])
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
		{"id", credential.GetId()}, {"name", credential.GetName()}, {"pool", credential.GetPool()},
		{"prefix", credential.GetPrefix()}, {"created", day(credential.GetCreatedAt())},
	}, more...)...)
}
