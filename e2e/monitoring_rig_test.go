package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/e2e/harness"
)

const opsOnAnyPort = "HOUSTON_OPS_LISTEN=127.0.0.1:0"

// opsPort is a process's --ops-listen.
type opsPort struct{ harness.Client }

func opsOf(t *testing.T, process *harness.Process) *opsPort {
	t.Helper()
	return &opsPort{harness.Client{T: t, URL: process.Await(`serving probes and metrics.*?(http://[\d.:]+)`)}}
}

func (p *opsPort) get(path string) harness.Response { return p.Do(http.MethodGet, path, "") }

// await waits until a series, written as in a scrape, has a value.
func (p *opsPort) await(series string, want int) {
	p.T.Helper()
	line := "\n" + series + " " + strconv.Itoa(want) + "\n"
	harness.Eventually(p.T, "a scrape has"+line, func() bool { return strings.Contains(p.get("/metrics").Body, line) })
}

// awaitReadiness waits for one answer of /readyz.
func (p *opsPort) awaitReadiness(status int, reason string) {
	p.T.Helper()
	harness.Eventually(p.T, fmt.Sprint("/readyz says ", status, " ", reason), func() bool {
		response := p.get("/readyz")
		return response.Status == status && strings.Contains(response.Body, reason)
	})
}

// collector takes OTLP over HTTP, on loopback.
type collector struct {
	t *testing.T
	// env makes a process send its spans here.
	env []string

	mu       sync.Mutex
	received []byte
	spans    []span
}

type span struct {
	service, name, trace, id, parent string
	attributes                       map[string]string
	failed                           bool
}

func newCollector(t *testing.T) *collector {
	c := &collector{t: t}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	c.env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL, "OTEL_EXPORTER_OTLP_HEADERS=x-team=blue", "OTEL_BSP_SCHEDULE_DELAY=20"}
	return c
}

func (c *collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // Its sender was killed.
	}
	var batch otlp.TracesData // The same on the wire as the export request.
	if err := proto.Unmarshal(body, &batch); err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("X-Team") != "blue" {
		c.t.Errorf("the collector got %s with %v: %v", r.URL, r.Header, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.received = append(c.received, body...)
	for _, origin := range batch.GetResourceSpans() {
		var service string
		for _, attribute := range origin.GetResource().GetAttributes() {
			if attribute.GetKey() == "service.name" {
				service = attribute.GetValue().GetStringValue()
			}
		}
		for _, scope := range origin.GetScopeSpans() {
			for _, sent := range scope.GetSpans() {
				c.spans = append(c.spans, spanOf(service, sent))
			}
		}
	}
}

func spanOf(service string, sent *otlp.Span) span {
	s := span{
		service: service, name: sent.GetName(), attributes: map[string]string{}, failed: sent.GetStatus().GetCode() == otlp.Status_STATUS_CODE_ERROR,
		trace: fmt.Sprintf("%x", sent.GetTraceId()), id: fmt.Sprintf("%x", sent.GetSpanId()), parent: fmt.Sprintf("%x", sent.GetParentSpanId()),
	}
	for _, attribute := range sent.GetAttributes() {
		if s.attributes[attribute.GetKey()] = attribute.GetValue().GetStringValue(); attribute.GetValue().GetIntValue() != 0 {
			s.attributes[attribute.GetKey()] = strconv.FormatInt(attribute.GetValue().GetIntValue(), 10)
		}
	}
	return s
}

// all returns the bytes and the spans that have arrived.
func (c *collector) all() (string, []span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.received), slices.Clone(c.spans)
}

// tree draws what descends from a span, one a line, in the order in which each service ended them.
func (c *collector) tree(trace, parent, indent string, attributes ...string) (drawn string) {
	_, spans := c.all()
	slices.SortStableFunc(spans, func(a, b span) int { return strings.Compare(a.service, b.service) })
	for _, s := range spans {
		if s.trace != trace || s.parent != parent {
			continue
		}
		drawn += indent + s.service + ": " + s.name
		for _, key := range attributes {
			if value := s.attributes[key]; value != "" {
				drawn += " " + value
			}
		}
		if s.failed {
			drawn += " FAILED " + s.attributes["error.type"]
		}
		drawn += "\n" + c.tree(trace, s.id, indent+"  ", attributes...)
	}
	return drawn
}
