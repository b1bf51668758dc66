package directory

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/pkg/api"
)

// A scoped token is this prefix, its claims, a dot and their signature. It is stored nowhere.
const scopedPrefix = "hss_"

const whyNotShared = "the agent's workspace is shared, so all its missions share files and notes, and a scoped token would reach those of others"

var (
	errMintShared = against("%s: make the workspace private first", whyNotShared)
	errNowShared  = refusal.New(http.StatusForbidden, api.CodeAPIKeyScope, whyNotShared)
	errNoRing     = errors.New("the directory was given no key ring to sign scoped tokens with")
)

// SignWith lets the directory mint and accept scoped tokens. Call it before it serves requests.
// A ring's hash keys are the same on every gateway, and outlast a rotation of the secret key.
func (d *Directory) SignWith(ring *seal.Ring) { d.signingKey = ring.HashKey("scoped token") }

// MintToken makes a token that opens one scope's missions on an agent that the caller may use.
func (d *Directory) MintToken(ctx context.Context, caller Caller, agentID string, request api.TokenRequest) (minted api.ScopedToken, err error) {
	switch {
	case caller.Scoped():
		return minted, refusal.ErrScopedToken
	case d.signingKey == nil:
		return minted, errNoRing
	}
	grant, mistake := grantOf(agentID, request)
	holder := Caller{UserID: caller.UserID, CredentialID: caller.CredentialID, OrgID: caller.OrgID, Grant: grant}
	err = d.check(ctx, func(s *state) error {
		agent, err := s.agent(caller, agentID)
		switch {
		case err != nil || mistake != nil:
			return err
		case agent.Settings.GetWorkspace() == api.WorkspaceShared:
			return errMintShared
		}
		minted = api.ScopedToken{Token: s.sign(holder, d.signingKey), ExpiresAt: api.Time{Time: grant.ExpiresAt}}
		return nil
	})
	return minted, cmp.Or(err, mistake)
}

func grantOf(agentID string, request api.TokenRequest) (Grant, error) {
	seconds := *cmp.Or(request.ExpiresIn, new(api.DefaultTokenSeconds))
	switch {
	case request.Scope == "":
		return Grant{}, refusal.Invalid("missing 'scope'")
	case seconds < 1 || seconds > api.MaxTokenSeconds:
		return Grant{}, refusal.Invalid("invalid 'expiresIn' (want 1 to %d seconds)", api.MaxTokenSeconds)
	}
	expiresAt := time.Now().Add(time.Duration(seconds) * time.Second).Truncate(time.Millisecond)
	return Grant{AgentID: agentID, Scope: request.Scope, Approve: request.Approve, ExpiresAt: expiresAt}, CheckScope(request.Scope)
}

// authenticateScoped is [Directory.Authenticate] for a scoped token, which names its own organization.
func (d *Directory) authenticateScoped(ctx context.Context, token, orgID string) (Caller, error) {
	caller := claimedBy(token)
	if !caller.Scoped() || caller.expired() || d.signingKey == nil {
		return Caller{}, refusal.ErrInvalidToken
	}
	err := d.check(ctx, func(s *state) error {
		if !hmac.Equal([]byte(token), []byte(s.sign(caller, d.signingKey))) {
			return refusal.ErrInvalidToken
		}
		return s.admit(caller)
	})
	switch {
	case err != nil:
		return Caller{}, err
	case cmp.Or(fold(orgID), caller.OrgID) != caller.OrgID:
		return Caller{}, refusal.ErrNotMember
	}
	return caller, nil
}

func (c Caller) expired() bool {
	return !c.Grant.ExpiresAt.IsZero() && !time.Now().Before(c.Grant.ExpiresAt)
}

// sign makes a holder's token, or "" if the credential is gone. The signature also covers the
// credential's hash, so the key ring alone forges nothing: that of an upgraded deployment can be
// derived from its first secret key, however often that was replaced.
func (s *state) sign(holder Caller, key []byte) string {
	credential := s.credential(holder)
	if credential == nil {
		return ""
	}
	claims := []byte(strings.Join([]string{
		holder.UserID, holder.CredentialID, holder.OrgID, holder.Grant.AgentID,
		strconv.FormatInt(holder.Grant.ExpiresAt.UnixMilli(), 10), strconv.FormatBool(holder.Grant.Approve),
		holder.Grant.Scope, // Last, since only it can hold a space.
	}, " "))
	signature := hmac.New(sha256.New, key)
	signature.Write([]byte(credential.GetSha256()))
	signature.Write(claims)
	return scopedPrefix + base64.RawURLEncoding.EncodeToString(claims) + "." + base64.RawURLEncoding.EncodeToString(signature.Sum(nil))
}

// claimedBy reads whom a token says that it stands for. That is true only if signing it gives the token.
func claimedBy(token string) Caller {
	const count = 7
	encoded, _, _ := strings.Cut(strings.TrimPrefix(token, scopedPrefix), ".")
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	claims := strings.SplitN(string(decoded), " ", count)
	if err != nil || len(claims) < count {
		return Caller{}
	}
	expiresAt, _ := strconv.ParseInt(claims[4], 10, 64) // What is no number has expired.
	return Caller{
		UserID: claims[0], CredentialID: claims[1], OrgID: claims[2],
		Grant: Grant{AgentID: claims[3], ExpiresAt: time.UnixMilli(expiresAt), Approve: claims[5] == "true", Scope: claims[6]},
	}
}

// granted narrows an agent that a token's user may use to what the token may do with it.
func (g Grant) granted(agent Agent) (Agent, error) {
	switch {
	case agent.Log.ID != g.AgentID:
		return Agent{}, refusal.ErrAgentNotFound
	case agent.Settings.GetWorkspace() == api.WorkspaceShared:
		return Agent{}, errNowShared
	}
	agent.Manager = false
	return agent, nil
}
