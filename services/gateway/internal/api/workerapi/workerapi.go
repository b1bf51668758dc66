// Package workerapi serves the worker protocol over Connect.
package workerapi

import (
	"cmp"
	"context"
	"math"
	"net/http"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	rpc "github.com/houston/houston/internal/gen/workerv1/workerv1connect"
	"github.com/houston/houston/internal/text/messagejson"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/workers"
)

// maxWrite holds the largest file, in base64.
const maxWrite = 48 << 20

// Mount adds every procedure as a route of its own.
func Mount(router *web.Router, service *workers.Service) {
	procedure(router, service, rpc.WorkerServicePollProcedure, api.MaxBody, service.Poll)
	procedure(router, service, rpc.WorkerServiceHeartbeatProcedure, api.MaxBody, service.Heartbeat)
	procedure(router, service, rpc.WorkerServiceAttendProcedure, api.MaxBody, service.Attend)
	procedure(router, service, rpc.WorkerServiceWriteProcedure, maxWrite, service.Write)
	procedure(router, service, rpc.WorkerServiceReadProcedure, api.MaxBody, service.Read)
}

// codec is Connect's own for JSON, but faster.
type codec struct{}

func (codec) Name() string { return "json" }

func (codec) Marshal(message any) ([]byte, error) {
	return messagejson.Append(make([]byte, 0, 1024), message.(proto.Message))
}

func (codec) Unmarshal(data []byte, message any) error {
	return messagejson.Unmarshal(data, message.(proto.Message))
}

func procedure[Request, Reply any](
	router *web.Router, service *workers.Service, path string, limit int, call func(context.Context, workers.Caller, *Request) (*Reply, error),
) {
	serve := web.Procedure(path, call, connect.WithCodec(codec{}), connect.WithReadMaxBytes(limit), connect.WithCompressMinBytes(math.MaxInt))
	tooLarge := refusal.Invalid("the request body is over %d MiB", limit>>20)
	router.Handle("POST "+path, web.Worker, func(w http.ResponseWriter, r *http.Request, _ directory.Caller) error {
		caller, err := service.Authenticate(r.Context(), web.Bearer(r))
		if err == nil {
			// Its memory counts as its organization's.
			err = router.Throttled(w, r, directory.Caller{OrgID: caller.Org}, func(w http.ResponseWriter, r *http.Request, _ directory.Caller) error {
				body, err := web.ReadUpTo(w, r, int64(limit), tooLarge)
				if err = cmp.Or(err, checkShape(r, body)); err == nil {
					serve(w, r, caller, body)
				}
				return err
			})
		}
		if err != nil {
			web.WriteConnectError(w, r, err)
		}
		return nil
	})
}
