package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

// maxMessage bounds, in characters, an error that quotes the request.
const maxMessage = 500

// needsParams has the methods that are served. The SDK would answer more, one of them in SSE.
var needsParams = map[string]bool{"initialize": true, "server/discover": false, "ping": false, "tools/list": false, "tools/call": true}

// request has no ID if it wants no answer.
type request struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
}

// parse reads one message, or returns the response that refuses it and any id that it has.
func parse(body []byte, modern bool) (r request, refused *response) {
	invalid := func(message string) *response {
		return failure(http.StatusBadRequest, jsonrpc.CodeInvalidRequest, message)
	}
	// A map, since a struct would match names in any letter case.
	var members map[string]json.RawMessage
	if err := json.Unmarshal(body, &members); err != nil && !json.Valid(body) {
		return r, failure(http.StatusBadRequest, jsonrpc.CodeParseError, "invalid JSON: "+err.Error())
	} else if members == nil {
		return r, invalid("send one JSON-RPC request as an object; batches are not supported")
	}
	if id := members["id"]; id != nil && !strings.ContainsRune(`"-0123456789`, rune(id[0])) {
		return r, invalid("'id' must be a string or a number")
	}
	r.ID = members["id"]
	var version string
	if json.Unmarshal(members["jsonrpc"], &version) != nil || version != "2.0" {
		return r, invalid(`'jsonrpc' must be "2.0"`)
	}
	if json.Unmarshal(members["method"], &r.Method) != nil || r.Method == "" {
		return r, invalid("'method' must be a string")
	}
	if params := members["params"]; string(params) != "null" {
		r.Params = params
	}

	needed, served := needsParams[r.Method]
	switch {
	case r.ID == nil:
		return r, nil
	case !served:
		refused = failure(http.StatusNotFound, jsonrpc.CodeMethodNotFound, fmt.Sprintf("method not found: %q; this server has only tools", r.Method))
	case r.Params == nil && needed, r.Params != nil && r.Params[0] != '{':
		refused = failure(http.StatusBadRequest, jsonrpc.CodeInvalidParams, "'params' must be an object")
	}
	if refused != nil && !modern {
		refused.status = http.StatusOK // Older clients read the error only from a success.
	}
	return r, refused
}

// forSDK encodes the request under another id. The SDK reads a number as a float64 and
// writes it as an int64, which would change a large one or a fraction.
func (r request) forSDK() []byte {
	encoded := []byte(`{"jsonrpc":"2.0","id":1,"method":"` + r.Method + `"`) // It is one of needsParams.
	if r.Params != nil {
		encoded = append(append(encoded, `,"params":`...), r.Params...)
	}
	return append(encoded, '}')
}

type response struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *jsonrpc.Error  `json:"error,omitempty"`

	status int
	// texts has the long texts that Result leaves out.
	texts jsonline.Line
}

func failure(status int, code int64, message string) *response {
	return &response{status: status, Error: &jsonrpc.Error{Code: code, Message: message}}
}

func (r *response) write(w http.ResponseWriter, id json.RawMessage) error {
	if r.Version, r.ID = "2.0", id; r.Error != nil {
		r.Error.Message = view.Clip(r.Error.Message, maxMessage)
	}
	encoded, err := jsonline.Marshal(r)
	if err == nil {
		web.WriteLine(w, r.status, r.texts.Within(encoded))
	}
	return err
}

// recorder keeps the SDK's reply.
type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = status }

func (r *recorder) response() *response {
	reply := &response{status: r.status}
	if json.Unmarshal(r.Bytes(), reply) != nil {
		// The SDK refuses some requests in plain text, such as one of an unknown revision.
		return failure(max(r.status, http.StatusBadRequest), jsonrpc.CodeInvalidRequest, strings.TrimSpace(r.String()))
	}
	if reply.Error != nil && reply.Error.Code == 0 {
		reply.Error.Code = jsonrpc.CodeInvalidParams // It gives none for the params of initialize.
	}
	return reply
}
