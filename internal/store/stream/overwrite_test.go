package stream_test

import (
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/embedded"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/store/upgrade"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
)

func TestEraseOnAStockServerOverwrites(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, dir, agent := t.Context(), t.TempDir(), logtest.NewAgent()
	stock, err := server.NewServer(embedded.Options(dir, "test"))
	must(err)
	stock.Start()
	t.Cleanup(func() { stock.Shutdown(); stock.WaitForShutdown() })
	stock.ReadyForConnections(time.Minute)
	conn, err := stream.Connect("nats://houston:test@"+stock.Addr().String(), t.Name())
	must(err)
	t.Cleanup(conn.Close)
	_, err = upgrade.Init(ctx, conn, layout.Layout{}, natstest.Key(t))
	must(err)
	log, err := store.Open(ctx, conn)
	must(err)

	for _, owner := range []string{"doomed", "kept", "doomed"} {
		_, err := log.Blobs.Put(ctx, agent, owner, []byte("the text of "+owner))
		must(err)
	}
	must(errors.Join(log.Chunks.EraseAll(ctx, blob.Subject(agent, "doomed"), stream.Everything), log.Chunks.Scrub(ctx)))
	if doomed, kept := natstest.FilesWith(t, "the text of doomed", dir), natstest.FilesWith(t, "the text of kept", dir); doomed != nil || kept == nil {
		t.Errorf("the erased text is in %v, and the other in %v", doomed, kept)
	}
}
