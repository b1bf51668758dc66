package client

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
)

type agentToken struct {
	clientFlags
	agentArgument
	Scope     string `required:"" placeholder:"SCOPE" help:"The scope whose missions it opens, such as an end user's id."`
	ExpiresIn *int   `placeholder:"SECONDS" help:"How long it lasts, up to 86400 (default: 3600)."`
	Approve   bool   `help:"Let it approve the calls of tools."`
}

func (c *agentToken) Run(ctx context.Context) error {
	// JSON would turn bytes that are not UTF-8 into another scope's name.
	if err := directory.CheckScope(c.Scope); err != nil {
		return err
	}
	gateway, agent, err := agentRef{c.clientFlags, c.name()}.find(ctx, apiKey)
	if err != nil {
		return err
	}
	minted, err := gateway.MintToken(ctx, agent, api.TokenRequest{Scope: c.Scope, ExpiresIn: c.ExpiresIn, Approve: c.Approve})
	if err != nil {
		return err
	}
	if c.JSON {
		return output.JSON(minted)
	}
	fmt.Println(minted.Token)
	fmt.Fprintf(os.Stderr, "This token opens the missions of scope %q, until %s.\n", c.Scope, minted.ExpiresAt.Local().Format(time.DateTime))
	return nil
}
