// Package redeliver is the management API for webhook deliveries.
package redeliver

import (
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/eventlog"
	rpc "github.com/houston/houston/internal/gen/webhooksv1/webhooksv1connect"
	"github.com/houston/houston/services/gateway/internal/api/manage"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

// Mount adds a route for each procedure. Deliveries are read from their own log, not the index.
func Mount(router *web.Router, dir *directory.Directory, log *eventlog.Log) {
	s := service{directory: dir, log: log}
	manage.Procedure(router, rpc.WebhookServiceListAttemptsProcedure, s.listAttempts)
	manage.Procedure(router, rpc.WebhookServiceResendProcedure, s.resend)
	manage.Procedure(router, rpc.WebhookServiceResendFailedProcedure, s.resendFailed)
}
