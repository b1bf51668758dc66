package stream_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
)

func TestClearFreesOneSubjectBelowAPosition(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		ctx, log := t.Context(), cluster.Log()
		for name, free := range map[string]func(*stream.Stream, context.Context, string, uint64) error{
			"small stream": (*stream.Stream).Clear, "large stream": (*stream.Stream).DeleteEach,
		} {
			agent, stored := logtest.NewAgent(), map[string][]uint64{}
			for _, owner := range slices.Repeat([]string{"cleared", "other"}, 5) {
				put, err := log.Blobs.Put(ctx, agent, owner, []byte("x"))
				if err != nil {
					t.Fatal(err)
				}
				stored[owner] = append(stored[owner], put.GetChunks()[0].GetPosition())
			}
			subject, cleared := blob.Subject(agent, "cleared"), stored["cleared"]
			// A bound of 0 or 1 must not be taken for none, and each step may be repeated.
			for _, below := range []uint64{0, 1, cleared[3], cleared[3]} {
				if err := free(log.Chunks, ctx, subject, below); err != nil {
					t.Fatalf("%s, below %d: %v", name, below, err)
				}
			}
			left, err := log.Chunks.Positions(ctx, blob.Subject(agent, "*"), stream.Everything)
			want := slices.Sorted(slices.Values(slices.Concat(stored["other"], cleared[3:])))
			if err := errors.Join(err, log.Chunks.Delete(ctx, cleared[0])); err != nil || !slices.Equal(left, want) {
				t.Errorf("%s: left %v, want %v: %v", name, left, want, err)
			}
		}
	})
}
