package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/ops/pace"
)

// A request gets this much more time for each byte.
const timePerByte = time.Second / 100_000

// gateways sends a worker's requests, and moves to the next URL after a failure.
type gateways struct {
	urls    []string
	current atomic.Int64
	token   string
	http    *http.Client
	log     *slog.Logger
	warning rate.Sometimes
	// halt ends the worker when its token is refused.
	halt context.CancelCauseFunc
}

// refusal is an answer that asking again would not change.
type refusal struct {
	status  int
	Message string `json:"message"`
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the gateway answered %d: %s", r.status, r.Message)
}

func newGateways(w *Worker, halt context.CancelCauseFunc) (*gateways, error) {
	g := &gateways{token: strings.TrimSpace(w.Token), http: w.HTTP, log: w.Logger, warning: rate.Sometimes{Interval: 30 * time.Second}, halt: halt}
	for address := range strings.FieldsSeq(strings.ReplaceAll(w.URL, ",", " ")) {
		if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
			return nil, fmt.Errorf("%q is no gateway's URL: HOUSTON_URL begins with http:// or https://", address)
		}
		g.urls = append(g.urls, strings.TrimRight(address, "/"))
	}
	if len(g.urls) == 0 {
		return nil, errors.New("the worker has no URL: set HOUSTON_URL")
	}
	return g, nil
}

// insist sends a request until it is answered or refused, or ctx ends.
func (g *gateways) insist(ctx context.Context, method string, patience time.Duration, request, response proto.Message) error {
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, 500*time.Millisecond) {
		err := g.send(ctx, method, patience, request, response)
		if _, refused := errors.AsType[*refusal](err); err == nil || refused {
			return err
		}
		if !pace.Pause(ctx, wait/2+rand.N(wait/2)) {
			return context.Cause(ctx)
		}
	}
}

// attend keeps a request open until ctx ends, so that a gateway sees at once if this process dies. Its
// failures say nothing about the other requests, since a proxy may only dislike long ones.
func (g *gateways) attend(ctx context.Context, request *workerv1.AttendRequest) {
	const redialEvery = 200 * time.Millisecond
	for failures := int64(0); ctx.Err() == nil; {
		request.Number++
		body, _ := protojson.Marshal(request) // If it cannot be encoded, neither can a poll, which says so.
		began := time.Now()
		timed, cancel := context.WithTimeout(ctx, 30*time.Second)
		_ = g.post(timed, (g.current.Load()+failures)%int64(len(g.urls)), "Attend", body, &workerv1.AttendResponse{})
		cancel()
		if failures++; time.Since(began) > redialEvery {
			failures = 0
		}
		pace.Pause(ctx, redialEvery-time.Since(began))
	}
}

func (g *gateways) send(ctx context.Context, method string, patience time.Duration, request, response proto.Message) error {
	body, err := protojson.Marshal(request)
	if err != nil {
		return &refusal{http.StatusBadRequest, err.Error()}
	}
	timed, cancel := context.WithTimeout(ctx, patience+time.Duration(len(body))*timePerByte)
	defer cancel()
	used := g.current.Load()
	err = g.post(timed, used, method, body, response)
	if answer, refused := errors.AsType[*refusal](err); refused && (answer.status == http.StatusUnauthorized || answer.status == http.StatusForbidden) {
		g.halt(answer)
	} else if err != nil && !refused && ctx.Err() == nil {
		g.current.CompareAndSwap(used, (used+1)%int64(len(g.urls)))
		g.http.CloseIdleConnections() // They may be as dead, and each would cost a heartbeat.
		g.warning.Do(func() { g.log.Warn("the worker cannot reach a gateway, and keeps trying", "error", err) })
	}
	return err
}

func (g *gateways) post(ctx context.Context, gateway int64, method string, body []byte, response proto.Message) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.urls[gateway]+"/houston.worker.v1.WorkerService/"+method, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+g.token)
	request.Header.Set("Content-Type", "application/json")
	answer, err := g.http.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if body, err = io.ReadAll(answer.Body); err != nil {
		return err
	}
	if answer.StatusCode == http.StatusOK {
		return protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(body, response)
	}
	refused := &refusal{answer.StatusCode, http.StatusText(answer.StatusCode)}
	_ = json.Unmarshal(body, refused) // A proxy's error is not JSON.
	switch answer.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		return refused
	default:
		return errors.New(refused.Error())
	}
}
