// Package manageclient calls the management API.
package manageclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect"

	rpc "github.com/houston/houston/internal/gen/managev1/managev1connect"
	"github.com/houston/houston/internal/gen/webhooksv1/webhooksv1connect"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/api"
)

// Client acts for one account token, in one organization.
type Client struct {
	Agents      rpc.AgentServiceClient
	Users       rpc.UserServiceClient
	Orgs        rpc.OrgServiceClient
	Credentials rpc.CredentialServiceClient
	Workers     rpc.PoolServiceClient
	Webhooks    webhooksv1connect.WebhookServiceClient
}

// New makes a client. An empty org means the user's personal one.
func New(baseURL, token, org string) *Client {
	baseURL, via := strings.TrimRight(baseURL, "/"), gate{token: token, org: org}
	patient := connect.WithInterceptors(connect.UnaryInterceptorFunc(outwaitRateLimit))
	return &Client{
		Agents:      rpc.NewAgentServiceClient(via, baseURL, patient),
		Users:       rpc.NewUserServiceClient(via, baseURL, patient),
		Orgs:        rpc.NewOrgServiceClient(via, baseURL, patient),
		Credentials: rpc.NewCredentialServiceClient(via, baseURL, patient),
		Workers:     rpc.NewPoolServiceClient(via, baseURL, patient),
		Webhooks:    webhooksv1connect.NewWebhookServiceClient(via, baseURL, patient),
	}
}

// Call makes one call. A refusal is an [api.Error].
func Call[Request, Reply any](ctx context.Context, procedure func(context.Context, *connect.Request[Request]) (*connect.Response[Reply], error), request *Request) (*Reply, error) {
	response, err := procedure(ctx, connect.NewRequest(request))
	if failed, ok := errors.AsType[*connect.Error](err); ok && failed.Message() != "" {
		return nil, failed.Unwrap()
	} else if err != nil {
		return nil, err
	}
	return response.Msg, nil
}

func outwaitRateLimit(call connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		return Outwait(ctx, func() (connect.AnyResponse, error) { return call(ctx, request) })
	}
}

// Outwait repeats a call that the rate limit refused, which stored nothing.
func Outwait[Reply any](ctx context.Context, call func() (Reply, error)) (Reply, error) {
	// This outlasts a burst of the user's other clients, but not a lasting flood.
	const maxRetries = 10
	for retries := 0; ; retries++ {
		reply, err := call()
		refused, _ := errors.AsType[*api.Error](err)
		if refused == nil || refused.Code != api.CodeRateLimited || retries == maxRetries || !pace.Pause(ctx, time.Second) {
			return reply, err
		}
	}
}

// gate signs requests, and reads both forms of refusal: the gateway's gate uses REST's JSON, which
// Connect's client cannot read.
type gate struct{ token, org string }

func (g gate) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("Authorization", "Bearer "+g.token)
	request.Header.Del("Accept-Encoding") // So that net/http decompresses, refusals too.
	if g.org != "" {
		request.Header.Set("X-Houston-Org", g.org)
	}
	response, err := http.DefaultClient.Do(request) //nolint:gosec // The user names the server.
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	var body struct {
		api.Error
		ConnectMessage string `json:"message"`
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, api.MaxBody)).Decode(&body) // A proxy's page is no JSON.
	body.Status = response.StatusCode
	body.Message = cmp.Or(body.Message, body.ConnectMessage, "the server answered "+response.Status+": check that the URL is a houston gateway's")
	return nil, &body.Error
}
