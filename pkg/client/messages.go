package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/houston/houston/pkg/api"
)

// MessageOptions select a page of a mission's messages. The zero value is the oldest 50.
type MessageOptions struct {
	Limit int
	// Cursor is the NextCursor of the page before.
	Cursor      string
	NewestFirst bool
}

// MessagePage reads a page of what was said in a mission, and the cursor from which [Client.Events] gives the rest.
func (c *Client) MessagePage(ctx context.Context, agent, mission string, options MessageOptions) (api.MessageList, error) {
	query := url.Values{"limit": {strconv.Itoa(options.Limit)}, "cursor": {options.Cursor}}
	if options.NewestFirst {
		query.Set("order", "desc")
	}
	return call[api.MessageList](ctx, c, request{method: http.MethodGet, path: missionPath(agent, mission) + "/messages?" + query.Encode()})
}

// Messages gives all that was said in a mission, oldest first, and reads each page as it is reached.
func (c *Client) Messages(ctx context.Context, agent, mission string) iter.Seq2[api.Message, error] {
	return func(yield func(api.Message, error) bool) {
		for options := (MessageOptions{}); ; {
			page, err := c.MessagePage(ctx, agent, mission, options)
			if err != nil {
				yield(api.Message{}, err)
				return
			}
			for _, message := range page.Messages {
				if !yield(message, nil) {
					return
				}
			}
			if options.Cursor = page.NextCursor; options.Cursor == "" {
				return
			}
		}
	}
}
