package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/houston/houston/pkg/api"
)

// UploadAttachment stores a file for one later start or message, which gives the upload's ID in an [api.Attachment].
// If mediaType is empty, the server tells it from the name and the content.
func (c *Client) UploadAttachment(ctx context.Context, agent, name, mediaType string, content []byte) (api.Upload, error) {
	header := http.Header{"Expect": {"100-continue"}, "Content-Type": {mediaType}}
	return call[api.Upload](ctx, c, request{method: http.MethodPost, path: agentPath(agent) + "/uploads?name=" + url.QueryEscape(name), header: header, body: content})
}
