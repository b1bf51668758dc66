package redeliver

import (
	"context"
	"errors"
	"time"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/gen/webhooksv1"
)

// Desk serves one mission's deliveries to the console, under the management API's rules.
type Desk struct{ service service }

// NewDesk makes a desk.
func NewDesk(dir *directory.Directory, log *eventlog.Log) Desk {
	return Desk{service{directory: dir, log: log}}
}

// Read shows visit a mission's records after a position, oldest first.
func (d Desk) Read(ctx context.Context, caller directory.Caller, agentID, missionID string, after uint64, visit func(deliveries.Entry)) error {
	key, _, err := d.service.visible(ctx, caller, agentID, missionID)
	if err != nil {
		return err
	}
	head, err := deliveries.Head(ctx, d.service.log, key)
	if errors.Is(err, eventlog.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = deliveries.Scan(ctx, d.service.log, key, time.Time{}, deliveries.Span{After: after, UpTo: head.Position}, func(entry deliveries.Entry) (bool, error) {
		visit(entry)
		return true, nil
	})
	return err
}

// Resend makes one turn's delivery due now.
func (d Desk) Resend(ctx context.Context, caller directory.Caller, agentID, missionID string, turn uint32) error {
	_, err := d.service.resend(ctx, caller, &webhooksv1.ResendRequest{AgentId: agentID, MissionId: missionID, Turn: turn})
	return err
}
