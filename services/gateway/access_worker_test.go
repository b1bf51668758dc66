package gateway

import rpc "github.com/houston/houston/internal/gen/workerv1/workerv1connect"

// No user's credential opens these. What a worker token opens is tested with runners, in e2e.
var _ = addRows(
	workerRow(rpc.WorkerServicePollProcedure), workerRow(rpc.WorkerServiceHeartbeatProcedure), workerRow(rpc.WorkerServiceAttendProcedure),
	workerRow(rpc.WorkerServiceWriteProcedure), workerRow(rpc.WorkerServiceReadProcedure),
)

func workerRow(procedure string) row {
	return row{route: "POST " + procedure, body: `{}`, expect: func(who, bool) string {
		return `401 {"code":"unauthenticated","message":"invalid or expired token"}`
	}}
}
