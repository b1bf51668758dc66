package jobs_test

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
)

// forgetful loses the answer to the first request that makes the queue, and the first that resets it.
type forgetful struct {
	jetstream.JetStream
	creates, resets int
}

func (f *forgetful) CreateConsumer(ctx context.Context, name string, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	made, err := f.JetStream.CreateConsumer(ctx, name, config)
	if config.Durable != "old" {
		return made, err
	} else if f.creates++; f.creates == 1 {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return made, err
}

func (f *forgetful) ResetConsumerToSequence(ctx context.Context, name, queue string, position uint64) (*jetstream.ConsumerResetResponse, error) {
	if f.resets++; f.resets == 1 {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return f.JetStream.ResetConsumerToSequence(ctx, name, queue, position)
}

func TestAQueueIsRemadeThoughAnswersAreLost(t *testing.T) {
	t.Parallel()
	log := natstest.Start(t, 1).Log().Partition(0)
	if _, err := log.JS.CreateConsumer(t.Context(), log.Name, jetstream.ConsumerConfig{Durable: "old"}); err != nil {
		t.Fatal(err)
	}
	link := *log.Link
	link.JS = &forgetful{JetStream: log.JS}
	if err := jobs.Remake(t.Context(), &stream.Stream{Link: &link, Name: log.Name}, "old"); err != nil {
		t.Fatal(err)
	}
	if queue, err := log.JS.Consumer(t.Context(), log.Name, "old"); err != nil || len(queue.CachedInfo().Config.PriorityGroups) == 0 {
		t.Errorf("the queue is not of this format (%v)", err)
	}
}
