package manage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/budget"
)

// admitted carries what the router's gate found through Connect's handler.
type admitted struct {
	writer  http.ResponseWriter
	request *http.Request
	caller  directory.Caller
}

type admittedKey struct{}

// procedure serves one procedure behind the router's gate. With an error, call's reply is dropped.
func procedure[Request, Reply any](router *web.Router, path string, call func(context.Context, directory.Caller, *Request) (*Reply, error)) {
	handler := connect.NewUnaryHandlerSimple(path,
		func(ctx context.Context, request *Request) (*Reply, error) {
			gate := ctx.Value(admittedKey{}).(admitted)
			reply, err := call(ctx, gate.caller, request)
			if err == nil {
				// Until it is encoded, a reply's texts are the directory's own.
				err = budget.Hold(ctx, int64(proto.Size(any(reply).(proto.Message))))
				web.ExtendDeadline(gate.writer)
			}
			if err != nil {
				return nil, connectError(web.Refuse(gate.request, err))
			}
			return reply, nil
		},
		connect.WithReadMaxBytes(api.MaxBody),
		connect.WithCodec(strictJSON("json")),
		connect.WithCodec(strictJSON("json; charset=utf-8")))

	router.Handle("POST "+path, web.Account, func(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
		read := web.ReadBody
		if strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
			read = web.ReadText
		}
		body, err := read(w, r)
		if err != nil {
			return err
		}
		inner := r.WithContext(context.WithValue(r.Context(), admittedKey{}, admitted{w, r, caller}))
		inner.Body = io.NopCloser(bytes.NewReader(body))
		w.Header().Set("Cache-Control", "no-store")
		handler.ServeHTTP(w, inner)
		return nil
	})
}

var codes = map[int]connect.Code{
	http.StatusBadRequest:         connect.CodeInvalidArgument,
	http.StatusUnauthorized:       connect.CodeUnauthenticated,
	http.StatusForbidden:          connect.CodePermissionDenied,
	http.StatusNotFound:           connect.CodeNotFound,
	http.StatusConflict:           connect.CodeFailedPrecondition,
	http.StatusServiceUnavailable: connect.CodeUnavailable,
}

func connectError(refused *api.Error) *connect.Error {
	code, known := codes[refused.Status]
	switch {
	case refused.Code == directory.CodeTaken:
		code = connect.CodeAlreadyExists
	case refused.Status == http.StatusBadGateway:
		// Not unavailable, which clients retry blindly.
		return connect.NewError(connect.CodeUnknown, errors.New("cannot tell whether the change was stored: look before you repeat it"))
	case !known:
		code = connect.CodeInternal
	}
	return connect.NewError(code, refused)
}

// strictJSON refuses unknown fields, which Connect's own codec drops: a misspelled "limit" would
// lift the limit, and a misspelled "dryRun" would be no dry run. Its value is its name.
type strictJSON string

func (c strictJSON) Name() string { return string(c) }

func (strictJSON) Marshal(message any) ([]byte, error) {
	return protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message.(proto.Message))
}

func (strictJSON) Unmarshal(data []byte, message any) error {
	return protojson.Unmarshal(data, message.(proto.Message))
}
