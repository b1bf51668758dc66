package directory_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// signing is a world whose second gateway has the ring as a rotation left it.
func signing(t *testing.T) *world {
	w, ring := single(t), seal.NewRing()
	w.a.SignWith(ring)
	w.b.SignWith(ring.Renewed())
	return w
}

func (w *world) mint(caller directory.Caller, agent string, request api.TokenRequest) person {
	token := must(w.a.MintToken(w.ctx, caller, agent, request)).Token
	holder := must(w.b.Authenticate(w.ctx, token, ""))
	must(w.b.Agent(w.ctx, holder, agent)) // As a request does before it watches.
	return person{holder, token}
}

func TestAScopedTokenOpensOneAgentAndManagesNothing(t *testing.T) {
	w := signing(t)
	owner := w.user()
	org := w.team(owner)
	id, other := w.agent(owner.in(org)).Log.ID, w.agent(owner.in(org)).Log.ID
	must(w.a.Unassign(w.ctx, owner.in(org), id, owner.UserID)) // An owner needs no assignment, nor does their token.
	before := w.head()
	for i, scope := range []string{"ann", " Ann 1 true\n", "a.b*>\x00\"<é", strings.Repeat("é", 128)} {
		earliest := time.Now().Add(time.Hour - time.Millisecond)
		holder := w.mint(owner.in(org), id, api.TokenRequest{Scope: scope, Approve: i == 1})
		grant := directory.Grant{AgentID: id, Scope: scope, Approve: i == 1, ExpiresAt: holder.Grant.ExpiresAt}
		if want := (directory.Caller{UserID: owner.UserID, CredentialID: owner.CredentialID, OrgID: org, Grant: grant}); holder.Caller != want {
			t.Errorf("got %+v, want %+v", holder.Caller, want)
		}
		if grant.ExpiresAt.Before(earliest) || time.Until(grant.ExpiresAt) > time.Hour {
			t.Errorf("it expires at %v", grant.ExpiresAt)
		}
	}
	if w.head() != before {
		t.Error("minting stored an event")
	}

	holder := w.mint(owner.in(org), id, api.TokenRequest{Scope: "ann"})
	if must(w.b.Agent(w.ctx, holder.Caller, id)).Manager {
		t.Error("an owner's scoped token manages the agent")
	}
	w.refused(errOf(w.b.Agent(w.ctx, holder.Caller, other)), "404 agent not found")
	w.ok(errOf(w.b.Authenticate(w.ctx, holder.token+"\r\n", " "+strings.ToUpper(org))))
	w.refused(errOf(w.b.Authenticate(w.ctx, holder.token, owner.OrgID)), "403 not_member")
	w.refused(errOf(w.b.MintToken(w.ctx, holder.Caller, id, api.TokenRequest{Scope: "ann"})), "403 api_key_scope a scoped token")
	w.refused(errOf(w.b.SignIn(w.ctx, holder.token)), "403 api_key_scope a scoped token")
	w.refused(errOf(w.b.RemoveAgent(w.ctx, holder.Caller, id)), "403 api_key_scope")
}

func TestMintingRefusesWhatItCannotKeepTo(t *testing.T) {
	w := signing(t)
	id := w.agent(w.operator.Caller).Log.ID
	for _, c := range []struct {
		request api.TokenRequest
		want    string
	}{
		{api.TokenRequest{}, "400 missing 'scope'"},
		{api.TokenRequest{Scope: " \n"}, "400 'scope' is only white space"},
		{api.TokenRequest{Scope: strings.Repeat("x", 257)}, "400 'scope' is over 256 bytes"},
		{api.TokenRequest{Scope: "a", ExpiresIn: new(0)}, "400 invalid 'expiresIn' (want 1 to 86400 seconds)"},
		{api.TokenRequest{Scope: "a", ExpiresIn: new(-1)}, "400 invalid 'expiresIn'"},
		{api.TokenRequest{Scope: "a", ExpiresIn: new(86_401)}, "400 invalid 'expiresIn'"},
		{api.TokenRequest{Scope: "a", ExpiresIn: new(86_400)}, "ok"},
	} {
		w.refused(errOf(w.a.MintToken(w.ctx, w.operator.Caller, id, c.request)), c.want)
	}
	w.replaceSettings(id, &eventsv1.Settings{Program: "echo", Workspace: "shared"})
	w.refused(errOf(w.a.MintToken(w.ctx, w.operator.Caller, id, api.TokenRequest{Scope: "a"})), "409 the agent's workspace is shared, so all its missions share files and notes")
}

