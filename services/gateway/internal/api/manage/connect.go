package manage

import (
	"context"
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

// procedure serves one procedure behind the router's gate.
func procedure[Request, Reply any](router *web.Router, path string, call func(context.Context, directory.Caller, *Request) (*Reply, error)) {
	serve := web.Procedure(path,
		func(ctx context.Context, caller directory.Caller, request *Request) (*Reply, error) {
			reply, err := call(ctx, caller, request)
			if err != nil {
				return nil, err
			}
			// Until it is encoded, a reply's texts are the directory's own.
			return reply, budget.Hold(ctx, int64(proto.Size(any(reply).(proto.Message))))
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
		if err == nil {
			serve(w, r, caller, body)
		}
		return err
	})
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
