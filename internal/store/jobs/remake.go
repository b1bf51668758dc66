package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
)

const bookmarkKey = "houston.bookmark"

var pullGroup = "format-" + strconv.Itoa(layout.Format)

// forThisFormat does for a queue what [layout.WriteSubject] does for a stream. Pulls must name the group,
// and MaxWaiting cannot be updated, so another binary cannot put its own settings back.
func forThisFormat(config jetstream.ConsumerConfig) jetstream.ConsumerConfig {
	const natsDefault = 512
	config.PriorityPolicy, config.PriorityGroups = jetstream.PriorityPolicyOverflow, []string{pullGroup}
	config.MaxWaiting = natsDefault + layout.Format
	return config
}

// Bookmark is a queue, and the position up to which all its jobs are done.
type Bookmark struct {
	Config jetstream.ConsumerConfig `json:"config"`
	Done   uint64                   `json:"done"`
}

// Remake gives a queue this format's settings, which NATS cannot update. Its bookmark waits in
// a second consumer meanwhile, so that a repeat after a kill does not offer every old job again.
func Remake(ctx context.Context, s *stream.Stream, name string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*stream.Patience)
	defer cancel()
	keeper := stream.FeedPrefix + "upgrade-" + name
	queue, err := keepBookmark(ctx, s, name, keeper)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	// An older process may make the queue again first.
	for err = jetstream.ErrConsumerExists; errors.Is(err, jetstream.ErrConsumerExists); {
		if err = s.JS.DeleteConsumer(ctx, s.Name, name); err == nil || errors.Is(err, jetstream.ErrConsumerNotFound) {
			err = untilAnswered(ctx, func(ctx context.Context) error {
				_, err := s.JS.CreateConsumer(ctx, s.Name, forThisFormat(queue.Config))
				return err
			})
		}
	}
	if err == nil {
		err = untilAnswered(ctx, func(ctx context.Context) error {
			_, err := s.JS.ResetConsumerToSequence(ctx, s.Name, name, queue.Done+1)
			return err
		})
	}
	if err != nil {
		return err
	}
	return s.JS.DeleteConsumer(ctx, s.Name, keeper)
}

// untilAnswered repeats a request that a busy cluster left unanswered. To begin again instead would
// make the queue anew, and meet the same moment.
func untilAnswered(ctx context.Context, request func(context.Context) error) error {
	for {
		try, cancel := context.WithTimeout(ctx, stream.TryTimeout)
		err := request(try)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
	}
}

// keepBookmark returns [jetstream.ErrConsumerNotFound] if there is no older queue to remake.
func keepBookmark(ctx context.Context, s *stream.Stream, name, keeper string) (queue Bookmark, err error) {
	if kept, err := s.JS.Consumer(ctx, s.Name, keeper); err == nil {
		err = json.Unmarshal([]byte(kept.CachedInfo().Config.Metadata[bookmarkKey]), &queue)
		return queue, err
	} else if !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return queue, err
	}
	older, err := s.JS.Consumer(ctx, s.Name, name)
	if err != nil {
		return queue, err
	}
	queue = Bookmark{Config: older.CachedInfo().Config, Done: older.CachedInfo().AckFloor.Stream}
	if queue.Config.MaxWaiting >= forThisFormat(queue.Config).MaxWaiting {
		return queue, jetstream.ErrConsumerNotFound
	}
	text, err := json.Marshal(queue)
	if err == nil {
		_, err = s.JS.CreateConsumer(ctx, s.Name, jetstream.ConsumerConfig{
			Durable: keeper, DeliverPolicy: jetstream.DeliverNewPolicy, Metadata: map[string]string{bookmarkKey: string(text)},
		})
	}
	return queue, err
}
