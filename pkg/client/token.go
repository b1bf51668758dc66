package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/houston/houston/pkg/api"
)

// MintToken makes a token for one scope's missions on an agent. It ends with the client's own credential.
func (c *Client) MintToken(ctx context.Context, agent string, wanted api.TokenRequest) (api.ScopedToken, error) {
	body, err := json.Marshal(wanted)
	if err != nil {
		return api.ScopedToken{}, err
	}
	return call[api.ScopedToken](ctx, c, request{
		method: http.MethodPost, path: "/v1/agents/" + url.PathEscape(agent) + "/tokens",
		header: http.Header{"Content-Type": {"application/json"}}, body: body,
	})
}
