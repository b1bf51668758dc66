// Package mockmodel is a scripted model server for tests and benchmarks. One server speaks
// Anthropic Messages, OpenAI Responses and Chat Completions, told apart by path.
//
//	server := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
//		a.Text("You said ", r.Input())
//	})
//	baseURL := server.BaseURL(mockmodel.Chat)
//
// It is as strict as the real servers. It answers 400, without calling the handler, to empty text,
// to a tool call without its result or the reverse, to arguments that are no JSON object, and to
// signed thinking that comes back altered. As Anthropic it also refuses thinking behind other
// instructions, tools or messages than those it was written after. In the other formats it refuses
// a user's message right after a tool's result, as Mistral does. It holds images, PDFs and output
// schemas to the forms and limits in the vendors' documentation.
package mockmodel

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

// The wire formats, named as the kinds of provider are.
const (
	Anthropic = "anthropic"
	Responses = "openai"
	Chat      = "openai-chat"
)

// Formats lists the wire formats, for tests that range over them.
var Formats = []string{Anthropic, Responses, Chat}

// A Handler scripts the answer to one request, and may be called for many at once.
// The answer is completed when it returns, unless it has already ended.
type Handler func(*Request, *Answer)

// Server listens on loopback. It keeps nothing but a count, so a benchmark can run it for long.
type Server struct {
	http   *httptest.Server
	calls  atomic.Int64
	window atomic.Int64
	vision atomic.Pointer[bool]
}

// New starts a server, which the caller closes.
func New(handler Handler) *Server {
	s := &Server{}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.route(Anthropic, handler, func(a *Answer) dialect { return &anthropic{Answer: a} }))
	mux.Handle("POST /v1/responses", s.route(Responses, handler, func(a *Answer) dialect { return &responses{Answer: a} }))
	mux.Handle("POST /v1/chat/completions", s.route(Chat, handler, func(a *Answer) dialect { return &chat{Answer: a} }))
	mux.HandleFunc("GET /props", s.tell)
	s.http = httptest.NewServer(mux)
	return s
}

// Start starts a server that is closed when the test ends.
func Start(tb testing.TB, handler Handler) *Server {
	s := New(handler)
	tb.Cleanup(s.Close)
	return s
}

// BaseURL is the baseUrl of a provider of the given format.
func (s *Server) BaseURL(format string) string {
	if format == Anthropic {
		return s.http.URL
	}
	return s.http.URL + "/v1"
}

// TellWindow makes the server say, as llama.cpp does, that its window has so many tokens.
func (s *Server) TellWindow(tokens int) { s.window.Store(int64(tokens)) }

// TellVision makes the server say, as llama.cpp does, whether its model takes images.
func (s *Server) TellVision(has bool) { s.vision.Store(&has) }

func (s *Server) tell(w http.ResponseWriter, _ *http.Request) {
	_ = json.NewEncoder(w).Encode(object{"default_generation_settings": object{"n_ctx": s.window.Load()}, "modalities": object{"vision": s.vision.Load()}})
}

// Calls counts the requests so far, refused ones included.
func (s *Server) Calls() int { return int(s.calls.Load()) }

// Close drops open streams, which ends any [Answer.Wait], and waits for the handlers.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

func (s *Server) route(format string, handler Handler, newDialect func(*Answer) dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The client is gone.
		}
		request := &Request{Number: int(s.calls.Add(1)), Format: format, Header: r.Header, Body: body}
		answer := &Answer{Usage: Usage{Context: 100, Output: 10}, request: request, w: w, gone: r.Context().Done()}
		answer.dialect = newDialect(answer)
		if err := request.parse(answer.dialect); err != nil {
			answer.Fail(http.StatusBadRequest, err.Error())
			return
		}
		handler(request, answer)
		answer.finish(stopDone)
	}
}
