package webhooker

import (
	"context"
	"log/slog"
	"strconv"

	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/internal/ops/tracing"
)

// sendTraced is send within a span of the turn's trace. The span has nothing of the URL.
func (s *service) sendTraced(ctx context.Context, record *webhooksv1.Record) (status int, err error) {
	delivery := record.GetDelivery()
	ctx, span := tracing.Call(tracing.Within(ctx, record.GetTraceparent()), "webhook")
	defer span.End()
	span.About(delivery.GetMissionId(), delivery.GetTurn())
	span.Set("houston.delivery", delivery.GetId())
	span.Count("houston.attempt", int(delivery.GetAttempts())+1)
	if status, err = s.send(ctx, record); status == 0 {
		span.Fail("no_answer")
		return status, err
	}
	span.Count("http.response.status_code", status)
	if err != nil {
		span.Fail(strconv.Itoa(status))
	}
	return status, err
}

// reportAttempt counts a stored record of an attempt.
func reportAttempt(record *webhooksv1.Record) {
	outcome := "retried"
	if delivery := record.GetDelivery(); record.GetAttempt().GetError() == "" {
		outcome = "delivered"
	} else if delivery.GetDueAt() == nil {
		outcome = "abandoned"
		slog.Warn("gave up on a webhook", "mission", delivery.GetMissionId(), "delivery", delivery.GetId(), "error", delivery.GetLastError())
	}
	metrics.WebhookAttempts.WithLabelValues(outcome).Inc()
}
