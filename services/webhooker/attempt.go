package webhooker

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/internal/security/sign"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/jobs/fair"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// sortRecord passes on the records that call for an attempt now, and answers the others.
func (s *service) sortRecord(job jobs.Job) (fair.Demand, bool) {
	entry := deliveries.Decode(job.Message)
	if result, due := s.due(entry); !due {
		job.Answer(result)
		return fair.Demand{}, false
	}
	url, _, _ := s.keys.Ring().Reveal(entry.GetWebhook(), entry.GetDelivery().GetMissionId()) // The attempt reports a failure.
	return fair.Demand{Org: entry.GetDelivery().GetOrgId(), Groups: receiverGroups(url)}, true
}

// due says whether a record calls for an attempt now, and if not, what becomes of its job.
func (s *service) due(entry deliveries.Entry) (jobs.Answer, bool) {
	at := entry.GetDelivery().GetDueAt()
	if at == nil {
		return jobs.Done, false
	}
	wait := at.AsTime().Sub(s.now())
	return jobs.Later(wait), wait <= 0
}

// attempt sends a delivery and records how that went, unless the record has been followed already.
func (s *service) attempt(ctx context.Context, entry deliveries.Entry) jobs.Answer {
	missionID := entry.GetDelivery().GetMissionId()
	var head deliveries.Entry
	var dropped, stopped bool
	var destination *eventsv1.Webhook
	var questions errgroup.Group // Asked together, they cost one wait.
	questions.Go(func() (err error) {
		head, err = deliveries.Head(ctx, s.log, deliveries.KeyOf(entry.GetDelivery()))
		return err
	})
	questions.Go(func() (err error) {
		dropped, err = deliveries.DropIfErased(ctx, s.log, entry.Record)
		return err
	})
	questions.Go(func() (err error) {
		if destination, err = deliveries.Destination(ctx, s.log, entry.Record); errors.Is(err, deliveries.ErrConfigDeleted) {
			stopped, err = true, nil // A failure to free an erased delivery must still be seen.
		}
		return err
	})
	switch err := questions.Wait(); {
	case dropped, stopped && err == nil:
		return jobs.Done
	case err != nil:
		// This covers a purged mission too: its job is not offered again.
		return interrupted(ctx, missionID, err)
	case head.Position < entry.Position:
		return interrupted(ctx, missionID, stream.ErrLeaderBehind)
	case head.Position > entry.Position:
		return jobs.Done
	}

	entry.Webhook = destination
	began := s.now()
	status, err := s.sendTraced(ctx, entry.Record)
	if err != nil && (ctx.Err() != nil || errors.Is(err, stream.ErrUnavailable)) {
		return interrupted(ctx, missionID, err)
	}
	ended := s.now()
	attempt := &webhooksv1.Attempt{Time: timestamppb.New(began), Status: uint32(status), Duration: durationpb.New(ended.Sub(began))}
	if err != nil {
		attempt.Error = err.Error()
	}
	return s.record(ctx, entry.Position, deliveries.Attempted(entry.Record, attempt, s.schedule, ended))
}

// record waits out an outage, since to give up would mean sending again.
func (s *service) record(ctx context.Context, head uint64, next *webhooksv1.Record) jobs.Answer {
	next.Webhook = s.keys.Ring().Carried(next.GetWebhook(), next.GetDelivery().GetMissionId())
	for {
		err := deliveries.Append(ctx, s.log, head, next)
		if err == nil {
			reportAttempt(next)
		}
		if err == nil || errors.Is(err, stream.ErrConflict) {
			return jobs.Done
		}
		if !pace.Pause(ctx, outageWait) {
			return jobs.Later(0)
		}
	}
}

// send signs and posts a delivery. No error holds any of the URL or of the reply.
func (s *service) send(ctx context.Context, record *webhooksv1.Record) (status int, err error) {
	delivery := record.GetDelivery()
	url, secret, err := s.keys.Reveal(ctx, record.GetWebhook(), delivery.GetMissionId())
	if err != nil {
		return 0, err
	}
	body, err := loadBody(ctx, s.log, record.GetBody())
	if err != nil {
		return 0, err
	}
	header := http.Header{
		"Content-Type":      {"application/json"},
		"User-Agent":        {"houston-webhooker"},
		sign.HeaderEvent:    {delivery.GetEvent()},
		sign.HeaderDelivery: {delivery.GetId()},
	}
	if parent := tracing.Parent(ctx); parent != "" {
		header.Set(tracing.Header, parent)
	}
	if delivery.GetPushConfig() != 0 {
		maps.Copy(header, deliveries.DecodePushSecret(secret).Header(record.GetPushVersion()))
	} else if secret != "" {
		signer := sign.New(secret, delivery.GetId(), s.now())
		if _, err := io.Copy(signer, body.open(ctx)); err != nil {
			return 0, err
		}
		maps.Copy(header, signer.Headers())
	}
	return post(ctx, s.client, url, header, body)
}
