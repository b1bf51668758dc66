package client

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/houston/houston/pkg/api"
)

// Scope names one of an agent's scopes, by exactly one of its fields.
type Scope struct {
	// Name is what a start gave as its scope.
	Name string
	// Mission is the id of a mission that ran in the scope. A conversation's own scope has no other name.
	Mission string
}

// query refuses an empty scope, which would read the agent's own files in its place.
func (s Scope) query() (string, error) {
	switch {
	case (s.Name == "") == (s.Mission == ""):
		return "", errors.New("a scope needs either its name or one of its missions")
	case s.Name != "":
		return "?scope=" + url.QueryEscape(s.Name), nil
	default:
		return "?mission=" + url.QueryEscape(s.Mission), nil
	}
}

// ScopeFiles lists a scope's own files, without the agent's that lie under them. It needs an account token.
func (c *Client) ScopeFiles(ctx context.Context, agent string, scope Scope) (api.FileList, error) {
	query, err := scope.query()
	if err != nil {
		return api.FileList{}, err
	}
	return call[api.FileList](ctx, c, request{method: http.MethodGet, path: filesPath(agent) + query})
}

// ScopeFile reads one of a scope's own files. It needs an account token.
func (c *Client) ScopeFile(ctx context.Context, agent string, scope Scope, path string) ([]byte, error) {
	query, err := scope.query()
	if err != nil {
		return nil, err
	}
	return c.content(ctx, request{method: http.MethodGet, path: filesPath(agent) + filePath(path) + query})
}

// EraseScope erases a named scope with its missions and files. It needs a manager's account token.
// It is sent once: a second try could erase missions that began after the first.
func (c *Client) EraseScope(ctx context.Context, agent, name string) error {
	query, err := Scope{Name: name}.query()
	if err == nil {
		_, err = c.content(ctx, request{method: http.MethodDelete, path: agentPath(agent) + "/scopes" + query, once: true})
	}
	return err
}
