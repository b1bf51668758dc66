package model

import (
	"context"
	"errors"
	"time"

	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// Spans have the names and attributes of OpenTelemetry's conventions for generative AI.

// stream is one try at a model call, timed and traced.
func (l *loop) stream(ctx context.Context, request provider.Request, want expectation, m *meter) (*eventsv1.Reply, error) {
	name, began := l.connection.name, time.Now()
	ctx, span := tracing.Call(ctx, "chat")
	defer span.End()
	span.Set("gen_ai.operation.name", "chat")
	span.Set("gen_ai.provider.name", name)
	reply, err := l.send(ctx, request, want, m)

	outcome := "ok"
	if failure, ok := errors.AsType[*provider.Error](err); ok && ctx.Err() == nil {
		outcome = failure.Cause.String()
	} else if err != nil {
		outcome = "interrupted"
	}
	metrics.ModelCalls.WithLabelValues(name, outcome).Observe(time.Since(began).Seconds())
	if err != nil {
		span.Fail(outcome)
		return nil, err
	}
	// A request may ask for any text as its model, so that is shown only once a provider has served it.
	span.Set("gen_ai.request.model", request.Model)
	span.Count("gen_ai.usage.input_tokens", int(m.counted.GetContextTokens()))
	span.Count("gen_ai.usage.output_tokens", int(m.counted.GetOutputTokens()))
	return reply, nil
}

// runTool is one call of a tool, timed and traced.
func runTool(ctx context.Context, t tool.Tool, call tool.Call) (tool.Result, error) {
	began := time.Now()
	ctx, span := tracing.Work(ctx, "execute_tool")
	defer span.End()
	span.Set("gen_ai.operation.name", "execute_tool")
	span.Set("gen_ai.tool.name", t.Name)
	span.Set("gen_ai.tool.call.id", call.ID)
	result, err := t.Run(ctx, call)

	outcome := "ok"
	switch {
	case ctx.Err() != nil:
		outcome = "interrupted"
	case err != nil && !t.ReadOnly:
		outcome = "unknown"
	case err != nil, result.IsError:
		outcome = "error"
	}
	metrics.ToolCalls.WithLabelValues(outcome).Observe(time.Since(began).Seconds())
	if outcome != "ok" {
		span.Fail(outcome)
	}
	return result, err
}
