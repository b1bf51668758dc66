package server

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/cli/natsconn"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/upgrade"
)

type initCommand struct {
	natsconn.Flags
	datadir.Flag
	Replicas   int           `env:"HOUSTON_REPLICAS" placeholder:"N" help:"Copies of each stream (default: 3 on a cluster, else 1)."`
	Partitions int           `env:"HOUSTON_PARTITIONS" placeholder:"N" help:"Streams to spread organizations over (default: 1). They can only be added."`
	Wait       time.Duration `env:"HOUSTON_WAIT" default:"1m" placeholder:"TIME" help:"How long to wait for NATS (default: ${default})."`
	natsconn.SyncFlags
}

func (c *initCommand) Run(ctx context.Context) error {
	key, err := seal.ParseKey(os.Getenv("HOUSTON_SECRET_KEY"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.Data, 0o700); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, c.Wait)
	defer cancel()
	conn, err := c.ConnectNow(waiting, "init")
	if err != nil {
		return err
	}
	defer conn.Close()
	synced, err := c.RequireSync(waiting, conn)
	if err != nil {
		return err
	}
	layout, created, err := prepare(waiting, conn, c.Dir(), layout.Layout{Replicas: c.Replicas, Partitions: c.Partitions}, key)
	if err != nil {
		return err
	}
	fmt.Printf("The streams are ready: replicas %d, partitions %d.\n", layout.Replicas, layout.Partitions)
	if created {
		fmt.Printf("The operator's credentials are in %s.\n", c.Dir().Path(datadir.Credentials))
	}
	fmt.Println(synced)
	return nil
}

// prepare creates or upgrades the streams and, the first time, the operator.
func prepare(ctx context.Context, conn *nats.Conn, dir datadir.Dir, want layout.Layout, key *seal.Key) (layout layout.Layout, created bool, err error) {
	if layout, err = upgrade.Init(ctx, conn, want, key); err != nil {
		return layout, false, err
	}
	log, err := store.Open(ctx, conn)
	if err != nil {
		return layout, false, err
	}
	_ = log.Damage.Check(ctx, string(dir)) // It may open the way for the write below. The services check again.
	// The file comes first, so that no crash leaves an operator whose credentials nobody has.
	credentials, written, err := datadir.ReadOrCreate(dir, datadir.Credentials, directory.NewCredentials())
	if err != nil {
		return layout, false, err
	}
	if created, err = directory.Bootstrap(ctx, log, credentials); err == nil && written && !created {
		err = os.Remove(dir.Path(datadir.Credentials))
	}
	if err != nil {
		return layout, created, err
	}
	return layout, created, dir.PutKeyFirst(ctx, log)
}
