package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/approvals"
	"github.com/houston/houston/pkg/runtimes"
)

// listTools tells gateways, until ctx ends, what tools the MCP servers have, so that they can check approvals.
func (c *catalog) listTools(ctx context.Context, conn *nats.Conn) error {
	for server, open := range c.offer.MCPServers {
		err := approvals.Answer(ctx, conn, server, open, func(ctx context.Context) ([]approvals.Tool, error) { return c.tools.List(ctx, server) })
		if err != nil {
			return err
		}
	}
	return nil
}

// timed binds a registered runtime by the agent's limits.seconds, as a program is bound.
type timed struct{ runtimes.Runtime }

func (r timed) Run(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
	seconds := turn.Info().Command.GetSettings().GetLimits().GetSeconds()
	if seconds == 0 {
		return r.Runtime.Run(ctx, turn)
	}
	reached := fmt.Errorf("the turn was stopped at the agent's limits.seconds of %d", seconds)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(seconds)*time.Second, reached)
	defer cancel()
	outcome, err := r.Runtime.Run(ctx, turn)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return outcome, err
}
