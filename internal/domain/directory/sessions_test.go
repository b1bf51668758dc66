package directory_test

import (
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
)

func (w *world) resume(session directory.Pass, org string) (directory.Caller, error) {
	caller, _, err := w.b.Resume(w.ctx, session.Secret, org)
	return caller, err
}

func TestALinkSignsInOnce(t *testing.T) {
	w := single(t)
	link := must(w.a.CreateLink(w.ctx, w.operator.Caller))
	must(w.b.Identify(w.ctx, link.Secret))
	w.race(8, 1, "401 this link was already used", func(i int) error { return errOf(w.either(i).SignIn(w.ctx, link.Secret)) })
}

func TestEachSecretOpensOnlyItsOwnDoor(t *testing.T) {
	w := single(t)
	link, session := must(w.a.CreateLink(w.ctx, w.operator.Caller)), must(w.a.SignIn(w.ctx, w.operator.token))
	for _, secret := range []string{link.Secret, session.Secret} {
		w.refused(errOf(w.a.Authenticate(w.ctx, secret, "")), "401")
	}
	for _, secret := range []string{link.Secret, w.operator.token, w.credentials.APIKey} {
		w.refused(errOf(w.resume(directory.Pass{Secret: secret}, "")), "401")
	}
	w.refused(errOf(w.a.SignIn(w.ctx, session.Secret)), "401")
	w.refused(errOf(w.a.SignIn(w.ctx, w.credentials.APIKey)), "403 api_key_scope")
}

func TestASessionEnds(t *testing.T) {
	w := single(t)
	owner := w.user()
	team := w.team(owner)
	admin := w.member(owner, team, directory.RoleAdmin)
	agent := w.agent(admin.in(team)).Log.ID
	first, second := must(w.a.SignIn(w.ctx, admin.token)), must(w.a.SignIn(w.ctx, admin.token))

	caller := must(w.resume(first, team))
	watch, stop := w.b.Watch(w.ctx, caller, agent)
	defer stop()
	w.ok(w.a.SignOut(w.ctx, caller))
	w.ends(watch, refusal.ErrInvalidToken)
	w.refused(errOf(w.resume(first, team)), "401")

	must(w.resume(second, team))
	w.ok(w.b.RemoveMember(w.ctx, owner.Caller, team, admin.UserID))
	w.refused(errOf(w.resume(second, team)), "403 not_member")

	link := must(w.a.CreateLink(w.ctx, must(w.resume(second, ""))))
	w.ok(w.b.RevokeCredential(w.ctx, w.operator.Caller, directory.Keyring{UserID: admin.UserID, Tokens: true}, admin.CredentialID))
	w.refused(errOf(w.resume(second, "")), "401")
	w.refused(errOf(w.b.SignIn(w.ctx, link.Secret)), "401")
}

func TestOneSessionTooManyEndsTheOldest(t *testing.T) {
	w := single(t)
	var sessions []directory.Pass
	for range 21 {
		sessions = append(sessions, must(w.b.SignIn(w.ctx, w.operator.token)))
	}
	w.refused(errOf(w.resume(sessions[0], "")), "401")
	must(w.resume(sessions[1], ""))
}

func TestPassesExpire(t *testing.T) {
	w := single(t)
	link, session := must(w.a.CreateLink(w.ctx, w.operator.Caller)), must(w.a.SignIn(w.ctx, w.operator.token))

	// Store the user again, as they will be once the time has passed.
	last, event := must(w.log.Control.Last(w.ctx, everything)), &controlv1.Event{}
	w.ok(agentlog.Unmarshal(last.Data, event))
	token, past := event.GetUser().GetCredentials()[0], timestamppb.New(time.Now().Add(-time.Second))
	token.Links[0].ExpiresAt, token.Sessions[0].ExpiresAt = past, past
	must(w.log.Control.Append(w.ctx, stream.Write{
		Subject: last.Subject, Guard: everything, Head: last.Position, OperationID: ids.New(ids.Long), Data: must(protojson.Marshal(event)),
	}))
	must(w.b.Agents(w.ctx, w.operator.Caller)) // Catches up.

	w.refused(errOf(w.b.SignIn(w.ctx, link.Secret)), "401 this link was already used or has expired")
	w.refused(errOf(w.resume(session, "")), "401")
}
