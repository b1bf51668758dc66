package admin

import (
	"context"
	"fmt"
	"os"

	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/store"
)

// RecoverToken is `houston token recover`.
type RecoverToken struct{ streamsFlags }

// Run mints the operator a token.
func (c *RecoverToken) Run(ctx context.Context) error {
	return c.withLog(ctx, "token recover", reachNATS, store.OpenToRead, func(log *store.Log) error {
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
			return output.JSON(map[string]string{"accountToken": token})
		}
		fmt.Println(token)
		fmt.Fprintln(os.Stderr, "Set HOUSTON_ACCOUNT_TOKEN to this. The lost token works until you revoke it: see `houston token list`.")
		return nil
	})
}
