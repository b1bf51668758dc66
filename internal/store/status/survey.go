// Package status looks over a whole deployment: for `houston status`, for the metrics and for a backup.
package status

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/keyring"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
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
	Bookmark jobs.Bookmark `json:"-"`
}

// Survey reads the layout and then each stream's state.
func Survey(ctx context.Context, l *store.Log) (layout.Layout, []StreamStatus, error) {
	found, err := stream.Retried(ctx, "read the layout", func(ctx context.Context) (layout.Layout, error) { return layout.Read(ctx, l.JS) })
	if err == nil {
		found, err = keyring.WithCheck(ctx, l.Control, found)
	}
	if err != nil {
		return found, nil, err
	}
	var streams []StreamStatus
	for _, name := range found.Names() {
		status, err := streamStatus(ctx, l.Named(name))
		if err != nil {
			return found, nil, err
		}
		streams = append(streams, status)
	}
	return found, streams, nil
}

// Cut is [Survey] with last positions that no deposed leader gave. A stream's is read before
// those of the streams that it points to, so nothing up to one's points past another's.
func Cut(ctx context.Context, l *store.Log) (layout.Layout, []StreamStatus, error) {
	found, streams, err := Survey(ctx, l)
	for rest := streams; len(rest) > 0 && err == nil; {
		var together errgroup.Group
		for first := rest[0].Name; len(rest) > 0 && layout.Rank[rest[0].Name] == layout.Rank[first]; rest = rest[1:] {
			status := &rest[0]
			together.Go(func() (err error) {
				status.Last, err = l.Named(status.Name).SettledEnd(ctx)
				return err
			})
		}
		err = together.Wait()
	}
	return found, streams, err
}

func streamStatus(ctx context.Context, s *stream.Stream) (StreamStatus, error) {
	return stream.Retried(ctx, "read "+s.Name, func(ctx context.Context) (StreamStatus, error) {
		seen, err := s.Sight(ctx)
		status := StreamStatus{
			Name: s.Name, Messages: seen.State.Msgs, Bytes: seen.State.Bytes, Last: seen.State.LastSeq, Replicas: seen.Config.Replicas, Current: stream.CurrentReplicas(&seen.StreamInfo),
		}
		if seen.Cluster != nil {
			status.Leader = seen.Cluster.Leader
		}
		return status, err
	})
}

// Queues lists a stream's queues by name. One exists once its service has first run.
func Queues(ctx context.Context, l *store.Log, name string) ([]QueueStatus, error) {
	return stream.Retried(ctx, "read the queues of "+name, func(ctx context.Context) (queues []QueueStatus, err error) {
		s, err := l.JS.Stream(ctx, name)
		if err != nil {
			return nil, err
		}
		// Each is asked by name, since a list of states waits for every dead gateway's feed.
		names := s.ConsumerNames(ctx)
		for queue := range names.Name() {
			if strings.HasPrefix(queue, stream.FeedPrefix) {
				continue
			}
			consumer, err := s.Consumer(ctx, queue)
			if errors.Is(err, jetstream.ErrConsumerNotFound) || errors.Is(err, jetstream.ErrNotPullConsumer) {
				continue
			} else if err != nil {
				return nil, err
			}
			if info := consumer.CachedInfo(); info.Config.Durable != "" {
				waiting, taken := jobs.Backlog(ctx, l.Named(name), info)
				queues = append(queues, QueueStatus{
					Stream: name, Name: queue, Waiting: waiting, Taken: taken,
					Bookmark: jobs.Bookmark{Config: info.Config, Done: info.AckFloor.Stream},
				})
			}
		}
		slices.SortFunc(queues, func(a, b QueueStatus) int { return cmp.Compare(a.Name, b.Name) })
		return queues, names.Err()
	})
}

// PendingErasures counts the deletes and removals whose text may still be in a file.
func PendingErasures(queues []QueueStatus) (pending uint64) {
	for _, queue := range queues {
		if queue.Name == jobs.Erasers {
			pending += queue.Waiting + uint64(queue.Taken)
		}
	}
	return pending
}

// surveyors is how many agents are looked at together.
const surveyors = 16

// Queue is an agent that is paused, or for which entries wait.
type Queue struct {
	Agent events.Agent
	*eventsv1.Backlog
}

// Work finds every turn that has not ended, oldest first, and every agent's queue. It needs no
// index, and reads a few messages for each agent and each turn.
func Work(ctx context.Context, l *store.Log) (running []agentlog.Running, queues []Queue, err error) {
	agents, err := inboxes(ctx, l)
	if err != nil {
		return nil, nil, err
	}
	found := make([]agentlog.Work, len(agents))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(surveyors)
	for i, agent := range agents {
		group.Go(func() (err error) {
			found[i], err = l.Agent(agent).Work(ctx)
			return err
		})
	}
	err = group.Wait()
	for i, work := range found {
		if running = append(running, work.Running...); work.Backlog.GetWaiting() > 0 || work.Backlog.GetPaused() {
			queues = append(queues, Queue{Agent: agents[i], Backlog: work.Backlog})
		}
	}
	slices.SortFunc(running, func(a, b agentlog.Running) int { return a.Since.Compare(b.Since) })
	return running, queues, err
}

// inboxes lists the agents that have had a turn or an entry.
func inboxes(ctx context.Context, l *store.Log) (agents []events.Agent, err error) {
	for partition := range l.Partitions() {
		subjects, err := stream.Retried(ctx, "list the agents of "+layout.PartitionStream(partition), func(ctx context.Context) ([]string, error) {
			return l.Partition(partition).Subjects(ctx, events.ClassSubject(partition, "*"))
		})
		if err != nil {
			return nil, err
		}
		for _, subject := range subjects {
			if agent, lane, class, _ := events.ParseLaneSubject(subject); lane == 0 && class.Indexed() {
				agents = append(agents, agent)
			}
		}
	}
	return slices.Compact(agents), nil
}
