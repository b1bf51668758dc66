package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

const gateWaiter = "programs: {wait: {command: [sleep, '600'], orgs: all}}\n"

func gateRefused(t *testing.T, response harness.Response, why string) {
	t.Helper()
	refused := harness.Decode[api.Error](response, http.StatusTooManyRequests)
	if refused.Code != api.CodeRateLimited || !strings.Contains(refused.Message, why) || response.Header.Get("Retry-After") != "1" {
		t.Errorf("got %+v with %v, want %q", refused, response.Header, why)
	}
}

// gateFlood repeats a request until it is one too many.
func gateFlood(c *harness.Client, headers ...string) (response harness.Response) {
	harness.Eventually(c.T, "a request is refused", func() bool {
		response = c.Do(http.MethodGet, "/agents", "", headers...)
		return response.Status != http.StatusOK
	})
	return response
}

func TestRequestRateIsPerUser(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "limits: {requestsPerSecond: 1}").Client
	token := harness.Command[printed](operator, "user", "create", "--email", "user@example.com").AccountToken
	gateRefused(t, gateFlood(operator), "a user may send 1 a second")
	replies(t, withToken(operator, token).Do(http.MethodGet, "/agents", ""), http.StatusOK, "[]")
	replies(t, operator.Do(http.MethodGet, "/readyz", ""), http.StatusOK, "ready")

	// A second credential has no allowance of its own.
	harness.Eventually(t, "the key's request leaves none for the token", func() bool {
		return operator.Do(http.MethodGet, "/agents", "").Status == http.StatusOK &&
			withToken(operator, operator.AccountToken).Do(http.MethodGet, "/v1/keys", "").Status == http.StatusTooManyRequests
	})
}

func TestApplyWaitsOutTheRateLimit(t *testing.T) {
	t.Parallel()
	file := harness.WriteConfig(t, "agents: [{name: A, program: echo}, {name: B, program: echo}]")
	prints(harness.Serve(t, "limits: {requestsPerSecond: 2}").Client, "2 created", "apply", "-f", file)
}

func TestOpenStreamsArePerUser(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, gateWaiter+"limits: {openStreams: 2}").Client
	mission := operator.Start(operator.CreateAgent("Waiter", "--program", "wait"), "go")
	events := harness.Path(mission) + "/events"
	kept := operator.Events(mission, 0)
	dropped, err := withToken(operator, operator.AccountToken).Send(http.MethodGet, events, "")
	if err != nil || dropped.StatusCode != http.StatusOK {
		t.Fatal(dropped, err)
	}
	gateRefused(t, operator.Do(http.MethodGet, events, ""), "a user may hold 2")
	operator.Get(mission)
	other := onboard(operator, "user@example.com")
	other.Finish(other.Start(other.CreateAgent("Echo", "--program", "echo"), "go"))

	_ = dropped.Body.Close()
	harness.Eventually(t, "a client that hangs up frees its stream", func() bool {
		again, err := operator.Send(http.MethodGet, events, "")
		return err == nil && again.Body.Close() == nil && again.StatusCode == http.StatusOK
	})
	operator.Cancel(mission)
	kept.Rest()
	for range 5 {
		operator.Events(mission, 0).Rest()
	}
}

func TestCORS(t *testing.T) {
	t.Parallel()
	const origin = "https://app.example.com"
	preflight := func(c *harness.Client, origin, method string) http.Header {
		return withToken(c, "").Do(http.MethodOptions, "/v1/keys", "", "Origin", origin, "Access-Control-Request-Method", method,
			"Access-Control-Request-Headers", "authorization,idempotency-key,last-event-id,x-houston-org").Header
	}
	shut := func(c *harness.Client, origin string) {
		t.Helper()
		for _, header := range []http.Header{preflight(c, origin, http.MethodPost), c.Do(http.MethodGet, "/agents", "", "Origin", origin).Header} {
			if header == nil || header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s got %v", origin, header)
			}
		}
	}
	shut(harness.Serve(t, "").Client, origin)
	c := harness.Serve(t, "limits: {requestsPerSecond: 1}\ncors: {origins: ['HTTPS://App.example.com:443/']}").Client
	for _, other := range []string{"https://example.com", "http://app.example.com", origin + ":8443", "null"} {
		shut(c, other)
	}
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		header := preflight(c, origin, method)
		if header.Get("Access-Control-Allow-Origin") != origin || header.Get("Access-Control-Allow-Methods") != method ||
			!strings.Contains(header.Get("Access-Control-Allow-Headers"), "authorization,idempotency-key") || header.Get("Access-Control-Allow-Credentials") != "" {
			t.Errorf("a preflight for %s got %v", method, header)
		}
	}
	refused := gateFlood(c, "Origin", origin).Header
	if refused.Get("Access-Control-Allow-Origin") != origin || !strings.Contains(refused.Get("Access-Control-Expose-Headers"), "Retry-After") {
		t.Errorf("a page cannot read a refusal with %v", refused)
	}
}
