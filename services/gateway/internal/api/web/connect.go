package web

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	"connectrpc.com/connect"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
)

// admitted carries what a gate found through Connect's handler.
type admitted[Caller any] struct {
	writer  http.ResponseWriter
	request *http.Request
	caller  Caller
}

type admittedKey struct{}

// Procedure serves one procedure of the Connect protocol, once its caller is known and its body read.
// With an error, call's reply is dropped.
func Procedure[Caller, Request, Reply any](
	path string, call func(context.Context, Caller, *Request) (*Reply, error), options ...connect.HandlerOption,
) func(http.ResponseWriter, *http.Request, Caller, []byte) {
	handler := connect.NewUnaryHandlerSimple(path, func(ctx context.Context, request *Request) (*Reply, error) {
		gate := ctx.Value(admittedKey{}).(admitted[Caller])
		reply, err := call(ctx, gate.caller, request)
		if ExtendDeadline(gate.writer); err != nil {
			return nil, connectError(Refuse(gate.request, err))
		}
		return reply, nil
	}, options...)
	return func(w http.ResponseWriter, r *http.Request, caller Caller, body []byte) {
		inner := r.WithContext(context.WithValue(r.Context(), admittedKey{}, admitted[Caller]{w, r, caller}))
		inner.Body = io.NopCloser(bytes.NewReader(body))
		w.Header().Set("Cache-Control", "no-store")
		handler.ServeHTTP(w, inner)
	}
}

// WriteConnectError is [WriteError] in the form that Connect's clients read.
func WriteConnectError(w http.ResponseWriter, r *http.Request, err error) {
	_ = connect.NewErrorWriter().Write(w, r, connectError(Refuse(r, err))) // A client that has gone is no error of ours.
}

var codes = map[int]connect.Code{
	http.StatusBadRequest:            connect.CodeInvalidArgument,
	http.StatusUnauthorized:          connect.CodeUnauthenticated,
	http.StatusForbidden:             connect.CodePermissionDenied,
	http.StatusNotFound:              connect.CodeNotFound,
	http.StatusConflict:              connect.CodeFailedPrecondition,
	http.StatusRequestEntityTooLarge: connect.CodeInvalidArgument,
	http.StatusTooManyRequests:       connect.CodeResourceExhausted,
	http.StatusRequestTimeout:        connect.CodeUnavailable,
	http.StatusServiceUnavailable:    connect.CodeUnavailable,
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
