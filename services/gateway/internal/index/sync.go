package index

import (
	"context"
	"time"

	"github.com/houston/houston/pkg/events"
)

// Sync returns once the index has all that any gateway acknowledged about the agent before the
// call. With "*" as the agent's ID, it does so for its organization's agents in the partition.
func (x *Index) Sync(ctx context.Context, agent events.Agent) error {
	if err := x.SyncInbox(ctx, agent); err != nil || agent.Org == "*" {
		return err
	}
	if agent.ID != "*" {
		if inbox, err := x.Inbox(agent); err != nil || len(inbox.Running) == 0 {
			return err
		} else if len(inbox.Running) == 1 {
			return x.SyncLane(ctx, agent, inbox.Running[0].Lane)
		}
	}
	agent.Org = "*" // One question for all the lanes.
	return x.SyncLane(ctx, agent, 0)
}

// SyncInbox is [Index.Sync] but for the endings of the turns that the index then shows as running.
func (x *Index) SyncInbox(ctx context.Context, agent events.Agent) error {
	if _, err := x.log.Partition(agent.Partition).Vouch(ctx); err != nil {
		return err
	}
	lastErasure := func(ctx context.Context) (uint64, error) {
		return x.log.Partition(agent.Partition).Head(ctx, agent.Subject(events.ClassErased))
	}
	// While an index catches up, retention may free an erasure that it has yet to read. It then needs the one that did so.
	for ask := x.log.Agent(agent).Anchor; ; ask = lastErasure {
		had := x.progress(agent.Partition).position
		position, err := ask(ctx)
		if err == nil {
			err = x.Reach(ctx, agent.Partition, position)
		}
		if err != nil || position <= max(had, x.progress(agent.Partition).drained) {
			return err
		}
	}
}

// SyncLane returns once the index has the lane's last ending.
func (x *Index) SyncLane(ctx context.Context, agent events.Agent, lane uint32) error {
	if _, err := x.log.Partition(agent.Partition).Vouch(ctx); err != nil {
		return err
	}
	ending, err := x.log.Partition(agent.Partition).Head(ctx, agent.LaneSubject(lane, events.ClassEnded))
	if err != nil {
		return err
	}
	return x.Reach(ctx, agent.Partition, ending)
}

// drainWait spares the leader a question whenever the index is behind for only a moment.
const drainWait = 100 * time.Millisecond

// SyncErasures returns once the index has the erasures of all the events up to a position that it
// never saw, since they were freed while it was behind.
func (x *Index) SyncErasures(ctx context.Context, agent events.Agent, position uint64) error {
	briefly, cancel := context.WithTimeout(ctx, drainWait)
	defer cancel()
	if x.await(briefly, func() bool { return x.partitions[agent.Partition].drained >= position }) == nil {
		return nil
	}
	return x.SyncInbox(ctx, agent)
}

// Reach returns once the index has the event at a position, which must be of a class that it reads.
func (x *Index) Reach(ctx context.Context, partition int, position uint64) error {
	ctx, cancel := context.WithTimeout(ctx, lagTimeout)
	defer cancel()
	return x.await(ctx, func() bool {
		p := x.partitions[partition]
		return p.verified && p.position >= max(position, p.floor)
	})
}
