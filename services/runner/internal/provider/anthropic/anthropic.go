// Package anthropic speaks the Messages API.
package anthropic

import (
	"context"
	"errors"
	"net/http"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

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
	var response *http.Response
	err := c.messages.NewStreaming(ctx, params(request), option.WithResponseInto(&response)).Err()
	stream := ssestream.NewStream[event](ssestream.NewDecoder(response), err)
	defer stream.Close()
	answer := answer{sink: sink}
	// Reading on past the last event reaches the end of the body, which keeps the connection.
	for stream.Next() {
		if err := answer.add(stream.Current()); err != nil {
			return nil, err
		}
	}
	if answer.complete {
		return answer.reply()
	}
	if reported, ok := errors.AsType[*sdk.Error](stream.Err()); ok {
		return nil, provider.Reported([]byte(reported.RawJSON()))
	}
	return nil, provider.Dropped(stream.Err())
}
