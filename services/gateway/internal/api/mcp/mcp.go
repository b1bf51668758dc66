// Package mcp is the MCP surface: four tools, and a fifth on request, over Streamable HTTP, with no sessions and no SSE.
//
// The SDK speaks the protocol's revisions. Before it stands what its handler leaves open or is
// too strict about: the origin, the headers that callers leave out, and malformed JSON-RPC.
package mcp

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/missions"
)

type surface struct {
	directory *directory.Directory
	missions  *missions.Service
	publicURL string
	sdk       http.Handler
}

// Mount adds the routes. publicURL is empty unless clients come through a proxy.
func Mount(router *web.Router, dir *directory.Directory, service *missions.Service, publicURL string) {
	s := &surface{directory: dir, missions: service, publicURL: publicURL}
	// The hosted API has exactly four tools, so a client must ask for more.
	hosted, all := s.newServer(), s.addSearch(s.newServer())
	choose := func(r *http.Request) *sdk.Server {
		if toolsOf(r) == allTools {
			return all
		}
		return hosted
	}
	s.sdk = sdk.NewStreamableHTTPHandler(choose, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true,
		// It would refuse every proxy on this host. The check of the origin stops DNS rebinding.
		DisableLocalhostProtection: true,
	})
	router.Handle("POST /mcp", web.Public, s.post, "tools")
	router.Handle("POST /mcp/{$}", web.Public, s.post, "tools")
}

const allTools = "all"

func toolsOf(r *http.Request) string {
	return strings.ToLower(strings.TrimSpace(r.URL.Query().Get("tools")))
}

// exchange is one HTTP request, which reaches the tools through the SDK's context.
type exchange struct {
	*http.Request
	caller directory.Caller
	// result has a tool's long texts, which go round the SDK, since it would copy them many times.
	result *atomic.Pointer[jsonline.Line]
}

type exchangeKey struct{}

// modern reports whether the request is of revision 2026-07-28 or later, which the header must say.
func (e exchange) modern() bool { return e.Header.Get("Mcp-Protocol-Version") >= "2026-07-28" }

func (s *surface) post(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	// The gateway has set this header by now if the origin is in cors.origins.
	listed := w.Header().Get("Access-Control-Allow-Origin")
	if origin := r.Header.Get("Origin"); origin != "" && origin != listed && !s.ownOrigin(origin, r.Host) {
		return failure(http.StatusForbidden, jsonrpc.CodeInvalidRequest, "this Origin is not allowed; the operator can list it in cors.origins").write(w, nil)
	}
	if tools := toolsOf(r); tools != "" && tools != allTools {
		return failure(http.StatusBadRequest, jsonrpc.CodeInvalidRequest, "invalid 'tools' in the URL (want all, or leave it out)").write(w, nil)
	}
	body, err := web.ReadText(w, r)
	if err != nil {
		refused := refusal.Of(err)
		return failure(refused.Status, jsonrpc.CodeInvalidRequest, refused.Message).write(w, nil)
	}
	// A result is sent twice, as text and as structure, and the SDK copies all but its long texts.
	e := exchange{Request: r.WithContext(budget.Weighted(r.Context(), 2)), caller: caller, result: new(atomic.Pointer[jsonline.Line])}
	request, refused := parse(body, e.modern())
	switch {
	case refused != nil:
		return refused.write(w, request.ID)
	case request.ID == nil:
		// With no session, no notification has anything to act on.
		w.WriteHeader(http.StatusAccepted)
		return nil
	}
	return s.forward(e, request).write(w, request.ID)
}

func (s *surface) forward(e exchange, request request) *response {
	inner := e.Clone(context.WithValue(e.Context(), exchangeKey{}, e))
	inner.Body = io.NopCloser(bytes.NewReader(request.forSDK()))
	inner.Header.Set("Content-Type", "application/json")
	inner.Header.Set("Accept", "application/json, text/event-stream")
	reply := recorder{header: http.Header{}, status: http.StatusOK}
	s.sdk.ServeHTTP(&reply, inner)
	answer := reply.response()
	if result := e.result.Load(); result != nil {
		answer.texts = *result
	}
	return answer
}

// ownOrigin reports whether a page is this server's. To match the Host is not enough, since a page
// whose name was rebound to this server does, so the name must be one that DNS has no say in.
func (s *surface) ownOrigin(origin, host string) bool {
	page, err := url.Parse(strings.ToLower(origin))
	if err != nil || page.Host == "" {
		return false
	}
	if public, err := url.Parse(s.publicURL); err == nil && page.Scheme == public.Scheme && strings.EqualFold(page.Host, public.Host) {
		return true
	}
	_, notAddress := netip.ParseAddr(page.Hostname())
	return strings.EqualFold(page.Host, host) && (page.Hostname() == "localhost" || notAddress == nil)
}
