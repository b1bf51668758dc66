package tracing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// flushTimeout is how long a collector that is down may delay a shutdown.
const flushTimeout = 2 * time.Second

// Start turns tracing on if the OTEL_* variables ask for it. Call it before any service runs, and
// stop, which sends the last spans, after all have returned.
func Start(ctx context.Context, service, version string) (stop func(), err error) {
	if on, err := wanted(); !on {
		return func() {}, err
	}
	if err := checkExporter(); err != nil {
		return nil, err
	}
	otel.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("tracing failed", "error", err) }))
	// Later sources win, so OTEL_SERVICE_NAME overrides the name.
	origin, err := resource.New(ctx, resource.WithTelemetrySDK(), resource.WithHost(),
		resource.WithAttributes(attribute.String("service.name", service), attribute.String("service.version", version)), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES is not a list such as a=b,c=d: %w", err)
	}
	// The exporter and the SDK read the rest of the variables by themselves.
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("set up the exporter of traces: %w", err)
	}
	provider := sdk.NewTracerProvider(sdk.WithResource(origin), sdk.WithBatcher(exporter))
	tracer = provider.Tracer("github.com/houston/houston")
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			slog.Warn("the last spans were not sent", "error", err)
		}
	}, nil
}

func wanted() (bool, error) {
	switch exporter := strings.ToLower(variable("OTEL_TRACES_EXPORTER")); {
	case exporter == "none", strings.EqualFold(variable("OTEL_SDK_DISABLED"), "true"):
		return false, nil
	case exporter == "":
		return setting("ENDPOINT") != "", nil
	case exporter == "otlp":
		return true, nil
	default:
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER is %q; houston has only otlp and none", exporter)
	}
}

// checkExporter refuses what the exporter would pass over, to send in another way or to another place.
func checkExporter() error {
	if protocol := setting("PROTOCOL"); protocol != "" && protocol != "http/protobuf" && protocol != "http/json" {
		return fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q; houston has only http/protobuf and http/json, which collectors take on port 4318", protocol)
	}
	if setting("ENDPOINT") == "" {
		return nil
	}
	if endpoint, err := url.Parse(setting("ENDPOINT")); err != nil || endpoint.Host == "" || (endpoint.Scheme != "http" && endpoint.Scheme != "https") {
		return errors.New("OTEL_EXPORTER_OTLP_ENDPOINT is not a URL such as http://collector:4318") // Its value may hold a key.
	}
	return nil
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// setting is an option of the exporter, for which the variable of traces beats the general one.
func setting(name string) string {
	return cmp.Or(variable("OTEL_EXPORTER_OTLP_TRACES_"+name), variable("OTEL_EXPORTER_OTLP_"+name))
}
