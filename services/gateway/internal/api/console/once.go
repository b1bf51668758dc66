package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
)

// A form whose answer was lost is sent again, maybe to another gateway and maybe while the first is still under way.
// What it creates takes its id from the request, and the directory gives no id out twice.

// fingerprint is the same whenever one form is sent again under its Idempotency-Key. With no key it is random.
func (v *visit) fingerprint(secret string) string {
	key := v.r.Header.Get("Idempotency-Key")
	if key == "" {
		return ids.New(ids.Secret)
	}
	// HMAC replaces a long key with its SHA-256, which for a bare session is just what the directory stores.
	mac := hmac.New(sha256.New, []byte("fingerprint\n"+secret))
	mac.Write([]byte(v.r.URL.EscapedPath() + "\n" + key + "\n" + v.form.Encode()))
	return hex.EncodeToString(mac.Sum(nil))
}

// newID is for the record that a form creates.
func (v *visit) newID() string { return v.fingerprint(v.caller.UserID)[:ids.Short] }

func isTaken(err error) bool { return err != nil && refusal.Of(err).Code == directory.CodeTaken }

// isGone is how a removal ends that is sent again. Its form answers as the first time, or the page would keep the row.
func isGone(err error) bool { return err != nil && refusal.Of(err).Status == http.StatusNotFound }

func goneSince(what string) error {
	return refusal.New(http.StatusConflict, "", "this "+what+" was created the first time, and is gone since: give the new one another name")
}

// createKeyOnce derives the secret from the session's, which is stored nowhere, so that a repeat can show it again.
func (c *console) createKeyOnce(v *visit, name string) (directory.Credential, string, error) {
	session, err := v.r.Cookie(cookieName)
	if err != nil {
		return directory.Credential{}, "", refusal.ErrInvalidToken
	}
	return c.Directory.CreateKeyOnce(v.ctx, v.caller, name, v.newID(), v.fingerprint(session.Value))
}

func (c *console) createOrgOnce(v *visit, name string) (directory.Org, error) {
	id := v.newID()
	org, err := c.Directory.CreateOrg(v.ctx, v.caller, id, name)
	if !isTaken(err) {
		return org, err
	} else if org, err = c.Directory.Org(v.ctx, v.caller, id); errors.Is(err, refusal.ErrNotMember) || isGone(err) {
		return org, goneSince("team")
	}
	return org, err
}

func (c *console) createAgentOnce(v *visit, definition directory.Definition) (directory.Agent, error) {
	id := v.newID()
	agent, err := c.Directory.CreateAgent(v.ctx, v.caller, id, definition, false)
	if !isTaken(err) {
		return agent, err
	} else if agent, err = c.Directory.LatestAgent(v.ctx, v.caller, id); errors.Is(err, refusal.ErrAgentNotFound) {
		return agent, goneSince("agent")
	}
	return agent, err
}
