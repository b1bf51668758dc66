package admin

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/ops"
)

type statusCommand struct{ streamsFlags }

type status struct {
	Streams  []eventlog.StreamStatus `json:"streams"`
	Queues   []eventlog.QueueStatus  `json:"queues"`
	Services []ops.Instance          `json:"services"`
	Turns    []turnStatus            `json:"turns"`

	PendingErasures uint64          `json:"pendingErasures"`
	Losses          []eventlog.Loss `json:"losses"`
	Room            *eventlog.Room  `json:"room,omitempty"`
	// Damaged says that new work is refused until a restore.
	Damaged bool `json:"damaged,omitempty"`
}

type turnStatus struct {
	Org     string    `json:"org"`
	Agent   string    `json:"agent"`
	Mission string    `json:"mission"`
	Turn    uint32    `json:"turn"`
	Since   time.Time `json:"since"`
	Runner  string    `json:"runner,omitempty"`
	Attempt uint32    `json:"attempt,omitempty"`
	// State is waiting, running, or orphaned if its runner did not answer.
	State string `json:"state,omitempty"`
}

func turnStatuses(running []eventlog.Running) []turnStatus {
	turns := make([]turnStatus, len(running))
	for i, turn := range running {
		turns[i] = turnStatus{
			Org: turn.Agent.Org, Agent: turn.Agent.ID, Mission: turn.MissionID, Turn: turn.Turn, Since: turn.Since, Runner: turn.Holder, Attempt: turn.Attempt,
		}
	}
	return turns
}

func (c *statusCommand) Run(ctx context.Context) error {
	log, leave, err := c.open(ctx, "status")
	if err != nil {
		return err
	}
	defer leave()
	found, err := readStatus(ctx, log)
	if err != nil {
		return err
	}
	if c.JSON {
		return output.JSON(found)
	}
	return found.print()
}

func readStatus(ctx context.Context, log *eventlog.Log) (found status, err error) {
	if _, found.Streams, err = log.Survey(ctx); err != nil {
		return found, err
	}
	slices.SortFunc(found.Streams, func(a, b eventlog.StreamStatus) int { return cmp.Compare(a.Name, b.Name) })
	found.Queues = []eventlog.QueueStatus{}
	for _, stream := range found.Streams {
		queues, err := log.Queues(ctx, stream.Name)
		if err != nil {
			return found, err
		}
		found.Queues = append(found.Queues, queues...)
	}
	found.PendingErasures = eventlog.PendingErasures(found.Queues)
	if found.Losses, err = log.Losses(ctx); err != nil {
		return found, err
	}
	found.Room, found.Damaged = log.Room(), log.Damaged()
	running, err := log.Running(ctx)
	if err != nil {
		return found, err
	}
	// Services are asked last, so that a runner that has only just started is not taken for dead.
	if found.Services, err = ops.Instances(ctx, log.Conn()); err != nil {
		return found, err
	}
	found.Turns = turnStatuses(running)
	for i := range found.Turns {
		switch turn := &found.Turns[i]; {
		case turn.Runner == "":
			turn.State = "waiting"
		case slices.ContainsFunc(found.Services, func(service ops.Instance) bool { return service.ID == turn.Runner }):
			turn.State = "running"
		default:
			turn.State = "orphaned"
		}
	}
	return found, nil
}
