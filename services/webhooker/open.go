package webhooker

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/jobs/fair"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Opening is the only time that a whole result is in memory, so these bound that memory.
const maxOpenings, largeOpenings = 17, 1

// payload is a delivery's body.
type payload struct {
	Event   string      `json:"event"`
	Mission api.Mission `json:"mission"`
}

// sortEnding passes on the endings that have a webhook, and answers the others.
func sortEnding(job jobs.Job) (fair.Demand, bool) {
	var outline *eventsv1.Event
	// Most endings have no webhook, and lack its key: those are not even decoded.
	if bytes.Contains(job.Data, []byte(`"webhook"`)) {
		outline = agentlog.Outline(job.Message).Event
	}
	if view.Carried(outline).GetWebhook() == nil || events.Suspends(outline) {
		job.Answer(jobs.Done)
		return fair.Demand{}, false
	}
	size := fair.Group{Name: "small"}
	if outline.GetSpilled() != nil {
		size = fair.Group{Name: "large", Pool: "large", PoolSize: largeOpenings}
	}
	agent, _, _ := events.ParseSubject(job.Subject)
	return fair.Demand{Org: agent.Org, Groups: []fair.Group{size}}, true
}

func (s *service) openEnding(ctx context.Context, job jobs.Job) jobs.Answer {
	if err := s.open(ctx, job.Message); err != nil {
		return interrupted(ctx, agentlog.Outline(job.Message).Event.GetMissionId(), err)
	}
	return jobs.Done
}

func (s *service) open(ctx context.Context, ending stream.Message) error {
	agent, _, _ := events.ParseSubject(ending.Subject)
	record, err := agentlog.Decode(ctx, s.log.Blobs, ending)
	if err != nil {
		return err
	}
	mission := view.Mission(agent.ID, record.Event)
	mission.OrgSlug = agent.Org
	first := deliveries.First(agent, record, s.now())
	first.Webhook = s.keys.Ring().Carried(view.Carried(record.Event).GetWebhook(), mission.ID)
	return deliveries.Open(ctx, s.log, first, func() (*eventsv1.Blob, error) {
		var body bytes.Buffer
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(payload{Event: first.GetDelivery().GetEvent(), Mission: mission}); err != nil {
			return nil, err
		}
		return s.log.Blobs.Put(ctx, agent, mission.ID, bytes.TrimSpace(body.Bytes()))
	})
}
