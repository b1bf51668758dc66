// Package admin has the commands that work on the streams themselves, on no authority but access to NATS.
package admin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/cli/natsconn"
	"github.com/houston/houston/internal/store"
)

// Commands are those of the operator. [RecoverToken] stands among the other commands on tokens.
type Commands struct {
	Status  statusCommand  `cmd:"" help:"Show the streams, the backlog, the services and the running turns."`
	Backup  backupCommand  `cmd:"" help:"Copy all that is stored to a file, while the services run."`
	Restore restoreCommand `cmd:"" help:"Fill an empty data folder or NATS from a backup."`
	Resume  resumeCommand  `cmd:"" help:"Resume every agent and schedule that a restore paused."`
	Secret  secretCommands `cmd:"" help:"Replace the secret key."`
}

// streamsFlags say where the streams are: in the data folder of a `serve`, or on an outside NATS.
type streamsFlags struct {
	datadir.Flag
	NATS string `name:"nats" env:"HOUSTON_NATS" placeholder:"URLS" help:"An outside NATS, instead of the data folder's."`
	natsconn.AccessFlags
	Wait time.Duration `default:"30s" placeholder:"TIME" help:"How long to wait for NATS (default: ${default})."`
	JSON bool          `name:"json" help:"Print JSON, for scripts."`
}

func (f streamsFlags) outside() bool { return strings.TrimSpace(f.NATS) != "" }

// localNATS gives a data folder's NATS.
type localNATS func(datadir.Dir) (natsconn.Embedded, error)

// stoppedNATS runs the NATS of a data folder that a `serve` has used, and that none uses now.
func stoppedNATS(dir datadir.Dir) (natsconn.Embedded, error) {
	if _, err := os.Stat(dir.Path("nats")); errors.Is(err, fs.ErrNotExist) {
		return natsconn.Embedded{}, errors.New("`houston serve` has never run on " + string(dir) + ": name its folder with --data, or a cluster with --nats")
	}
	return natsconn.StartEmbedded(dir)
}

// reachNATS finds the NATS of the `serve` that uses a data folder, or runs it if none does.
func reachNATS(dir datadir.Dir) (natsconn.Embedded, error) {
	if own, err := stoppedNATS(dir); !errors.Is(err, datadir.ErrInUse) {
		return own, err
	}
	serving, err := datadir.Read[datadir.Serving](dir, datadir.Addresses)
	return natsconn.Embedded{URL: serving.NATSURL, Stop: func() {}}, err
}

// withNATS gives use a connection to the outside NATS, or else to the one that local gives for the data folder.
func (f streamsFlags) withNATS(ctx context.Context, command string, local localNATS, use func(*nats.Conn) error) error {
	server := natsconn.Flags{NATS: f.NATS, AccessFlags: f.AccessFlags}
	if !f.outside() {
		own, err := local(f.Dir())
		if err != nil {
			return err
		}
		defer own.Stop()
		server = natsconn.Flags{NATS: own.URL}
	}
	ctx, cancel := context.WithTimeout(ctx, f.Wait)
	defer cancel()
	conn, err := server.ConnectNow(ctx, command)
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(conn)
}

// withLog gives use the streams of a deployment, whether or not its services run.
func (f streamsFlags) withLog(ctx context.Context, command string, local localNATS, open func(context.Context, *nats.Conn) (*store.Log, error), use func(*store.Log) error) error {
	return f.withNATS(ctx, command, local, func(conn *nats.Conn) error {
		waiting, cancel := context.WithTimeout(ctx, f.Wait)
		defer cancel()
		log, err := open(waiting, conn)
		if err != nil {
			return fmt.Errorf("cannot read houston's streams: %w", err)
		}
		// This may be the first start of a folder's NATS after damage, and only that start shows the cut.
		dir := f.Data
		if f.outside() {
			dir = ""
		}
		if err := log.Damage.Check(waiting, dir); err != nil {
			slog.Warn("cannot check the streams for losses", "error", err)
		}
		cancel()
		return use(log)
	})
}

// mebibytes is a size for people.
func mebibytes(bytes uint64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
