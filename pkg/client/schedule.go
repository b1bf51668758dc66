package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/houston/houston/pkg/api"
)

// CreateSchedule has an agent start missions by the clock. If idempotencyKey is empty, the call makes its own.
func (c *Client) CreateSchedule(ctx context.Context, agent string, schedule api.ScheduleRequest, idempotencyKey string) (api.Schedule, error) {
	return sendJSON[api.Schedule](ctx, c, keyedPost(schedulesPath(agent), idempotencyKey), schedule)
}

// Schedules lists an agent's schedules, oldest first.
func (c *Client) Schedules(ctx context.Context, agent string) ([]api.Schedule, error) {
	list, err := call[api.ScheduleList](ctx, c, request{method: http.MethodGet, path: schedulesPath(agent)})
	return list.Schedules, err
}

// Schedule reads a schedule, with the times that follow after, or now if that is zero.
func (c *Client) Schedule(ctx context.Context, agent, schedule string, after time.Time) (api.Schedule, error) {
	path := schedulePath(agent, schedule)
	if !after.IsZero() {
		path += "?after=" + after.UTC().Format(time.RFC3339Nano)
	}
	return call[api.Schedule](ctx, c, request{method: http.MethodGet, path: path})
}

// ChangeSchedule edits, pauses or resumes a schedule.
func (c *Client) ChangeSchedule(ctx context.Context, agent, schedule string, change api.ScheduleChange) (api.Schedule, error) {
	return sendJSON[api.Schedule](ctx, c, request{method: http.MethodPatch, path: schedulePath(agent, schedule), header: http.Header{}}, change)
}

// DeleteSchedule removes a schedule, whose missions stay. It is sent only once, as [Client.Delete] is.
func (c *Client) DeleteSchedule(ctx context.Context, agent, schedule string) error {
	_, err := c.content(ctx, request{method: http.MethodDelete, path: schedulePath(agent, schedule), once: true})
	return err
}

func schedulesPath(agent string) string { return agentPath(agent) + "/schedules" }

func schedulePath(agent, schedule string) string {
	return schedulesPath(agent) + "/" + url.PathEscape(schedule)
}
