package a2a

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

func TestRefusalsKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	const (
		goesOn = `; task T was accepted and is not canceled: get it, or subscribe to it"`
		info   = `"data":[{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":`
	)
	midnight := time.Date(2026, 7, 13, 0, 0, 0, 0, time.UTC)
	limit, crowded := refusal.MessageLimit(0, midnight, midnight.Add(-time.Hour)), refusal.RateLimited("too many streams", 1500*time.Millisecond)
	for _, test := range []struct {
		version version
		err     error
		want    string
	}{
		{v03, limit, `{"code":-32029,"message":"message limit reached","data":{"code":"message_limit","limit":0,"resetsAt":"2026-07-13T00:00:00.000Z"}}`},
		{v03, refusal.NoProvider("connect one"), `{"code":-32602,"message":"connect one","data":{"code":"no_provider"}}`},
		{v03, stream.ErrUnavailable, `{"code":-32603,"message":"the log is unavailable, and nothing was stored","data":{"code":"pool_unavailable","retryAfter":1}}`},
		{v03, stream.ErrOutcomeUnknown, `{"code":-32603,"message":"engine unavailable: cannot tell whether the write was stored; retry with the same Idempotency-Key","data":{"code":"engine_unavailable"}}`},
		{v03, refusal.QueueFull("%d are queued", 7), `{"code":-32029,"message":"7 are queued","data":{"code":"queue_full","retryAfter":5}}`},
		{v10, refusal.QueueFull("%d are queued", 7), `{"code":-32029,"message":"7 are queued",` + info + `"QUEUE_FULL","domain":"houston","metadata":{"code":"queue_full","retryAfter":"5"}}]}`},
		{v03, refusal.ErrAgentBusy, `{"code":-32000,"message":"the agent is busy with another turn","data":{"code":"agent_busy","retryAfter":1}}`},
		{v03, errors.New("a secret"), `{"code":-32603,"message":"internal error"}`},
		{v03, lostTask{"T", crowded}, `{"code":-32029,"message":"too many streams` + goesOn + `,"data":{"code":"rate_limited","retryAfter":2,"taskId":"T"}}`},
		{v03, lostTask{"T", stream.ErrUnavailable}, `{"code":-32603,"message":"the log is unavailable` + goesOn + `,"data":{"code":"pool_unavailable","retryAfter":1,"taskId":"T"}}`},
		{v03, lostTask{"T", context.Canceled}, `{"code":-32603,"message":"the gateway is shutting down or you have lost access` + goesOn + `,"data":{"code":"interrupted","taskId":"T"}}`},
		{v10, lostTask{"T", refusal.ErrMissionNotFound}, `{"code":-32001,"message":"task not found",` + info + `"TASK_NOT_FOUND","domain":"a2a-protocol.org"}]}`},
		{v10, lostTask{"T", crowded}, `{"code":-32029,"message":"too many streams` + goesOn + `,` + info + `"RATE_LIMITED","domain":"houston","metadata":{"code":"rate_limited","retryAfter":"2","taskId":"T"}}]}`},
		{v10, limit, `{"code":-32029,"message":"message limit reached",` + info + `"MESSAGE_LIMIT","domain":"houston","metadata":{"code":"message_limit","limit":"0","resetsAt":"2026-07-13T00:00:00Z"}}]}`},
	} {
		got, err := json.Marshal(translate(httptest.NewRequest(http.MethodPost, "/", nil), test.err).wire(test.version))
		if err != nil || string(got) != test.want {
			t.Errorf("%v:\n got %s (%v)\nwant %s", test.err, got, err, test.want)
		}
	}
}

func TestAWaitingClientHearsSomething(t *testing.T) {
	t.Parallel()
	const answer = `{"jsonrpc":"2.0","id":1,"result":"done"}` + "\n"
	synctest.Test(t, func(t *testing.T) {
		w := httptest.NewRecorder()
		reply := newReply(w, nil, call{method: method{operation: opSend}, id: json.RawMessage("1")})
		stop := web.Pad(reply.w, maxSilence)
		time.Sleep(5 * time.Second)
		stop()
		reply.result("done")
		if w.Body.String() != "\n\n"+answer || !w.Flushed || w.Result().Header.Get("Content-Type") != "application/json" {
			t.Errorf("a send got %q with %v", w.Body, w.Header())
		}

		w = httptest.NewRecorder()
		reply = newReply(w, nil, call{method: method{operation: opStream}, id: json.RawMessage("1")})
		reply.result("done")
		time.Sleep(5 * time.Second)
		reply.close()
		if w.Body.String() != "data: "+answer+"\n: idle\n\n: idle\n\n" {
			t.Errorf("a stream got %q", w.Body)
		}
	})
}
