package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// StreamStatus is a stream as its leader sees it.
type StreamStatus struct {
	Name     string `json:"name"`
	Messages uint64 `json:"messages"`
	Bytes    uint64 `json:"bytes"`
	// Last is the last position given out, whether or not its message is still there.
	Last     uint64 `json:"lastPosition"`
	Replicas int    `json:"replicas"`
	// Current is how many of the replicas have kept up.
	Current int    `json:"currentReplicas"`
	Leader  string `json:"leader,omitempty"`
}

// QueueStatus is how far a service has come with a stream.
type QueueStatus struct {
	Stream string `json:"stream"`
	Name   string `json:"name"`
	// Waiting jobs have no instance with room for them yet. Taken ones are being worked on or put off.
	Waiting uint64 `json:"waiting"`
	Taken   int    `json:"taken"`
	// Bookmark is where the queue would begin again.
	Bookmark Bookmark `json:"-"`
}

var errNoLeader = errors.New("it has no leader")

// Survey reads the layout and then each stream's state.
func (l *Log) Survey(ctx context.Context) (Layout, []StreamStatus, error) {
	layout, err := retried(ctx, "read the layout", func(ctx context.Context) (Layout, error) { return readLayout(ctx, l.js) })
	if err == nil {
		layout, err = l.withKeyCheck(ctx, layout)
	}
	if err != nil {
		return layout, nil, err
	}
	var streams []StreamStatus
	for _, name := range streamNames(layout) {
		status, err := retried(ctx, "read "+name, l.stream(name).status)
		if err != nil {
			return layout, nil, err
		}
		streams = append(streams, status)
	}
	return layout, streams, nil
}

// Cut is [Log.Survey] with last positions that no deposed leader gave. A stream's is read before
// those of the streams that it points to, so nothing up to one's points past another's.
func (l *Log) Cut(ctx context.Context) (Layout, []StreamStatus, error) {
	layout, streams, err := l.Survey(ctx)
	for rest := streams; len(rest) > 0 && err == nil; {
		var together errgroup.Group
		for first := rest[0].Name; len(rest) > 0 && rank[rest[0].Name] == rank[first]; rest = rest[1:] {
			status := &rest[0]
			together.Go(func() (err error) {
				status.Last, err = l.stream(status.Name).SettledEnd(ctx)
				return err
			})
		}
		err = together.Wait()
	}
	return layout, streams, err
}

// rank orders the streams, with the partitions at zero: a delivery follows an ending, an event
// names an agent, and any of them may name a blob.
var rank = map[string]int{deliveryStream: -1, controlStream: 1, blobStream: 2}

func streamNames(layout Layout) []string {
	var names []string
	for _, config := range streamConfigs(layout) {
		names = append(names, config.Name)
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rank[a], rank[b]) })
	return names
}

func (s *Stream) status(ctx context.Context) (StreamStatus, error) {
	stream, err := s.js.Stream(ctx, s.name)
	if err != nil {
		return StreamStatus{}, err
	}
	info := stream.CachedInfo()
	status := StreamStatus{
		Name: s.name, Messages: info.State.Msgs, Bytes: info.State.Bytes, Last: info.State.LastSeq, Replicas: info.Config.Replicas, Current: currentReplicas(info),
	}
	if info.Cluster == nil {
		return status, nil
	}
	// With no leader a follower answers, and it may be behind.
	if status.Leader = info.Cluster.Leader; status.Leader == "" {
		return status, errNoLeader
	}
	return status, nil
}

// currentReplicas counts the leader, and the followers that are seen to have kept up.
func currentReplicas(info *jetstream.StreamInfo) int {
	current := 1
	if info.Cluster != nil {
		for _, follower := range info.Cluster.Replicas {
			if follower.Current && !follower.Offline {
				current++
			}
		}
	}
	return current
}

// Queues lists a stream's queues by name. One exists once its service has first run.
func (l *Log) Queues(ctx context.Context, name string) ([]QueueStatus, error) {
	return retried(ctx, "read the queues of "+name, func(ctx context.Context) (queues []QueueStatus, err error) {
		stream, err := l.js.Stream(ctx, name)
		if err != nil {
			return nil, err
		}
		// Each is asked by name, since a list of states waits for every dead gateway's feed.
		names := stream.ConsumerNames(ctx)
		for queue := range names.Name() {
			if strings.HasPrefix(queue, feedPrefix) {
				continue
			}
			consumer, err := stream.Consumer(ctx, queue)
			if errors.Is(err, jetstream.ErrConsumerNotFound) || errors.Is(err, jetstream.ErrNotPullConsumer) {
				continue
			} else if err != nil {
				return nil, err
			}
			if info := consumer.CachedInfo(); info.Config.Durable != "" {
				waiting, taken := l.stream(name).backlog(ctx, info)
				queues = append(queues, QueueStatus{
					Stream: name, Name: queue, Waiting: waiting, Taken: taken,
					Bookmark: Bookmark{Config: info.Config, Done: info.AckFloor.Stream},
				})
			}
		}
		slices.SortFunc(queues, func(a, b QueueStatus) int { return cmp.Compare(a.Name, b.Name) })
		return queues, names.Err()
	})
}

// retried repeats a request that is safe to repeat, until it succeeds or patience runs out.
func retried[T any](ctx context.Context, what string, request func(context.Context) (T, error)) (T, error) {
	for retry := newRetry(); ; {
		try, cancel := context.WithTimeout(ctx, tryTimeout)
		value, err := request(try)
		cancel()
		if err == nil {
			return value, nil
		}
		if !retry.wait(ctx) {
			return value, fmt.Errorf("%w: %s: %w", ErrUnavailable, what, err)
		}
	}
}
