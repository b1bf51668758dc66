// Package web is what the gateway's surfaces share of HTTP: routing behind one gate, JSON and SSE.
package web

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/throttle"
)

// writeTimeout is how long a client may take to read a reply, or the next part of a stream.
const writeTimeout = time.Minute

// Scope says which credentials open a route.
type Scope int

// The scopes.
const (
	// Account routes take only an account token.
	Account Scope = iota
	// Public routes take an API key too.
	Public
	// Scoped routes take a scoped token too, so their handlers must keep to the caller's grant.
	Scoped
	// ScopedStream routes also read ?token= and ?org=, since EventSource sets no headers.
	ScopedStream
	// Open routes need no credential, and get the zero caller.
	Open
	// Worker routes are open to the gate, and check a worker token themselves. They come every second, and so get no spans.
	Worker
)

// Handler serves a request that has passed the gate. An error becomes the reply, so return none
// once the reply has begun.
type Handler func(w http.ResponseWriter, r *http.Request, caller directory.Caller) error

// Route is a pattern of [http.ServeMux], and who may use it.
type Route struct {
	Pattern string
	Scope   Scope
	// Parameters are those of the query that it reads. One that ends with a dot stands for all that begin so.
	Parameters []string
}

// Router is the only way to a handler, so that none can forget to authenticate.
type Router struct {
	// Throttle, if set before the first request, limits each user and each scope.
	Throttle *throttle.Throttle
	// Budget bounds the memory of all requests together.
	Budget *budget.Budget
	// Lost, if set before the first request, may answer one that matches no route, and reports whether it did.
	Lost func(http.ResponseWriter, *http.Request) bool

	directory *directory.Directory
	mux       *http.ServeMux
	routes    []Route
	left      []string
}

// NewRouter makes a router with no routes.
func NewRouter(dir *directory.Directory) *Router {
	router := &Router{Budget: budget.New(), directory: dir, mux: http.NewServeMux()}
	router.Leave("/")
	return router
}

// Leave makes a pattern no route. Without it, the root of a pattern that ends with a wildcard would be redirected.
func (router *Router) Leave(pattern string) {
	router.left = append(router.left, pattern)
	router.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if router.Lost == nil || !router.Lost(w, r) {
			WriteError(w, r, router.unknown(w, r))
		}
	})
}

// Handle adds a route. Unless it is open, its replies name the query's other parameters as ignored.
func (router *Router) Handle(pattern string, scope Scope, handler Handler, parameters ...string) {
	if scope == ScopedStream {
		parameters = slices.Concat(parameters, []string{"token", "org"})
	}
	router.routes = append(router.routes, Route{Pattern: pattern, Scope: scope, Parameters: parameters})
	router.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if pattern != probe {
			var span tracing.Span
			if scope != Worker {
				r, span = tracing.Serve(r)
			}
			defer finish(pattern, span, time.Now())
		}
		caller, err := router.admit(r, scope)
		if err == nil {
			if scope != Open {
				ignoreParameters(w, r, parameters)
			}
			err = router.Throttled(w, r, caller, handler)
		}
		if err != nil {
			WriteError(w, r, err)
		}
	})
}

// probe is asked every few seconds, and would drown the traces and the figures of real requests.
const probe = "GET /readyz"

func finish(pattern string, span tracing.Span, began time.Time) {
	metrics.Requests.WithLabelValues(pattern).Observe(time.Since(began).Seconds())
	span.End()
}

// Throttled calls a handler within its caller's limits. The gate does this for every route that
// it authenticates; an open route that finds its own caller must do it too.
func (router *Router) Throttled(w http.ResponseWriter, r *http.Request, caller directory.Caller, handler Handler) error {
	serve := func(ctx context.Context) error {
		if err := checkEncoding(w, r); err != nil {
			return err
		}
		ctx, account := router.Budget.Open(ctx, caller.OrgID)
		defer account.Close()
		connection, r := &paced{ResponseWriter: w, account: account, patience: router.Budget.Patience}, r.WithContext(ctx)
		r.Body = pacedBody{r.Body, connection}
		return handler(connection, r, caller)
	}
	switch {
	case router.Throttle == nil || caller.UserID == "":
		return serve(r.Context())
	case caller.Scoped():
		scope := throttle.Scope{UserID: caller.UserID, OrgID: caller.OrgID, AgentID: caller.Grant.AgentID, Name: caller.Grant.Scope}
		return router.Throttle.ServeScope(r.Context(), scope, serve)
	}
	return router.Throttle.Serve(r.Context(), caller.UserID, serve)
}

// Routes lists what was added.
func (router *Router) Routes() []Route { return router.routes }

func (router *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	ExtendDeadline(w)
	router.mux.ServeHTTP(w, r)
	discardRest(w, r)
}

// ExtendDeadline gives the client more time to read. Call it before each part of a long reply.
func ExtendDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // Fails only on a closed connection.
}

func (router *Router) admit(r *http.Request, scope Scope) (directory.Caller, error) {
	if scope == Open || scope == Worker {
		return directory.Caller{}, nil
	}
	token, org := Bearer(r), r.Header.Get("X-Houston-Org")
	if scope == ScopedStream && token == "" {
		token = r.URL.Query().Get("token")
	}
	if scope == ScopedStream && org == "" {
		org = r.URL.Query().Get("org")
	}
	caller, err := router.directory.Authenticate(r.Context(), token, org)
	switch {
	case err != nil:
	case caller.Scoped() && scope != Scoped && scope != ScopedStream:
		err = refusal.ErrScopedToken
	case scope == Account && !caller.Account:
		err = refusal.ErrAPIKeyScope
	}
	return caller, err
}

// Bearer is a request's token, or "".
func Bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

// unknown is the refusal for a request that matches no route.
func (router *Router) unknown(w http.ResponseWriter, r *http.Request) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, pattern := router.mux.Handler(&http.Request{Method: method, URL: r.URL, Host: r.Host}); !slices.Contains(router.left, pattern) {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) > 0 {
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		return refusal.New(http.StatusMethodNotAllowed, "", "method not allowed")
	}
	if path := r.URL.Path + "/"; strings.HasPrefix(path, "/v1/") && !strings.HasPrefix(path, "/v1/keys/") {
		return refusal.New(http.StatusNotFound, "", "no such route: /openapi.json lists them")
	}
	if Bearer(r) == "" {
		// MCP clients with no key probe for OAuth, and show this reply to their user.
		return refusal.New(http.StatusNotFound, "", "not found; this server has no OAuth: send your API key as 'Authorization: Bearer hst_…'")
	}
	if _, err := router.admit(r, Account); err != nil {
		return err
	}
	return refusal.New(http.StatusNotFound, "", "not found")
}
