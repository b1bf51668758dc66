package gatewaytest

import (
	"testing"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
)

// KeyHolder is the owner with an API key, in place of an account token.
func (r *Rig) KeyHolder() directory.Caller {
	return Must(r.Directory.Authenticate(r.t.Context(), r.Credentials.APIKey, ""))
}

// ScopedTo is the holder of a token for one of an agent's scopes.
func (r *Rig) ScopedTo(agent Agent, scope string) directory.Caller {
	key := Must(r.Directory.Authenticate(r.t.Context(), r.Credentials.APIKey, agent.Org))
	return Must(r.Directory.Authenticate(r.t.Context(), Must(r.Directory.MintToken(r.t.Context(), key, agent.ID, api.TokenRequest{Scope: scope})).Token, ""))
}

// Stranger is a new user, in an organization of their own.
func (r *Rig) Stranger() directory.Caller {
	_, token, err := r.Directory.CreateUser(r.t.Context(), r.Owner, ids.New(ids.Short)+"@example.com")
	Check(err)
	return Must(r.Directory.Authenticate(r.t.Context(), token, ""))
}

// Team moves the owner into a new organization with one agent, and returns a member who is
// assigned to that agent and does not manage it.
func (r *Rig) Team() (Agent, directory.Caller) {
	ctx, member := r.t.Context(), r.Stranger()
	r.Owner.OrgID = Must(r.Directory.CreateOrg(ctx, r.Owner, "", "Team")).ID
	member.OrgID = r.Owner.OrgID
	Must(r.Directory.AddMember(ctx, r.Owner, "", member.UserID, directory.RoleUser))
	agent := r.NewAgent()
	Must(r.Directory.Assign(ctx, r.Owner, agent.ID, member.UserID))
	return agent, member
}

// Refused fails the test unless err is a refusal with a status.
func Refused(t *testing.T, what string, err error, status int) {
	t.Helper()
	if err == nil || refusal.Of(err).Status != status {
		t.Errorf("%s: got %v, want a refusal with status %d", what, err, status)
	}
}
