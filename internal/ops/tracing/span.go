// Package tracing records a mission's way through the services as one OpenTelemetry trace.
//
// Until [Start] has turned it on, nothing here allocates. A span is given ids, counts and words of
// our own, and never an error's text, which may quote a user. OpenTelemetry's global provider and
// propagator stay unset, or a model's SDK would add spans and headers of its own.
package tracing

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Header carries a W3C trace context.
const Header = "Traceparent"

// tracer is nil while tracing is off.
var tracer trace.Tracer

// Span is a piece of work. The zero value records nothing.
type Span struct{ span trace.Span }

// Serve begins the span of a request that has been routed, in its client's trace if it names one.
func Serve(r *http.Request) (*http.Request, Span) {
	if tracer == nil {
		return r, Span{}
	}
	ctx, span := begin(Within(r.Context(), r.Header.Get(Header)), r.Pattern, trace.SpanKindServer)
	return r.WithContext(ctx), span
}

// Work begins a span within the trace of ctx.
func Work(ctx context.Context, name string) (context.Context, Span) {
	return begin(ctx, name, trace.SpanKindInternal)
}

// Call begins the span of a request to another system.
func Call(ctx context.Context, name string) (context.Context, Span) {
	return begin(ctx, name, trace.SpanKindClient)
}

func begin(ctx context.Context, name string, kind trace.SpanKind) (context.Context, Span) {
	if tracer == nil {
		return ctx, Span{}
	}
	ctx, span := tracer.Start(ctx, name, trace.WithSpanKind(kind))
	return ctx, Span{span}
}

// Current is the span of ctx.
func Current(ctx context.Context) Span {
	if tracer == nil {
		return Span{}
	}
	return Span{trace.SpanFromContext(ctx)}
}

// Parent names the span of ctx to another process, as a traceparent, or is empty if there is none.
func Parent(ctx context.Context) string {
	if tracer == nil {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"]
}

// Within continues the trace that a traceparent names. After a malformed one, a new trace begins.
func Within(ctx context.Context, traceparent string) context.Context {
	if tracer == nil {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceparent})
}

// Set adds an attribute.
func (s Span) Set(key, value string) {
	if s.span != nil {
		s.span.SetAttributes(attribute.String(key, value))
	}
}

// Count adds a number as an attribute.
func (s Span) Count(key string, value int) {
	if s.span != nil {
		s.span.SetAttributes(attribute.Int(key, value))
	}
}

// About says which turn the work is for.
func (s Span) About(missionID string, turn uint32) {
	s.Set("houston.mission", missionID)
	s.Count("houston.turn", int(turn))
}

// Fail marks the work as failed, with one word for how.
func (s Span) Fail(kind string) {
	if s.span != nil {
		s.Set("error.type", kind)
		s.span.SetStatus(codes.Error, "")
	}
}

// End finishes the span.
func (s Span) End() {
	if s.span != nil {
		s.span.End()
	}
}
