package tracing

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestWithNoVariableTracingAllocatesNothing(t *testing.T) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	stop, err := Start(t.Context(), "houston", "1.0.0")
	if err != nil || tracer != nil {
		t.Fatalf("tracing is on, or failed: %v", err)
	}
	defer stop()
	const parent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	request := httptest.NewRequest(http.MethodPost, "/", nil)
	request.Header.Set(Header, parent)

	allocations := testing.AllocsPerRun(10, func() {
		served, span := Serve(request)
		Current(served.Context()).About("mission", 1000)
		ctx, call := Call(Within(served.Context(), parent), "chat")
		if Parent(ctx) != "" {
			t.Error("a trace is passed on")
		}
		call.Fail("stalled")
		call.End()
		span.End()
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
