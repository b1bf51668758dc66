package status

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

// surveyors is how many agents are looked at together.
const surveyors = 16

// Running finds every turn that has not ended, oldest first. It needs no index, and reads a few
// messages for each agent.
func Running(ctx context.Context, l *store.Log) ([]agentlog.Running, error) {
	var agents []events.Agent
	for partition := range l.Partitions() {
		subjects, err := stream.Retried(ctx, "list the agents of "+layout.PartitionStream(partition), func(ctx context.Context) ([]string, error) {
			return l.Partition(partition).Subjects(ctx, events.ClassSubject(partition, events.ClassCommand))
		})
		if err != nil {
			return nil, err
		}
		for _, subject := range subjects {
			agent, _, _ := events.ParseSubject(subject)
			agents = append(agents, agent)
		}
	}
	turns := make([]agentlog.Running, len(agents))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(surveyors)
	for i, agent := range agents {
		group.Go(func() (err error) {
			turns[i], err = l.Agent(agent).Running(ctx)
			return err
		})
	}
	err := group.Wait()
	turns = slices.DeleteFunc(turns, func(turn agentlog.Running) bool { return turn.Start == 0 })
	slices.SortFunc(turns, func(a, b agentlog.Running) int { return a.Since.Compare(b.Since) })
	return turns, err
}
