package mcptools

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/internal/config"
)

// oneShot makes a connection for each request. net/http sends a request again only when a reused
// connection fails, and a call cannot be lost to an idle one that the server is just closing.
var oneShot = func() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableKeepAlives = true
	return transport
}()

// remote is a link over Streamable HTTP. The operator chose its address, so no guard applies.
type remote struct {
	url     string
	header  http.Header
	aborted atomic.Bool
}

func newRemote(spec config.MCPServer, getenv func(string) string) (link, error) {
	r := &remote{url: spec.URL, header: http.Header{}}
	var unset error
	set := func(header, prefix, variable string) {
		value := strings.TrimSpace(getenv(variable))
		if r.header.Set(header, prefix+value); value == "" {
			unset = fmt.Errorf("set %s in the runner's environment", variable)
		}
	}
	for header, variable := range spec.HeaderEnv {
		set(header, "", variable)
	}
	if spec.BearerTokenEnv != "" {
		set("Authorization", "Bearer ", spec.BearerTokenEnv)
	}
	return r, unset
}

func (r *remote) transport() mcp.Transport {
	// The SDK's retries only resume a broken stream, with a GET.
	return &mcp.StreamableClientTransport{Endpoint: r.url, HTTPClient: &http.Client{Transport: r}, DisableStandaloneSSE: true}
}

// refusedError is the failure of a POST that no tool saw.
type refusedError struct {
	reason      string
	sessionLost bool
}

func (e refusedError) Error() string { return e.reason }

// RoundTrip adds the operator's headers, and bounds the reply.
func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.GetBody = nil // Without it, HTTP/2 cannot send the body again either.
	maps.Copy(request.Header, r.header)
	response, err := oneShot.RoundTrip(request)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" && request.Method == http.MethodPost {
		return nil, refusedError{reason: err.Error()}
	} else if err != nil {
		return nil, err
	}
	if err := refusalOf(request, response); err != nil {
		response.Body.Close()
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	return response, nil
}

func refusalOf(request *http.Request, response *http.Response) error {
	switch status := response.StatusCode; {
	case status/100 == 3:
		// To follow would send the call a second time, and the secrets elsewhere.
		return fmt.Errorf("it answered %s; make its url the address that it redirects to", response.Status)
	case request.Method != http.MethodPost:
	case status == http.StatusNotFound && request.Header.Get("Mcp-Session-Id") != "":
		return refusedError{reason: "it has forgotten the session; the next call opens a new one", sessionLost: true}
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return refusedError{reason: "it answered " + response.Status + "; check its bearerTokenEnv or headerEnv"}
	case status == http.StatusTooManyRequests:
		return refusedError{reason: "it answered " + response.Status}
	}
	return nil
}

func (r *remote) alive() bool { return true }

func (r *remote) abort() { r.aborted.Store(true) }

func (r *remote) explain(err error) string {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err.Error()
	}
	// Some services put the key in the path.
	return strings.ReplaceAll(err.Error(), r.url, "its url")
}

func (r *remote) close(session *mcp.ClientSession) {
	if session == nil {
		return
	}
	if r.aborted.Load() {
		// The SDK tells the server of a cancel in the background, and closing would stop it.
		time.Sleep(grace)
	}
	_ = session.Close() // A session that the server did not hear end expires there.
}
