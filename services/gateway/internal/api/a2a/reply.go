package a2a

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

// maxSilence is well under the 5 s after which a default Python client gives up.
const maxSilence = 2 * time.Second

// reply writes a call's responses: one as JSON, any number as SSE, or none for a notification.
type reply struct {
	w       http.ResponseWriter
	call    call
	streams bool
	stream  *web.EventStream
}

func newReply(w http.ResponseWriter, r *http.Request, c call) *reply {
	// A client that expects a stream may take plain JSON for an empty success, so errors go as
	// events too. Where no method could be read, only Accept tells what it expects.
	streams := c.operation == opStream || c.operation == opSubscribe ||
		(c.operation == opUnknown && strings.HasPrefix(r.Header.Get("Accept"), "text/event-stream"))
	if !c.notification {
		w.Header().Set("Content-Type", "application/json")
	}
	return &reply{w: w, call: c, streams: streams}
}

type response struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  any             `json:"result,omitempty"`
	Error   wireError       `json:"error,omitzero"`
}

func (p *reply) result(result any) { p.write(response{Result: result}) }

func (p *reply) fail(e rpcError) {
	if e.data.RetryAfter != 0 {
		p.w.Header().Set("Retry-After", strconv.Itoa(e.data.RetryAfter))
	}
	p.write(response{Error: e.wire(p.call.version)})
}

func (p *reply) write(r response) {
	if p.call.notification {
		return
	}
	line := p.encode(r)
	if !p.streams {
		web.ExtendDeadline(p.w)
		_ = line.Send(p.w) // A client that has gone is no error of ours.
		_, _ = p.w.Write([]byte{'\n'})
		return
	}
	if p.stream == nil {
		p.stream = web.NewEventStream(p.w, maxSilence)
	}
	p.stream.Write("", line)
}

func (p *reply) encode(r response) jsonline.Line {
	r.JSONRPC, r.ID = "2.0", p.call.id
	line, _ := jsonline.Prepare(r) // Its raw parts were read as JSON.
	return line
}

// fits reports whether a result makes an event that any line reader takes.
func (p *reply) fits(result any) bool {
	line := p.encode(response{Result: result})
	return line.IsWhole() && len(line.Short) <= jsonline.MaxLine
}

// flush sends a stream's events so far.
func (p *reply) flush() error { return p.stream.Flush() }

func (p *reply) close() {
	if p.stream != nil {
		p.stream.Close()
	}
	if p.call.notification {
		p.w.WriteHeader(http.StatusNoContent)
	}
}
