// Package anthropic speaks the Messages API.
package anthropic

import (
	"context"
	"net/http"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
)

// DefaultModel serves an agent that names none.
const DefaultModel = sdk.ModelClaudeSonnet5_5

type client struct{ messages sdk.MessageService }

// New returns a client of the Messages API.
func New(endpoint provider.Endpoint) provider.Client {
	options := []option.RequestOption{option.WithEnvironmentProduction(), option.WithHTTPClient(endpoint.HTTP), option.WithMaxRetries(0)}
	if endpoint.BaseURL != "" {
		options = append(options, option.WithBaseURL(endpoint.BaseURL))
	}
	if endpoint.APIKey != "" {
		options = append(options, option.WithAPIKey(endpoint.APIKey))
	}
	// Not sdk.NewClient, which adds credentials and headers from the environment and from disk.
	return &client{sdk.NewMessageService(options...)}
}

func (c *client) Stream(ctx context.Context, request provider.Request, sink provider.Sink) (*eventsv1.Reply, error) {
	history, err := messages(request)
	if err != nil {
		return nil, err
	}
	var response *http.Response
	options := []option.RequestOption{option.WithResponseInto(&response), option.WithMiddleware(provider.Array{Name: "messages", Lists: []provider.List{history}}.Insert)}
	for _, path := range request.Dialect.Omits(config.KindAnthropic) {
		options = append(options, option.WithJSONDel(path))
	}
	if err := c.messages.NewStreaming(ctx, params(request), options...).Err(); err != nil {
		return nil, provider.Dropped(err)
	}
	return provider.ReadAnswer(response.Body, &answer{sink: sink, indexed: map[int]*block{}})
}
