package main

import (
	"context"
	"fmt"
	"os"

	"github.com/alecthomas/kong"

	"github.com/houston/houston/internal/domain/directory"
	pb "github.com/houston/houston/internal/gen/managev1"
)

type tokenCommands struct {
	credentialCommands
	Recover tokenRecover `cmd:"" help:"Mint the operator a new token, on the server's side."`
}

// AfterApply is called by kong, before the command runs.
func (*tokenCommands) AfterApply(command *kong.Context) error {
	command.Bind(credentialKind{pb.Kind_KIND_TOKEN, "accountToken"})
	return nil
}

type tokenRecover struct{ streamsFlags }

func (c *tokenRecover) Run(ctx context.Context) error {
	log, leave, err := c.open(ctx, "token recover")
	if err != nil {
		return err
	}
	defer leave()
	ctx, cancel := context.WithTimeout(ctx, c.Wait)
	defer cancel()
	dir, err := directory.Open(ctx, log)
	if err != nil {
		return err
	}
	token, err := dir.MintOperatorToken(ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(map[string]string{"accountToken": token})
	}
	fmt.Println(token)
	fmt.Fprintln(os.Stderr, "Set HOUSTON_ACCOUNT_TOKEN to this. The lost token works until you revoke it: see `houston token list`.")
	return nil
}
