package console

import (
	"errors"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

const cookieName = "houston_session"

func (c *console) signInPage(w http.ResponseWriter, r *http.Request) error {
	return writePage(w, r, http.StatusOK, signInPage(r.URL.Query().Get("next")))
}

// signIn takes an account token, a link's secret, or a whole link.
func (c *console) signIn(w http.ResponseWriter, r *http.Request) error {
	form, err := readForm(w, r)
	if err != nil {
		return err
	}
	secret := form.Get("secret")
	secret = strings.Trim(secret[strings.LastIndex(secret, "#")+1:], " \t\n\"',\uFEFF")
	caller, err := c.Directory.Identify(r.Context(), secret)
	switch {
	case errors.Is(err, refusal.ErrMissingToken):
		return refusal.Invalid("paste an account token or a sign-in link")
	case errors.Is(err, refusal.ErrAPIKeyScope):
		return refusal.New(http.StatusForbidden, "", "that is an API key: the console takes an account token, which begins with hsa_")
	case errors.Is(err, refusal.ErrWorkerToken):
		return refusal.New(http.StatusForbidden, "", "that is a worker token: the console takes an account token, which begins with hsa_")
	case err != nil:
		return err
	}
	return c.router.Throttled(w, r, caller, func(w http.ResponseWriter, r *http.Request, _ directory.Caller) error {
		session, err := c.Directory.SignIn(r.Context(), secret)
		if err != nil {
			return err
		}
		c.setCookie(w, r, session.Secret, int(time.Until(session.ExpiresAt).Seconds()))
		next := form.Get("next")
		if !strings.HasPrefix(next, root) || path.Clean(next) != next || strings.Contains(next, `\`) {
			next = root
		}
		return web.WriteJSON(w, http.StatusOK, answer{Location: next})
	})
}

func (c *console) signOut(v *visit) (answer, error) {
	if err := c.Directory.SignOut(v.ctx, v.caller); err != nil {
		return answer{}, err
	}
	c.setCookie(v.w, v.r, "", -1)
	return answer{Location: signInPath}, nil
}

// setCookie keeps the cookie from the APIs' paths. Lax lets a link in a chat open a mission.
func (c *console) setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	// A browser that came past the proxy, over plain HTTP, would drop a Secure cookie.
	origin := r.Header.Get("Origin")
	secure := strings.HasPrefix(origin, "https://") || (strings.HasPrefix(c.PublicURL, "https://") && !strings.HasPrefix(origin, "http://"))
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Secure would shut out a gateway on plain HTTP.
		Name: cookieName, Value: value, Path: root, MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: secure,
	})
}
