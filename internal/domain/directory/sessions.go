package directory

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
)

const (
	linkPrefix, sessionPrefix = "hsl_", "hsc_"

	linkLife    = 15 * time.Minute
	sessionLife = 14 * 24 * time.Hour
	// maxPasses is how many links a token has, and how many sessions. One more ends the oldest.
	maxPasses = 20
)

var errSpentLink = refusal.New(http.StatusUnauthorized, "", "this link was already used or has expired: `houston console` makes another")

// Pass is a sign-in link or a session of the console. It stands for an account token, and ends
// with it. Its secret is stored nowhere.
type Pass struct {
	Secret    string
	ExpiresAt time.Time
}

// CreateLink makes a secret that opens one session for the caller's token.
func (d *Directory) CreateLink(ctx context.Context, caller Caller) (Pass, error) {
	link := Pass{Secret: newSecret(linkPrefix), ExpiresAt: time.Now().Add(linkLife)}
	return link, d.changeToken(ctx, caller, "link.create", func(token *controlv1.Credential) error {
		token.Links = addPass(token.GetLinks(), link)
		return nil
	})
}

// Identify finds whom an account token or a link would sign in, and uses up nothing.
func (d *Directory) Identify(ctx context.Context, secret string) (Caller, error) {
	if strings.HasPrefix(secret, linkPrefix) {
		caller, _, err := d.passHolder(ctx, secret, (*controlv1.Credential).GetLinks, errSpentLink)
		return caller, err
	}
	caller, err := d.Authenticate(ctx, secret, "")
	switch {
	case caller.Scoped():
		return Caller{}, refusal.ErrScopedToken
	case err == nil && !caller.Account:
		return Caller{}, refusal.ErrAPIKeyScope
	}
	return caller, err
}

// SignIn opens a session for an account token or a link. One event opens the session and spends
// the link, so of any number of tries on any gateways, one succeeds.
func (d *Directory) SignIn(ctx context.Context, secret string) (Pass, error) {
	caller, err := d.Identify(ctx, secret)
	if err != nil {
		return Pass{}, err
	}
	session := Pass{Secret: newSecret(sessionPrefix), ExpiresAt: time.Now().Add(sessionLife)}
	return session, d.changeToken(ctx, caller, "session.open", func(token *controlv1.Credential) error {
		if strings.HasPrefix(secret, linkPrefix) && findPass(token.GetLinks(), hashOf(secret)) == nil {
			return errSpentLink
		}
		token.Links, token.Sessions = dropPass(token.GetLinks(), hashOf(secret)), addPass(token.GetSessions(), session)
		return nil
	})
}

// Resume is [Directory.Authenticate] for a session. It also says when that expires.
func (d *Directory) Resume(ctx context.Context, secret, orgID string) (Caller, time.Time, error) {
	if !wellFormed(secret, sessionPrefix) {
		return Caller{}, time.Time{}, refusal.ErrInvalidToken
	}
	caller, expiresAt, err := d.passHolder(ctx, secret, (*controlv1.Credential).GetSessions, refusal.ErrInvalidToken)
	if err != nil {
		return Caller{}, time.Time{}, err
	}
	caller.session, caller.OrgID = hashOf(secret), cmp.Or(fold(orgID), caller.OrgID)
	return caller, expiresAt, d.check(ctx, func(s *state) error { return s.admit(caller) })
}

// SignOut ends the session that [Directory.Resume] gave a caller for, and its streams.
func (d *Directory) SignOut(ctx context.Context, caller Caller) error {
	return d.changeToken(ctx, caller, "session.close", func(token *controlv1.Credential) error {
		token.Sessions = dropPass(token.GetSessions(), caller.session)
		return nil
	})
}

// passHolder finds the token that has an unexpired pass of one kind.
func (d *Directory) passHolder(ctx context.Context, secret string, kind func(*controlv1.Credential) []*controlv1.Pass, missing error) (caller Caller, expiresAt time.Time, err error) {
	hash, now := hashOf(secret), time.Now()
	err = d.check(ctx, func(s *state) error {
		user := s.users[s.holders[hash]]
		for _, token := range user.GetCredentials() {
			if expiresAt = findPass(kind(token), hash).GetExpiresAt().AsTime(); expiresAt.After(now) {
				caller = Caller{UserID: user.GetId(), CredentialID: token.GetId(), OrgID: user.GetOrgId(), Account: true}
				return nil
			}
		}
		return missing
	})
	return caller, expiresAt, err
}

// changeToken hands edit a copy of the caller's own token.
func (d *Directory) changeToken(ctx context.Context, caller Caller, action string, edit func(*controlv1.Credential) error) error {
	return d.change(ctx, caller, action, func(s *state) (*controlv1.Event, error) {
		user := proto.CloneOf(s.users[caller.UserID])
		token, err := Keyring{Tokens: true}.find(user.GetCredentials(), caller.CredentialID)
		if err != nil {
			return nil, err
		}
		return &controlv1.Event{User: user}, edit(token)
	})
}

func findPass(passes []*controlv1.Pass, hash string) *controlv1.Pass {
	for _, pass := range passes {
		if pass.GetSha256() == hash {
			return pass
		}
	}
	return nil
}

func dropPass(passes []*controlv1.Pass, hash string) []*controlv1.Pass {
	return slices.DeleteFunc(passes, func(pass *controlv1.Pass) bool { return pass.GetSha256() == hash })
}

func addPass(passes []*controlv1.Pass, added Pass) []*controlv1.Pass {
	passes = slices.DeleteFunc(passes, func(pass *controlv1.Pass) bool { return pass.GetExpiresAt().AsTime().Before(time.Now()) })
	passes = append(passes, &controlv1.Pass{Sha256: hashOf(added.Secret), ExpiresAt: timestamppb.New(added.ExpiresAt)})
	return passes[max(len(passes)-maxPasses, 0):]
}

// hashesOf lists the hash of every secret that a user holds.
func hashesOf(user *controlv1.User) (hashes []string) {
	for _, credential := range user.GetCredentials() {
		hashes = append(hashes, credential.GetSha256())
		for _, pass := range slices.Concat(credential.GetLinks(), credential.GetSessions()) {
			hashes = append(hashes, pass.GetSha256())
		}
	}
	return hashes
}
