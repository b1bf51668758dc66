package approvals

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/config"
)

const (
	// listTimeout is how long saving an agent waits for an MCP server's tools.
	listTimeout = 5 * time.Second
	// maxListings bounds the sessions that one runner opens to one server for that.
	maxListings = 8
)

// listing is a runner's answer. It does not say why a server gave no list, which is the operator's business.
type listing struct {
	Listed bool   `json:"listed"`
	Tools  []Tool `json:"tools"`
}

// Operator stands for the organizations that the operator owns, to which every server is open.
const Operator = "operator"

// subject names the organization, since two runners may give one name to servers of different
// organizations. In hex, any name is a token.
func subject(server, org string) string {
	return "houston.tools." + hex.EncodeToString([]byte(server)) + "." + org
}

// Ask has a runner list the tools of an organization's MCP server. It returns false if none could.
func Ask(ctx context.Context, conn *nats.Conn, server, org string) ([]Tool, bool) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout+time.Second)
	defer cancel()
	var answer listing
	reply, err := conn.RequestWithContext(ctx, subject(server, org), nil)
	if err != nil || json.Unmarshal(reply.Data, &answer) != nil {
		return nil, false
	}
	return answer.Tools, answer.Listed
}

// Answer serves [Ask] for one server, and the organizations that it is open to, until ctx ends.
func Answer(ctx context.Context, conn *nats.Conn, server string, open config.Orgs, list func(context.Context) ([]Tool, error)) error {
	respond := func(question *nats.Msg, answer listing) {
		body, _ := json.Marshal(answer) // It has only plain values.
		_ = question.Respond(body)
	}
	sessions := make(chan struct{}, maxListings)
	serve := func(question *nats.Msg) {
		ctx, cancel := context.WithTimeout(ctx, listTimeout)
		go func() {
			defer cancel()
			select {
			case sessions <- struct{}{}:
				tools, err := list(ctx)
				<-sessions
				respond(question, listing{Listed: err == nil, Tools: tools})
			case <-ctx.Done():
				respond(question, listing{})
			}
		}()
	}
	orgs := append([]string{Operator}, open.IDs...)
	if open.All {
		orgs = []string{"*"}
	}
	for _, org := range orgs {
		subscription, err := conn.QueueSubscribe(subject(server, org), "runners", serve)
		if err != nil {
			return fmt.Errorf("offer the tools of MCP server %q: %w", server, err)
		}
		context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	}
	return nil
}
