package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

const (
	webhookSecret = "s3cret-key"
	webhookAllow  = "webhooks:\n  allow: [127.0.0.1]\n"
)

// webhookReceiver listens on loopback, at a URL that holds a secret.
type webhookReceiver struct {
	t       *testing.T
	url     string
	arrived chan webhookRequest
}

// webhookRequest hangs until the test sends it a status.
type webhookRequest struct {
	client.WebhookEvent
	id     string
	body   []byte
	at     time.Time
	status chan int

	traceparent string
}

func newWebhookReceiver(t *testing.T) *webhookReceiver {
	receiver := &webhookReceiver{t: t, arrived: make(chan webhookRequest, 16)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		event, err := client.VerifyWebhook(webhookSecret, r.Header, body)
		if err != nil {
			t.Error(err)
		}
		request := webhookRequest{WebhookEvent: event, id: r.Header.Get("X-Houston-Delivery"), body: body, at: time.Now(), status: make(chan int, 1)}
		request.traceparent = r.Header.Get("Traceparent")
		receiver.arrived <- request
		select {
		case status := <-request.status:
			w.WriteHeader(status)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	receiver.url = server.URL + "/hook?token=s3cret-token"
	return receiver
}

func (r *webhookReceiver) start(c *harness.Client, agent, input string, headers ...string) api.Mission {
	r.t.Helper()
	request := api.StartRequest{Input: input, Webhook: &api.Webhook{URL: r.url, Secret: webhookSecret}}
	return harness.Decode[api.Mission](c.Do(http.MethodPost, harness.Missions(agent), harness.JSON(request), headers...), http.StatusAccepted)
}

func (r *webhookReceiver) answer(status int) webhookRequest {
	r.t.Helper()
	request := harness.Receive(r.t, r.arrived)
	request.status <- status
	return request
}

// awaitWebhook waits until a mission's delivery has succeeded or was given up.
func awaitWebhook(c *harness.Client, mission api.Mission) (state api.WebhookState) {
	c.T.Helper()
	harness.Eventually(c.T, "the delivery has finished", func() bool {
		state = *c.Get(mission).Webhook
		return state.DeliveredAt != nil || state.LastError != ""
	})
	return state
}

func TestWebhookFiresForEachEndingAndEachTurn(t *testing.T) {
	t.Parallel()
	receiver, d := newWebhookReceiver(t), harness.Deploy(t, 1, webhookAllow)
	gateway := d.Gateway()
	d.Webhooker()

	// With no runner up, the turn is still there to cancel.
	mission := gateway.Cancel(receiver.start(gateway.Client, gateway.Echo(), "first"))
	canceled := harness.Receive(t, receiver.arrived)
	want := `"webhook":{"url":"` + receiver.url + `","deliveredAt":null,"lastError":""}`
	if got := gateway.Do(http.MethodGet, harness.Path(mission), "").Body; !strings.Contains(got, want) || strings.Contains(got, webhookSecret) {
		t.Errorf("before the answer: got %s, want %s in it", got, want)
	}
	canceled.status <- http.StatusOK
	if state := awaitWebhook(gateway.Client, mission); state.DeliveredAt == nil || canceled.Event != "mission.canceled" {
		t.Errorf("got %s, and then %+v", canceled.body, state)
	}

	d.Runner()
	gateway.Reply(mission, "second")
	completed := harness.Receive(t, receiver.arrived)
	shown := gateway.Get(mission)
	if shown.Webhook.DeliveredAt != nil {
		t.Error("the second turn shows the first one's delivery")
	}
	shown.Webhook, shown.OrgSlug = nil, gateway.PersonalOrg
	if completed.Event != "mission.completed" || completed.id == canceled.id || shown.Turn != 2 || harness.JSON(completed.Mission) != harness.JSON(shown) {
		t.Errorf("delivery %s after %s: got %s, want the mission %s", completed.id, canceled.id, completed.body, harness.JSON(shown))
	}
	completed.status <- http.StatusOK
}

func TestWebhookURLIsCheckedAtCreation(t *testing.T) {
	t.Parallel()
	receiver, server := newWebhookReceiver(t), harness.Serve(t, "")
	for url, cause := range map[string]string{
		receiver.url: "must begin with https://",
		strings.Replace(receiver.url, "http:", "https:", 1): "loopback",
	} {
		got := server.Do(http.MethodPost, harness.Missions(server.Echo()), harness.JSON(api.StartRequest{Input: "x", Webhook: &api.Webhook{URL: url}}))
		if got.Status != http.StatusBadRequest || !strings.Contains(got.Body, cause) || !strings.Contains(got.Body, "webhooks.allow") {
			t.Errorf("%s: got %d %s", url, got.Status, got.Body)
		}
	}
}

func TestWebhookSurvivesAKillBeforeItsDelivery(t *testing.T) {
	t.Parallel()
	receiver, server := newWebhookReceiver(t), harness.Serve(t, webhookAllow)
	mission := receiver.start(server.Client, server.Echo(), "hello")
	unanswered := harness.Receive(t, receiver.arrived)
	server.Restart()
	if again := receiver.answer(http.StatusOK); again.id != unanswered.id || !bytes.Equal(again.body, unanswered.body) {
		t.Errorf("got %s %s, and then %s %s", unanswered.id, unanswered.body, again.id, again.body)
	}
	awaitWebhook(server.Client, mission)
	if attempts := webhookAttempts(server.Client, mission.ID); len(attempts) != 1 || attempts[0].Attempt.Status != http.StatusOK {
		t.Errorf("recorded %+v, want only the success", attempts)
	}
}

func TestWebhookOfAnEndingThatNoWebhookerSawIsDelivered(t *testing.T) {
	t.Parallel()
	receiver, d := newWebhookReceiver(t), harness.Deploy(t, 1, webhookAllow)
	gateway, runner := d.Gateway(), d.Runner()
	d.Webhooker().Kill()
	mission := gateway.Finish(receiver.start(gateway.Client, gateway.Echo(), "hello"))
	runner.Kill()
	gateway.Kill()
	d.Webhooker()
	if got := receiver.answer(http.StatusOK); got.Mission.ID != mission.ID || got.Mission.Result != mission.Result {
		t.Errorf("got %s", got.body)
	}
}

func TestWebhookScheduleSurvivesAKillBetweenRetries(t *testing.T) {
	t.Parallel()
	const wait = 3 * time.Second
	receiver, server := newWebhookReceiver(t), harness.Serve(t, webhookAllow+"  retrySchedule: [1ms, 3s, 1ms]\n")
	mission := receiver.start(server.Client, server.Echo(), "hello")
	requests := []webhookRequest{receiver.answer(501), receiver.answer(502)}
	harness.Eventually(t, "two attempts are recorded", func() bool { return len(webhookAttempts(server.Client, mission.ID)) == 2 })
	server.Restart()
	requests = append(requests, receiver.answer(503), receiver.answer(504))

	if state := awaitWebhook(server.Client, mission); state.LastError != "the receiver answered 504" || state.DeliveredAt != nil {
		t.Errorf("ended as %+v", state)
	}
	if waited := requests[2].at.Sub(requests[1].at); waited < wait {
		t.Errorf("the restart cut the wait to %s", waited)
	}
	attempts := webhookAttempts(server.Client, mission.ID)
	if len(attempts) != len(requests) {
		t.Fatalf("recorded %+v", attempts)
	}
	for i, request := range requests {
		if request.id != requests[0].id || !bytes.Equal(request.body, requests[0].body) || attempts[i].Attempt.Status != 501+i {
			t.Errorf("attempt %d: sent %s %s, and recorded %+v", i+1, request.id, request.body, attempts[i])
		}
		// The request arrived within its attempt, whose time is cut to the millisecond.
		attempt := attempts[i].Attempt
		took, err := time.ParseDuration(attempt.Duration)
		if err != nil || took <= 0 || request.at.Before(attempt.Time) || request.at.After(attempt.Time.Add(took+time.Millisecond)) ||
			attempt.Error != "the receiver answered "+strconv.Itoa(501+i) {
			t.Errorf("attempt %d arrived at %s, and is recorded as %+v", i+1, request.at, attempt)
		}
	}
	if server.Await("gave up on a webhook"); strings.Contains(server.Output(), "s3cret") {
		t.Error("a secret was logged")
	}
}
