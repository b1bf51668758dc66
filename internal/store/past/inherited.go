package past

import (
	"cmp"
	"context"
	"fmt"

	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// HadFiles reports whether a turn came as far as to have its attachments, and any files of a fork, in its workspace.
func HadFiles(turn runtimes.Past) bool {
	return turn.Attached || len(turn.Steps) > 0 || turn.Ended.GetStatus() == eventsv1.Status_STATUS_COMPLETED
}

// UnplacedFiles is the manifest of a fork's copied files, unless a turn before the command has had them.
func (r Reader) UnplacedFiles(ctx context.Context, command *eventsv1.Started) (*eventsv1.Blob, error) {
	inherited := command.GetInherited()
	if inherited == nil && command.GetMission().GetForkedFrom() != nil {
		for turn, err := range (&walk{Reader: r}).own(ctx, command) {
			if err != nil || HadFiles(turn.Past) {
				return nil, err
			}
			inherited = cmp.Or(turn.Command.GetInherited(), inherited)
		}
	}
	bequest, err := r.Bequest(ctx, inherited)
	return bequest.GetFiles(), err
}

// Bequest reads the blob that a fork's first command names. With no blob there is none.
func (r Reader) Bequest(ctx context.Context, inherited *eventsv1.Blob) (*eventsv1.Bequest, error) {
	if inherited == nil {
		return nil, nil
	}
	bequest := &eventsv1.Bequest{}
	data, err := stream.DespiteOutage(ctx, func() ([]byte, error) { return r.log.Blobs.Get(ctx, inherited) })
	if err == nil {
		err = agentlog.Unmarshal(data, bequest)
	}
	if err != nil {
		return nil, fmt.Errorf("what the fork remembers cannot be read: %w", err)
	}
	return bequest, nil
}

func pastOf(turn *eventsv1.InheritedTurn) runtimes.Past {
	return runtimes.Past{
		MissionID: turn.GetMissionId(), UserID: turn.GetUserId(), Turn: int(turn.GetTurn()), Command: turn.GetCommand(), Steps: turn.GetSteps(),
		Ended: turn.GetEnded(), Streamed: turn.GetStreamed(), End: turn.GetEnd(), Partial: turn.GetPartial(), Inherited: true,
	}
}
