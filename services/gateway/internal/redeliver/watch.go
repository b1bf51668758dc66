package redeliver

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
)

const parallelReads = 8

// Watch knows which of some missions have a webhook that was given up. The zero value knows of none.
type Watch struct {
	// end is that of the log when it was last read.
	end      uint64
	missions map[string]*watched
}

type watched struct {
	position uint64
	// givenUp has turns.
	givenUp map[uint32]bool
}

// GivenUp reports whether the webhook of any of a mission's turns was given up, and has not been sent again.
func (w *Watch) GivenUp(missionID string) bool {
	mission := w.missions[missionID]
	return mission != nil && len(mission.givenUp) > 0
}

// Watch makes w current, for these missions and no others. It reads each record once.
func (d Desk) Watch(ctx context.Context, caller directory.Caller, w *Watch, missions []api.Relative) error {
	end, err := d.log.Deliveries.End(ctx)
	if err != nil || end == 0 {
		return err
	}
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	now := make(map[string]*watched, len(missions))
	for _, mission := range missions {
		known, found := w.missions[mission.ID]
		if !found {
			known = &watched{givenUp: map[uint32]bool{}}
		}
		if now[mission.ID] = known; found && end == w.end {
			continue
		}
		reads.Go(func() error {
			if err := d.Read(ctx, caller, mission.AgentSlug, mission.ID, known.position, known.take); !errors.Is(err, refusal.ErrAgentNotFound) {
				return err
			}
			return nil
		})
	}
	if err = reads.Wait(); err == nil {
		w.end, w.missions = end, now
	}
	return err
}

func (m *watched) take(entry deliveries.Entry) {
	m.position = entry.Position
	if delivery := entry.GetDelivery(); delivery.GetLastError() == "" {
		delete(m.givenUp, delivery.GetTurn())
	} else {
		m.givenUp[delivery.GetTurn()] = true
	}
}
