package webhooker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/client"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

const standardSecret = "whsec_c2VjcmV0IG9mIHRoZSB3ZWJob29rZXIncyB0ZXN0"

func TestEachEndingFiresWithItsOwnDeliveryID(t *testing.T) {
	t.Parallel()
	r := newRig(t, natstest.Start(t, 1), "")
	url, requests := receiver(t)
	silent := r.mission("", "")
	silent.complete("webhook") // Stored as "result":"webhook", which is no webhook.
	r.start()

	m, seen := r.mission(url, ""), map[string]bool{}
	for _, c := range []struct {
		end          events.End
		status, text string
	}{
		{events.End{Status: eventsv1.Status_STATUS_COMPLETED, Result: "<b>né</b>"}, "completed", "result"},
		{events.End{Status: eventsv1.Status_STATUS_FAILED, Error: "<b>né</b>"}, "failed", "error"},
		{events.End{Status: eventsv1.Status_STATUS_CANCELED}, "canceled", ""},
	} {
		ending := m.end(c.end).Event
		got := answer(t, requests, http.StatusOK)
		const layout = "2006-01-02T15:04:05.000Z"
		mission := map[string]any{
			"id": m.id, "agentSlug": m.agent.ID, "orgSlug": r.org, "conversationId": m.carried.GetConversationId(), "status": c.status,
			"turn": float64(m.turn), "createdAt": m.carried.GetCreatedAt().AsTime().Format(layout), "completedAt": ending.GetTime().AsTime().Format(layout),
		}
		if c.text != "" {
			mission[c.text] = "<b>né</b>"
		}
		var body map[string]any
		if err := json.Unmarshal(got.body, &body); err != nil || !reflect.DeepEqual(body, map[string]any{"event": "mission." + c.status, "mission": mission}) {
			t.Errorf("got %s, want the mission %v", got.body, mission)
		}
		id := got.header.Get("X-Houston-Delivery")
		if id == "" || seen[id] || got.header.Get("X-Houston-Event") != "mission."+c.status ||
			got.header.Get("Content-Type") != "application/json" || got.header.Get("X-Houston-Signature") != "" {
			t.Errorf("%s: headers %v", c.status, got.header)
		}
		seen[id] = true
		m.await(m.turn, settled)
		if at, lastError, err := deliveries.State(t.Context(), r.log, m.agent, m.id, m.turn); at == nil || lastError != "" {
			t.Errorf("%s: state %v, %q, %v", c.status, at, lastError, err)
		}
	}
	if _, err := deliveries.Head(t.Context(), r.log, silent.key(1)); !errors.Is(err, stream.ErrNotFound) {
		t.Errorf("a mission with no webhook has a delivery: %v", err)
	}
}

func TestALargeResultIsSignedAndSentTheSameEachTime(t *testing.T) {
	t.Parallel()
	r := newRig(t, natstest.Start(t, 1), "[1ms]")
	url, requests := receiver(t)
	result := strings.Repeat("0123456789é\n", 200_000)
	// Two at once, so that one finds the lane of large endings taken.
	r.mission(url, standardSecret).complete(result)
	r.mission(url, standardSecret).complete(result)
	r.start()
	reference, err := standardwebhooks.NewWebhook(standardSecret)
	if err != nil {
		t.Fatal(err)
	}
	bodies := map[string][][]byte{}
	for range 4 {
		got := answer(t, requests, http.StatusInternalServerError)
		if err := reference.Verify(got.body, got.header); err != nil {
			t.Errorf("the Standard Webhooks library: %v", err)
		}
		if event, err := client.VerifyWebhook(standardSecret, got.header, got.body); err != nil || event.Mission.Result != result {
			t.Errorf("our verifier: %v, with %d bytes of result", err, len(event.Mission.Result))
		}
		id := got.header.Get("X-Houston-Delivery")
		bodies[id] = append(bodies[id], got.body)
	}
	for id, sent := range bodies {
		if len(sent) != 2 || !bytes.Equal(sent[0], sent[1]) {
			t.Errorf("delivery %s was not sent twice alike", id)
		}
	}
}

func TestInstancesAgreeOnTheCount(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		r := newRig(t, cluster, "[1ms, 1ms, 1ms, 1ms, 1ms]")
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
		for range 3 {
			r.start()
		}
		var missions []*mission
		for range 8 {
			m := r.mission(url, "")
			m.complete("done")
			missions = append(missions, m)
		}
		for _, m := range missions {
			last := m.await(1, settled)
			var counts []uint32
			for message, err := range r.log.Deliveries.Range(t.Context(), m.key(1).Subject(), 0, last.Position) {
				if err != nil {
					t.Fatal(err)
				}
				counts = append(counts, deliveries.Decode(message).GetDelivery().GetAttempts())
			}
			if !reflect.DeepEqual(counts, []uint32{0, 1, 2, 3, 4, 5, 6}) || last.GetDelivery().GetLastError() != "the receiver answered 502" {
				t.Errorf("counted %v, and ended as %v", counts, last.GetDelivery())
			}
		}
	})
}

func TestALateRetryLeavesALaterTurnAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, natstest.Start(t, 1), "[1ms]")
	url, requests := receiver(t)
	r.start()
	m := r.mission(url, "")
	m.complete("first")
	answer(t, requests, http.StatusInternalServerError)
	retry := receive(t, requests)
	m.complete("second")
	answer(t, requests, http.StatusOK)
	m.await(2, settled)
	retry.answer <- http.StatusInternalServerError
	if first := m.await(1, settled); first.GetDelivery().GetLastError() == "" || !bytes.Contains(retry.body, []byte(`"result":"first"`)) {
		t.Errorf("turn 1 ended as %v, after sending %s", first.GetDelivery(), retry.body)
	}
	if at, lastError, err := deliveries.State(t.Context(), r.log, m.agent, m.id, 2); at == nil || lastError != "" {
		t.Errorf("turn 2: %v, %q, %v", at, lastError, err)
	}
	if latest, err := deliveries.OfTurn(t.Context(), r.log, m.key(0)); len(latest) != 1 || latest[0] != m.key(2) {
		t.Errorf("the latest deliveries are %v, %v", latest, err)
	}
}

func TestRunRefusesAnotherDeploymentsKey(t *testing.T) {
	t.Parallel()
	options := newRig(t, natstest.Start(t, 1), "").options()
	options.SecretKey = strings.Repeat("ab", 32)
	if err := Run(t.Context(), options); err == nil || !strings.Contains(err.Error(), "HOUSTON_SECRET_KEY") {
		t.Errorf("got %v", err)
	}
}

func TestEveryJobIsAcknowledgedInTheEnd(t *testing.T) {
	t.Parallel()
	r := newRig(t, natstest.Start(t, 1), "[1ms]")
	r.start()
	r.mission("", "").complete("no webhook")
	m := r.mission(serve(t, http.NotFound), "")
	m.complete("given up")
	m.await(1, settled)

	js, err := jetstream.New(r.log.Conn)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for _, stream := range []string{"HOUSTON_LOG_0", "HOUSTON_DELIVERIES"} {
		for left := true; left; pace.Pause(ctx, 10*time.Millisecond) { // An acknowledgement gives no signal.
			queue, err := js.Consumer(ctx, stream, jobs.Webhookers)
			if err != nil {
				t.Fatalf("%s still has jobs: %v", stream, err)
			}
			left = queue.CachedInfo().NumAckPending > 0 || queue.CachedInfo().NumPending > 0
		}
	}
}
