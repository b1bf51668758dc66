package embedded_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestWipeTakesAllThatWasFreedAndNothingElse(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster := natstest.Start(t, 1)
	ctx, log, dir := t.Context(), cluster.Log(), cluster.Dirs()[0]
	agent, kept := events.Agent{Org: ids.New(ids.Short), ID: ids.New(ids.Short)}, map[*eventsv1.Blob][]byte{}
	keep := func(data []byte) error {
		blob, err := log.Blobs.Put(ctx, agent, "kept", data)
		kept[blob] = data
		return err
	}
	doom := func() {
		_, err := log.Blobs.Put(ctx, agent, "doomed", []byte("A-PRIVATE-SENTENCE"))
		must(err)
	}
	// Two blocks, which begin and end with what is freed, and have too little of it for NATS to act.
	for i := range 20 {
		doom()
		must(keep(bytes.Repeat([]byte{byte(i)}, 500<<10)))
	}
	doom()
	// As an earlier release did it: nobody asks for a wipe.
	must(log.Chunks.Purge(ctx, blob.Subject(agent, "doomed"), stream.Everything))
	blocks := natstest.FilesWith(t, "A-PRIVATE-SENTENCE", dir)
	if len(blocks) != 2 {
		t.Fatalf("the freed text is in %v", blocks)
	}
	cluster.Stop(0)
	must(os.WriteFile(blocks[0]+".tmp", []byte("A-PRIVATE-SENTENCE"), 0o600))
	cluster.Restart(0)
	log = cluster.Log()

	var writer errgroup.Group
	writer.Go(func() (err error) {
		for i := range 100 {
			err = errors.Join(err, keep(fmt.Append(nil, "written meanwhile ", i)))
		}
		return err
	})
	doom()
	must(errors.Join(log.Chunks.EraseAll(ctx, blob.Subject(agent, "doomed"), stream.Everything), log.Chunks.Scrub(ctx), writer.Wait()))
	if left := natstest.FilesWith(t, "A-PRIVATE-SENTENCE", dir); left != nil {
		t.Errorf("the freed text is still in %v", left)
	}

	// With no index of its own, NATS reads every record and checks its sum.
	cluster.Stop(0)
	must(os.Remove(filepath.Join(filepath.Dir(blocks[0]), "index.db")))
	cluster.Restart(0)
	log = cluster.Log()
	for blob, want := range kept {
		if got, err := log.Blobs.Get(ctx, blob); !bytes.Equal(got, want) {
			t.Fatalf("%v changed: %v", blob, err)
		}
	}
	left, err := log.Chunks.Positions(ctx, blob.Subject(agent, "*"), stream.Everything)
	if end, _ := log.Chunks.End(ctx); len(left) != len(kept) || end != uint64(len(kept))+22 {
		t.Errorf("the stream has %d of %d messages, and ends at %d: %v", len(left), len(kept), end, err)
	}
}
