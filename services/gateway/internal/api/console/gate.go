package console

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

// policy allows nothing inline and nothing from elsewhere.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

var errNoPage = refusal.New(http.StatusNotFound, "", "page not found: check the address, or reload the page that led here")

var errCrossOrigin = refusal.New(http.StatusForbidden, "", "this form was sent from another site; behind a proxy, set --public-url")

// reader is who gets a route's refusals: a person, as a page, or the script, as JSON.
type reader bool

const page, script reader = true, false

// visit is a request from someone who is signed in.
type visit struct {
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context
	caller directory.Caller
	// form holds the fields of a POST.
	form url.Values
}

func (v *visit) org() string { return orgPath(v.caller.OrgID) }

func (v *visit) agentID() string { return v.r.PathValue("agent") }

func (v *visit) agentPath() string { return v.org() + "/agents/" + url.PathEscape(v.agentID()) }

func (v *visit) missionID() string { return v.r.PathValue("mission") }

// answer is what the script does after a form. With no field it stays, and the stream shows the change.
type answer struct {
	Location  string     `json:"location,omitempty"`
	Fragments []fragment `json:"fragments,omitempty"`
	// Notice says in a sentence what was done, on this page or on the next.
	Notice string `json:"notice,omitempty"`
	// Unfinished keeps the form's draft, since nothing was done with it yet.
	Unfinished bool `json:"unfinished,omitempty"`
}

// open adds a route that needs no session.
func (c *console) open(pattern string, refuseTo reader, handle func(http.ResponseWriter, *http.Request) error) {
	c.router.Handle(pattern, web.Open, func(w http.ResponseWriter, r *http.Request, _ directory.Caller) error {
		guard(w)
		if c.origins.Check(r) != nil {
			return refuse(w, r, refuseTo, errCrossOrigin)
		} else if err := handle(w, r); err != nil {
			return refuse(w, r, refuseTo, err)
		}
		return nil
	})
}

func guard(w http.ResponseWriter) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
}

func refuse(w http.ResponseWriter, r *http.Request, to reader, err error) error {
	refused := web.Refuse(r, err)
	web.SetRetryAfter(w, refused)
	switch {
	case to == script:
		return web.WriteJSON(w, refused.Status, explained{refused, wordsFor(refused)})
	case refused.Status == http.StatusUnauthorized:
		return redirect(w, r, signInPath+"?"+url.Values{"next": {r.URL.RequestURI()}}.Encode())
	}
	return writePage(w, r, refused.Status, refusedPage(refused, wayBack(r, refused.Status)))
}

// serveLost answers a browser that asks for an address that is no route. Other clients get the API's refusal.
func serveLost(w http.ResponseWriter, r *http.Request) bool {
	if !strings.HasPrefix(r.URL.Path, root) && !strings.HasPrefix(r.Header.Get("Accept"), "text/html") {
		return false
	}
	guard(w)
	_ = refuse(w, r, reader(r.Method == http.MethodGet), errNoPage) // A refusal always encodes.
	return true
}

// wayBack keeps someone who asked for a thing that is gone within their organization.
func wayBack(r *http.Request, status int) string {
	if org := r.PathValue("org"); org != "" && status != http.StatusForbidden {
		return orgPath(url.PathEscape(org))
	}
	return root
}

// signedIn adds a route for a session's holder, within their limits and until the session expires.
func (c *console) signedIn(pattern string, refuseTo reader, handle func(*visit) error) {
	c.open(pattern, refuseTo, func(w http.ResponseWriter, r *http.Request) error {
		cookie, err := r.Cookie(cookieName)
		if err != nil {
			return refusal.ErrInvalidToken
		}
		caller, expiresAt, err := c.Directory.Resume(r.Context(), cookie.Value, r.PathValue("org"))
		if err != nil {
			return err
		}
		return c.router.Throttled(w, r, caller, func(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
			ctx, cancel := context.WithDeadline(r.Context(), expiresAt)
			defer cancel()
			return handle(&visit{w: w, r: r, ctx: ctx, caller: caller})
		})
	})
}

func (c *console) page(path string, handle func(*visit) error) { c.signedIn("GET "+path, page, handle) }

func (c *console) stream(path string, handle func(*visit) error) {
	c.signedIn("GET "+path, script, func(v *visit) error {
		ctx, release, err := c.Streams.Hold(v.ctx)
		if err != nil {
			return err
		}
		defer release()
		v.ctx = ctx
		return handle(v)
	})
}

// form drops the answer if there is an error.
func (c *console) form(path string, handle func(*visit) (answer, error)) {
	c.signedIn("POST "+path, script, func(v *visit) (err error) {
		if v.form, err = readForm(v.w, v.r); err != nil {
			return err
		}
		answered, err := handle(v)
		if err != nil {
			return err
		}
		return web.WriteJSON(v.w, http.StatusOK, answered)
	})
}

func readForm(w http.ResponseWriter, r *http.Request) (url.Values, error) {
	body, err := web.ReadText(w, r)
	if err != nil {
		return nil, err
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, refusal.Invalid("invalid form: %v", err)
	}
	for _, values := range form {
		for i, value := range values {
			if !utf8.ValidString(value) {
				return nil, refusal.Invalid("invalid form: a field is not UTF-8")
			}
			values[i] = strings.ReplaceAll(value, "\r\n", "\n")
		}
	}
	return form, nil
}

func writePage(w http.ResponseWriter, r *http.Request, status int, content templ.Component) error {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	web.ExtendDeadline(w)
	w.WriteHeader(status)
	_ = content.Render(r.Context(), w) // Fails only when the client has gone.
	return nil
}
