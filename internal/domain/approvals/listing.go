package approvals

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/relay"
)

// listings' timeout is how long saving an agent waits for an MCP server's tools.
var listings = relay.Topic[struct{}, listing]{Name: "tools", Timeout: 5 * time.Second, AtOnce: 8}

// listing is a runner's answer. It does not say why a server gave no list, which is the operator's business.
type listing struct {
	Listed bool   `json:"listed"`
	Tools  []Tool `json:"tools"`
}

// Ask has a runner list the tools of an MCP server, for a guest as in [relay.Topic.Ask]. It returns false if none could.
func Ask(ctx context.Context, conn *nats.Conn, server, guest string) ([]Tool, bool) {
	answer, err := listings.Ask(ctx, conn, server, guest, struct{}{})
	return answer.Tools, err == nil && answer.Listed
}

// Answer serves [Ask] for one server, and the organizations that it is open to, until ctx ends.
func Answer(ctx context.Context, conn *nats.Conn, server string, open config.Orgs, list func(context.Context) ([]Tool, error)) error {
	return listings.Answer(ctx, conn, server, open, func(ctx context.Context, _ struct{}) listing {
		tools, err := list(ctx)
		return listing{Listed: err == nil, Tools: tools}
	})
}
