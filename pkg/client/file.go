package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/houston/houston/pkg/api"
)

// Files lists an agent's own files. It needs an account token, as do Upload, Download and DeleteFile.
func (c *Client) Files(ctx context.Context, agent string) (api.FileList, error) {
	return call[api.FileList](ctx, c, request{method: http.MethodGet, path: filesPath(agent)})
}

// Upload makes or replaces one of an agent's own files.
func (c *Client) Upload(ctx context.Context, agent, path string, content []byte) (api.File, error) {
	// A refusal, such as for the size, then comes before the content is sent.
	header := http.Header{"Expect": {"100-continue"}}
	return call[api.File](ctx, c, request{method: http.MethodPut, path: filesPath(agent) + filePath(path), header: header, body: content})
}

// Download reads one of an agent's own files.
func (c *Client) Download(ctx context.Context, agent, path string) ([]byte, error) {
	return c.content(ctx, request{method: http.MethodGet, path: filesPath(agent) + filePath(path)})
}

// MissionFile reads a file that a mission made or changed, as it left it. An API key will do.
func (c *Client) MissionFile(ctx context.Context, agent, mission, path string) ([]byte, error) {
	return c.content(ctx, request{method: http.MethodGet, path: missionPath(agent, mission) + "/files" + filePath(path)})
}

// DeleteFile removes one of an agent's own files.
func (c *Client) DeleteFile(ctx context.Context, agent, path string) error {
	_, err := c.content(ctx, request{method: http.MethodDelete, path: filesPath(agent) + filePath(path)})
	return err
}

func (c *Client) content(ctx context.Context, r request) ([]byte, error) {
	r.whole = true
	response, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func filesPath(agent string) string { return agentPath(agent) + "/files" }

// filePath escapes dots and slashes too, so that a path such as ".." cannot name another route.
func filePath(path string) string { return "/" + strings.ReplaceAll(url.PathEscape(path), ".", "%2E") }
