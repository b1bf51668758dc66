package client

import (
	"context"
	"errors"
	"time"

	"connectrpc.com/connect"

	"github.com/houston/houston/internal/eventlog"
	pb "github.com/houston/houston/internal/gen/managev1"
	rpc "github.com/houston/houston/internal/gen/managev1/managev1connect"
	"github.com/houston/houston/pkg/api"
)

// rateRetries outlasts a burst of the user's other clients, but not a lasting flood.
const rateRetries = 10

// patiently repeats a call that the rate limit refused, which stored nothing.
func patiently[Request, Reply any](ctx context.Context, procedure func(context.Context, Request) (Reply, error), request Request) (Reply, error) {
	for retries := 0; ; retries++ {
		reply, err := procedure(ctx, request)
		refused, _ := errors.AsType[*api.Error](err)
		if refused == nil || refused.Code != api.CodeRateLimited || retries == rateRetries || !eventlog.Pause(ctx, time.Second) {
			return reply, err
		}
	}
}

// patientAgents is for apply, which makes a call or two for each agent of a file.
type patientAgents struct{ rpc.AgentServiceClient }

func (a patientAgents) ListAgents(ctx context.Context, r *connect.Request[pb.ListAgentsRequest]) (*connect.Response[pb.ListAgentsResponse], error) {
	return patiently(ctx, a.AgentServiceClient.ListAgents, r)
}

func (a patientAgents) CreateAgent(ctx context.Context, r *connect.Request[pb.CreateAgentRequest]) (*connect.Response[pb.CreateAgentResponse], error) {
	return patiently(ctx, a.AgentServiceClient.CreateAgent, r)
}

func (a patientAgents) UpdateAgent(ctx context.Context, r *connect.Request[pb.UpdateAgentRequest]) (*connect.Response[pb.UpdateAgentResponse], error) {
	return patiently(ctx, a.AgentServiceClient.UpdateAgent, r)
}

func (a patientAgents) RemoveAgent(ctx context.Context, r *connect.Request[pb.RemoveAgentRequest]) (*connect.Response[pb.RemoveAgentResponse], error) {
	return patiently(ctx, a.AgentServiceClient.RemoveAgent, r)
}
