package eventlog

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

const bookmarkKey = "houston.bookmark"

// remakeQueue gives a queue this format's settings, which NATS cannot update. Its bookmark waits in
// a second consumer meanwhile, so that a repeat after a kill does not offer every old job again.
func (l *Log) remakeQueue(ctx context.Context, stream, name string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	keeper := feedPrefix + "upgrade-" + name
	queue, err := l.keepBookmark(ctx, stream, name, keeper)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	// An older process may make the queue again first.
	for err = jetstream.ErrConsumerExists; errors.Is(err, jetstream.ErrConsumerExists); {
		if err = l.js.DeleteConsumer(ctx, stream, name); err == nil || errors.Is(err, jetstream.ErrConsumerNotFound) {
			_, err = l.js.CreateConsumer(ctx, stream, forThisFormat(queue.Config))
		}
	}
	if err == nil {
		_, err = l.js.ResetConsumerToSequence(ctx, stream, name, queue.Done+1)
	}
	if err != nil {
		return err
	}
	return l.js.DeleteConsumer(ctx, stream, keeper)
}

// keepBookmark returns [jetstream.ErrConsumerNotFound] if there is no older queue to remake.
func (l *Log) keepBookmark(ctx context.Context, stream, name, keeper string) (queue Bookmark, err error) {
	if kept, err := l.js.Consumer(ctx, stream, keeper); err == nil {
		err = json.Unmarshal([]byte(kept.CachedInfo().Config.Metadata[bookmarkKey]), &queue)
		return queue, err
	} else if !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return queue, err
	}
	older, err := l.js.Consumer(ctx, stream, name)
	if err != nil {
		return queue, err
	}
	queue = Bookmark{Config: older.CachedInfo().Config, Done: older.CachedInfo().AckFloor.Stream}
	if queue.Config.MaxWaiting >= forThisFormat(queue.Config).MaxWaiting {
		return queue, jetstream.ErrConsumerNotFound
	}
	text, err := json.Marshal(queue)
	if err == nil {
		_, err = l.js.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{
			Durable: keeper, DeliverPolicy: jetstream.DeliverNewPolicy, Metadata: map[string]string{bookmarkKey: string(text)},
		})
	}
	return queue, err
}
