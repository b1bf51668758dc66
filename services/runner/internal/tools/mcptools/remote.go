package mcptools

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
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
	url    string
	header http.Header
	noise  *noise

	revision        atomic.Pointer[string]
	abandoned, lost atomic.Bool
}

func newRemote(spec config.MCPServer, getenv func(string) string, noise *noise) (link, error) {
	r := &remote{url: spec.URL, header: http.Header{}, noise: noise}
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

func (r *remote) Connect(ctx context.Context) (mcp.Connection, error) {
	// The SDK's retries only resume a broken stream, with a GET.
	transport := &mcp.StreamableClientTransport{Endpoint: r.url, HTTPClient: &http.Client{Transport: r}, DisableStandaloneSSE: true}
	return transport.Connect(ctx)
}

// refusedError is the failure of a POST that no tool saw.
type refusedError struct{ reason string }

func (e refusedError) Error() string { return e.reason }

// RoundTrip adds the operator's headers, and vets the reply.
func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.GetBody = nil // Without it, HTTP/2 cannot send the body again either.
	maps.Copy(request.Header, r.header)
	// The SDK names the revision only on a connection of its own, which a wire is not.
	if revision := r.revision.Load(); revision != nil {
		request.Header.Set("Mcp-Protocol-Version", *revision)
	}
	response, err := oneShot.RoundTrip(request)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" && request.Method == http.MethodPost {
		return nil, refusedError{reason: err.Error()}
	} else if err != nil {
		return nil, err
	}
	err = r.refusalOf(request, response)
	if id, isCall := request.Context().Value(callKey{}).(jsonrpc.ID); err == nil && isCall {
		err = r.vet(request, response, id)
	} else if err == nil && response.StatusCode/100 != 2 {
		err = errors.New("it answered " + response.Status) // A cancel that is refused must not end the session.
	}
	if err != nil {
		response.Body.Close()
		return nil, err
	}
	return response, nil
}

func (r *remote) refusalOf(request *http.Request, response *http.Response) error {
	switch status := response.StatusCode; {
	case status/100 == 3:
		// To follow would send the call a second time, and the secrets elsewhere.
		return fmt.Errorf("it answered %s; make its url the address that it redirects to", response.Status)
	case request.Method != http.MethodPost:
	case status == http.StatusNotFound && request.Header.Get("Mcp-Session-Id") != "":
		r.loseSession(request)
		return refusedError{reason: "it has forgotten the session; the next call opens a new one"}
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return refusedError{reason: "it answered " + response.Status + "; check its bearerTokenEnv or headerEnv"}
	case status == http.StatusTooManyRequests:
		return refusedError{reason: "it answered " + response.Status}
	}
	return nil
}

// loseSession has later calls open a new session, if the request was part of one.
func (r *remote) loseSession(request *http.Request) {
	if request.Header.Get("Mcp-Session-Id") != "" {
		r.lost.Store(true)
	}
}

func (r *remote) agree(revision string) { r.revision.Store(&revision) }

func (r *remote) alive() bool { return !r.lost.Load() }

func (r *remote) abandon() { r.abandoned.Store(true) }

func (r *remote) explain(err error) string {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err.Error()
	}
	// Some services put the key in the path.
	return strings.ReplaceAll(err.Error(), r.url, "its url")
}

func (r *remote) close(client *mcp.ClientSession) {
	if client == nil {
		return
	}
	if r.abandoned.Load() {
		// The SDK tells the server of a cancel in the background, and closing would stop it.
		time.Sleep(grace)
	}
	_ = client.Close() // A session that the server did not hear end expires there.
}
