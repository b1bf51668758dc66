package admin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/houston/houston/internal/backup"
	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store"
)

type backupCommand struct {
	File string `arg:"" type:"path" help:"A new file to write, such as houston.zip."`
	streamsFlags
}

func (c *backupCommand) Run(ctx context.Context) error {
	if c.File == "-" {
		return errors.New("a backup cannot go to standard output: name a file")
	}
	return c.withLog(ctx, "backup", reachNATS, store.OpenToRead, func(log *store.Log) error {
		manifest, err := backup.Save(ctx, log, c.File)
		if err != nil {
			return err
		}
		saved, err := os.Stat(c.File)
		if err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, "Keep HOUSTON_SECRET_KEY with this backup: it is not in the file, which cannot be restored without it.")
		if stored, err := datadir.Read[datadir.SecretKey](c.Dir(), datadir.Secret); err == nil && !c.outside() {
			if key, err := seal.ParseKey(stored.All()); err == nil && key.With(manifest.KeyCheck) != nil {
				fmt.Fprintf(os.Stderr, "`houston serve` keeps its key in %s.\n", c.Dir().Path(datadir.Secret))
			} else {
				fmt.Fprintf(os.Stderr, "The one in %s is not that key.\n", c.Dir().Path(datadir.Secret))
			}
		}
		if c.JSON {
			return output.JSON(struct {
				File     string    `json:"file"`
				Time     time.Time `json:"time"`
				Messages uint64    `json:"messages"`
				Bytes    int64     `json:"bytes"`
			}{c.File, manifest.Time, manifest.Messages(), saved.Size()})
		}
		fmt.Printf("Saved %d messages, as of %s, to %s (%s).\n", manifest.Messages(), manifest.Time.Format(time.RFC3339), c.File, mebibytes(uint64(saved.Size())))
		return nil
	})
}
