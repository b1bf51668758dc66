package directory

import (
	"cmp"
	"context"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

// Removal is a stored removal of an agent, an organization, a user with theirs, or a schedule.
type Removal struct {
	// Agent has "*" as its ID if the whole organization went. Its partition is not known.
	Agent events.Agent
	// OnlySchedule says that the agent stays, and one of its schedules went.
	OnlySchedule bool

	message stream.Message
	time    time.Time
}

// RemovalIn reads a message of the control stream.
func RemovalIn(message stream.Message) (Removal, bool) {
	event := decode(message)
	removal, schedule := event.GetRemoval(), event.GetSchedule()
	agent := events.Agent{Org: removal.GetOrgId(), ID: cmp.Or(removal.GetAgentId(), "*")}
	if schedule.GetDeleted() {
		agent = events.Agent{Org: schedule.GetOrgId(), ID: schedule.GetAgentId()}
	}
	return Removal{Agent: agent, OnlySchedule: schedule.GetDeleted(), message: message, time: event.GetTime().AsTime()}, ids.Valid(agent.Org, ids.Short)
}

// Forget erases the earlier records of what was removed, with its names, instructions and schedules. The
// removal stays, and keeps the id from being used again.
//
// It first waits until every copy has either read the removal or stopped being trusted, since a
// copy whose last record is gone takes that for a restore, and ends its streams.
func (r Removal) Forget(ctx context.Context, log *store.Log) error {
	if !pace.Pause(ctx, min(time.Until(r.time.Add(trustFor)), trustFor)) {
		return ctx.Err()
	}
	subjects := []string{r.message.Subject}
	if !r.OnlySchedule {
		subjects = append(subjects, scheduleSubject(r.Agent.Org, r.Agent.ID, "*"))
	}
	if r.Agent.ID == "*" {
		subjects = append(subjects, subjectPrefix+"org."+r.Agent.Org, subjectPrefix+"agent."+r.Agent.Org+".*")
	}
	for _, subject := range subjects {
		if err := log.Control.EraseAll(ctx, subject, r.message.Position); err != nil {
			return err
		}
	}
	return log.Control.Scrub(ctx)
}
