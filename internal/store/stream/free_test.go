package stream_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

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
			left := atLeader(t, log.Chunks, blob.Subject(agent, "*"))
			want := slices.Sorted(slices.Values(slices.Concat(stored["other"], cleared[3:])))
			if err := log.Chunks.Delete(ctx, cleared[0]); err != nil || !slices.Equal(left, want) {
				t.Errorf("%s: left %v, want %v: %v", name, left, want, err)
			}
		}
	})
}

// atLeader lists a subject as the leader has it, since another replica may still have what was freed.
func atLeader(t *testing.T, s *stream.Stream, subject string) (positions []uint64) {
	t.Helper()
	for last := uint64(0); ; {
		next, err := s.Next(t.Context(), subject, last)
		if errors.Is(err, stream.ErrNotFound) {
			return positions
		} else if err != nil {
			t.Fatal(err)
		}
		positions, last = append(positions, next.Position), next.Position
	}
}

// behind makes consumers that see only one subject, like those of a replica which has no later message yet.
type behind struct {
	jetstream.JetStream
	has string
}

func (b behind) CreateConsumer(ctx context.Context, name string, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	config.FilterSubject = b.has
	return b.JetStream.CreateConsumer(ctx, name, config)
}

func TestPositionsAreWholeThoughTheReplicaIsBehind(t *testing.T) {
	ctx, log, agent := t.Context(), natstest.Start(t, 1).Log(), logtest.NewAgent()
	var stored []uint64
	for _, owner := range []string{"early", "early", "late", "late", "late"} {
		put, err := log.Blobs.Put(ctx, agent, owner, []byte("x"))
		if err != nil {
			t.Fatal(err)
		}
		stored = append(stored, put.GetChunks()[0].GetPosition())
	}
	current := log.Chunks.JS
	for _, has := range []string{"nothing", "early", "*"} {
		log.Chunks.JS = behind{current, blob.Subject(agent, has)}
		for below, want := range map[uint64][]uint64{0: nil, stored[1]: stored[:1], stored[4]: stored[:4], stream.Everything: stored} {
			if got, err := log.Chunks.Positions(ctx, blob.Subject(agent, "*"), below); err != nil || !slices.Equal(got, want) {
				t.Errorf("a replica that has %s, below %d: listed %v, want %v: %v", has, below, got, want, err)
			}
		}
	}
}
