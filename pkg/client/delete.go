package client

import (
	"context"
	"net/http"
)

// Delete erases a mission that has ended. It needs an account token. It is sent only once, since
// a repeat of one that worked would be told that the mission is not found.
func (c *Client) Delete(ctx context.Context, agent, mission string) error {
	once := *c
	once.RetryFor = 0
	_, err := once.content(ctx, request{method: http.MethodDelete, path: missionPath(agent, mission)})
	return err
}