func TestAnAlteredScopedTokenOpensNothing(t *testing.T) {
	w := signing(t)
	id, other := w.agent(w.operator.Caller).Log.ID, w.agent(w.operator.Caller).Log.ID
	key, _ := w.key(w.operator)
	token := w.mint(w.operator.Caller, id, api.TokenRequest{Scope: "ann"}).token
	encoded, signature, _ := strings.Cut(strings.TrimPrefix(token, "hss_"), ".")
	claims := string(must(base64.RawURLEncoding.DecodeString(encoded)))
	altered := []string{"hss_", "hss_.", "hss_" + encoded, "hss_" + encoded + ".", token[:len(token)-1], token + "A", token + "."}
	for from, to := range map[string]string{" ann": " bob", "false ann": "false ", " false ": " true ", id: other, id + " ": id + " 9", w.operator.CredentialID: key.ID} {
		altered = append(altered, "hss_"+base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(claims, from, to, 1)))+"."+signature)
	}
	for _, token := range altered {
		w.refused(errOf(w.b.Authenticate(w.ctx, token, "")), "401 invalid or expired token")
	}
	stranger := w.open()
	w.refused(errOf(stranger.Authenticate(w.ctx, token, "")), "401")
	stranger.SignWith(seal.NewRing())
	w.refused(errOf(stranger.Authenticate(w.ctx, token, "")), "401")
}

func TestAScopedTokenEndsWithWhatItStandsOn(t *testing.T) {
	w := signing(t)
	owner := w.user()
	org := w.team(owner)
	for want, end := range map[string]func(user person, key, agent string) error{
		"401 invalid or expired token": func(user person, key, _ string) error {
			return w.a.RevokeCredential(w.ctx, user.Caller, directory.Keyring{}, key)
		},
		"403 not_member": func(user person, _, _ string) error { return w.a.RemoveMember(w.ctx, owner.Caller, org, user.UserID) },
		"404 agent not found": func(user person, _, agent string) error {
			return errOf(w.a.Unassign(w.ctx, owner.in(org), agent, user.UserID))
		},
		"403 api_key_scope the agent's workspace is shared": func(_ person, _, agent string) error {
			return errOf(w.a.ChangeAgent(w.ctx, owner.in(org), agent, func(d *directory.Definition) { d.Settings.Workspace = "shared" }, false))
		},
	} {
		user, agent := w.member(owner, org, "user"), w.agent(owner.in(org)).Log.ID
		must(w.a.Assign(w.ctx, owner.in(org), agent, user.UserID))
		key, secret := w.key(user)
		holder := w.mint(w.signIn(secret).in(org), agent, api.TokenRequest{Scope: "ann"})
		watch, stop := w.b.Watch(w.ctx, holder.Caller, agent)
		w.ok(watch.Err())
		w.ok(end(user, key.ID, agent))
		w.ok(w.b.Confirm(w.ctx))
		caller, err := w.b.Authenticate(w.ctx, holder.token, "")
		if err == nil {
			err = errOf(w.b.Agent(w.ctx, caller, agent))
		}
		w.refused(err, want)
		w.ends(watch, err)
		stop()
	}
}

func TestAScopedTokenExpires(t *testing.T) {
	w := signing(t)
	agent := w.agent(w.operator.Caller).Log.ID
	holder := w.mint(w.operator.Caller, agent, api.TokenRequest{Scope: "ann", ExpiresIn: new(2)})
	watch, stop := w.b.Watch(w.ctx, holder.Caller, agent)
	defer stop()
	if w.ends(watch, refusal.ErrInvalidToken); time.Now().Before(holder.Grant.ExpiresAt) {
		t.Error("the watch ended early")
	}
	w.refused(errOf(w.b.Authenticate(w.ctx, holder.token, "")), "401 invalid or expired token")
	w.refused(errOf(w.b.Agent(w.ctx, holder.Caller, agent)), "401 invalid or expired token")
}
