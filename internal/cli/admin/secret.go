package admin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/keyring"
)

type secretCommands struct {
	Rotate rotateCommand `cmd:"" help:"Replace the secret key. Safe to kill and to repeat."`
}

type rotateCommand struct{ streamsFlags }

func (c *rotateCommand) Run(ctx context.Context) error {
	given := os.Getenv("HOUSTON_SECRET_KEY")
	if (c.outside() || given != "") && !strings.Contains(given, ",") {
		return errors.New("set HOUSTON_SECRET_KEY to the new key, a comma and the old key; `openssl rand -hex 32` makes a new one")
	}
	local, rotation := reachNATS, func(log *store.Log) error { return rotate(ctx, log, given) }
	if given == "" {
		// A running `serve` could not know the new key.
		local, rotation = stoppedNATS, func(log *store.Log) error { return c.rotateSaved(ctx, log) }
	}
	switch err := c.withLog(ctx, "secret rotate", local, store.Open, rotation); {
	case err != nil:
		return err
	case c.JSON:
		return output.JSON(map[string]bool{"rotated": true})
	case given == "":
		fmt.Printf("The new key is in %s: keep a copy with your backups. The file also holds the earlier keys, for earlier backups.\n", c.Dir().Path(datadir.Secret))
	default:
		fmt.Println("The first key of HOUSTON_SECRET_KEY is now the only one that is needed. Keep the old one with the backups that were made under it.")
	}
	return nil
}

func rotate(ctx context.Context, log *store.Log, keys string) error {
	key, err := seal.ParseKey(keys)
	if err != nil {
		return err
	}
	return keyring.Rotate(ctx, log.Control, key)
}

// rotateSaved saves the new key before the streams need it, so no kill leaves them without their key.
func (c *rotateCommand) rotateSaved(ctx context.Context, log *store.Log) error {
	saved, err := datadir.Read[datadir.SecretKey](c.Dir(), datadir.Secret)
	if err != nil {
		return fmt.Errorf("%w; if `houston serve` is given HOUSTON_SECRET_KEY, set that to the new key, a comma and the old key", err)
	}
	key, err := seal.ParseKey(saved.All())
	if err == nil {
		_, err = log.Keys(ctx, key)
	}
	if err != nil {
		return err
	}
	fresh := ids.New(ids.Secret)
	saved.OtherKeys = append(saved.OtherKeys, fresh)
	if err := datadir.Write(c.Dir(), datadir.Secret, saved); err != nil {
		return err
	}
	if err := rotate(ctx, log, fresh+","+saved.All()); err != nil {
		return err
	}
	return c.Dir().PutKeyFirst(ctx, log)
}
