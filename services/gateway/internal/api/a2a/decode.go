package a2a

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/houston/houston/internal/domain/view"
)

const (
	versionHeader = "A2A-Version"
	// maxID bounds, in bytes, what every event of a stream repeats.
	maxID = 1024
)

// version is a version of the protocol, which a method's name tells.
type version int

const (
	v03 version = iota
	v10
)

type operation int

const (
	opUnknown operation = iota
	opSend
	opStream
	opGet
	opCancel
	opSubscribe
	opList
	opSetPush
	opGetPush
	opListPushes
	opDeletePush
	opExtendedCard
)

type method struct {
	version   version
	operation operation
}

var methods = map[string]method{
	"message/send":                        {v03, opSend},
	"message/stream":                      {v03, opStream},
	"tasks/get":                           {v03, opGet},
	"tasks/cancel":                        {v03, opCancel},
	"tasks/resubscribe":                   {v03, opSubscribe},
	"tasks/pushNotificationConfig/set":    {v03, opSetPush},
	"tasks/pushNotificationConfig/get":    {v03, opGetPush},
	"tasks/pushNotificationConfig/list":   {v03, opListPushes},
	"tasks/pushNotificationConfig/delete": {v03, opDeletePush},
	"agent/getAuthenticatedExtendedCard":  {v03, opExtendedCard},

	"SendMessage":                      {v10, opSend},
	"SendStreamingMessage":             {v10, opStream},
	"GetTask":                          {v10, opGet},
	"CancelTask":                       {v10, opCancel},
	"SubscribeToTask":                  {v10, opSubscribe},
	"ListTasks":                        {v10, opList},
	"CreateTaskPushNotificationConfig": {v10, opSetPush},
	"GetTaskPushNotificationConfig":    {v10, opGetPush},
	"ListTaskPushNotificationConfigs":  {v10, opListPushes},
	"DeleteTaskPushNotificationConfig": {v10, opDeletePush},
	"GetExtendedAgentCard":             {v10, opExtendedCard},
}

// call is a request, as far as it could be read.
type call struct {
	method
	// id is as the client wrote it, or nil.
	id json.RawMessage
	// notification is a valid request with no id, which JSON-RPC forbids to answer.
	notification bool

	taskID string
	// historyLength is how many of its messages each task of the reply is to have.
	historyLength int
	send          sendArguments
	list          listArguments
	push          pushArguments
}

// decode reads a request. With an error it still returns what is needed to address the reply.
func decode(body []byte, header http.Header) (call, error) {
	var envelope struct {
		JSONRPC, Method string
		ID, Params      json.RawMessage
	}
	// A member of the wrong type does not keep the others from being read.
	err := json.Unmarshal(body, &envelope)
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		return call{}, newError(codeParse, "parse error: "+err.Error())
	}
	c := call{method: methods[envelope.Method]}
	if id := envelope.ID; id != nil && (len(id) > maxID || !utf8.Valid(id) || strings.IndexByte("{[tf", id[0]) >= 0) {
		return c, newError(codeInvalidRequest, fmt.Sprintf("invalid request: 'id' must be a string or a number, of at most %d bytes", maxID))
	}
	if c.id = envelope.ID; err != nil || envelope.JSONRPC != "2.0" || envelope.Method == "" {
		return c, newError(codeInvalidRequest, `invalid request: send one object, not a batch, with "jsonrpc": "2.0" and a method's name`)
	}
	c.notification = c.id == nil
	if c.version == v10 && !slices.Contains([]string{"", "0.3", "1.0"}, askedVersion(header)) {
		return c, newError(codeVersion, "this A2A-Version is not supported: use 1.0 or 0.3")
	}

	if c.operation == opUnknown {
		return c, newError(codeMethodNotFound, fmt.Sprintf("method not found: %q", view.Clip(envelope.Method, 80)))
	}
	if err = c.decodeArguments(envelope.Params); c.send.request != nil {
		c.send.request.IdempotencyKey = header.Get("Idempotency-Key")
	}
	return c, err
}

func (c *call) decodeArguments(raw json.RawMessage) error {
	switch c.operation {
	case opSend, opStream:
		return c.decodeSend(raw)
	case opGet, opCancel, opSubscribe:
		return c.decodeTask(raw)
	case opList:
		return c.decodeList(raw)
	case opExtendedCard:
		return newError(pick(c.version, codeNoExtendedCard, codeUnsupported), "there is no extended card: the card is the whole of it")
	default:
		return c.decodePush(raw)
	}
}

// askedVersion is the major and minor version that a request names, or empty.
func askedVersion(header http.Header) string {
	numbers := strings.SplitN(header.Get(versionHeader), ".", 3)
	return strings.Join(numbers[:min(len(numbers), 2)], ".")
}

// pick chooses between what 0.3 and 1.0 have for the same thing.
func pick[T any](v version, old, current T) T {
	if v == v03 {
		return old
	}
	return current
}
