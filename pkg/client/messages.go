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
	return paged("", func(cursor string) ([]api.Message, string, error) {
		page, err := c.MessagePage(ctx, agent, mission, MessageOptions{Cursor: cursor})
		return page.Messages, page.NextCursor, err
	})
}
