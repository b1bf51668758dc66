package e2e

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

type webhookAttempt struct {
	Attempt struct {
		Time            time.Time
		Duration, Error string
		Status          int
	}
	Delivery struct{ ID string }
}

func webhookAttempts(c *harness.Client, args ...string) []webhookAttempt {
	c.T.Helper()
	return harness.Command[struct{ Attempts []webhookAttempt }](c, append([]string{"webhook", "attempts"}, args...)...).Attempts
}

func TestWebhookResendIsDurableAndKeepsTheDelivery(t *testing.T) {
	t.Parallel()
	receiver, d := newWebhookReceiver(t), harness.Deploy(t, 1, webhookAllow+"  retrySchedule: [1ms]\n")
	gateway, webhooker := d.Gateway(), d.Webhooker()
	mission := gateway.Cancel(receiver.start(gateway.Client, gateway.Echo(), "hello"))
	first := receiver.answer(http.StatusInternalServerError)
	receiver.answer(http.StatusNotFound)
	awaitWebhook(gateway.Client, mission)
	table := regexp.MustCompile(`(?s)^TIME.*Z +` + mission.ID + ` +1 +1 +500 +\S+s +retry at .* 1 +2 +404 +\S+s +given up +the receiver answered 404\n$`)
	if got := gateway.CLI("webhook", "attempts", "--agent", "echo", "--since", "7d"); !table.MatchString(got.Stdout) {
		t.Errorf("got %+v", got)
	}

	webhooker.Kill()
	if got := gateway.CLI("webhook", "resend", "--failed-since", "1h"); got.Stdout != "Resending mission.canceled of mission "+mission.ID+", turn 1.\n" {
		t.Errorf("got %+v", got)
	}
	gateway.Restart()
	d.Webhooker()
	// The first answer fails too: a resend has the whole schedule again.
	receiver.answer(http.StatusInternalServerError)
	resent := receiver.answer(http.StatusOK)
	if state := awaitWebhook(gateway.Client, mission); state.DeliveredAt == nil || state.LastError != "" {
		t.Errorf("after the resend: %+v", state)
	}
	if got := gateway.CLI("webhook", "resend", "--failed-since", "2020-01-01"); !strings.HasPrefix(got.Stdout, "Nothing to resend") {
		t.Errorf("with no failure left: %+v", got)
	}

	if got := gateway.CLI("webhook", "resend", strings.ToUpper(mission.ID)); got.Code != 0 {
		t.Fatalf("got %+v", got)
	}
	for _, again := range []webhookRequest{resent, receiver.answer(http.StatusOK)} {
		if again.id != first.id || !bytes.Equal(again.body, first.body) {
			t.Errorf("first %s %s, then %s %s", first.id, first.body, again.id, again.body)
		}
	}
	if attempts := webhookAttempts(gateway.Client, mission.ID); attempts[3].Delivery.ID != first.id || attempts[3].Attempt.Status != http.StatusOK {
		t.Errorf("got %+v", attempts)
	}

	for cause, args := range map[string][]string{
		"either a mission's id": {"resend"},
		"is not a time":         {"resend", "--failed-since", "yesterday"},
		"delivery not found":    {"resend", mission.ID, "--turn", "2"},
		"not a member":          {"attempts", "--org", "0123456789abcdef"},
	} {
		if got := gateway.CLI(append([]string{"webhook"}, args...)...); got.Code == 0 || !strings.Contains(got.Stderr, cause) {
			t.Errorf("%s: got %+v, want %q", args, got, cause)
		}
	}
}

func TestWebhookListenPrintsWhatItNeedsAndWhatItVerified(t *testing.T) {
	t.Parallel()
	listen := harness.Start(t, nil, "webhook", "listen", "--listen", "127.0.0.1:0")
	server := harness.Serve(t, listen.Await(`(webhooks: .*)\n`))
	var webhook api.Webhook
	if err := json.Unmarshal([]byte(listen.Await(`"webhook": (.*)\n`)), &webhook); err != nil {
		t.Fatal(err)
	}
	start := func(input string) api.Mission {
		body := harness.JSON(api.StartRequest{Input: input, Webhook: &webhook})
		return harness.Decode[api.Mission](server.Do(http.MethodPost, harness.Missions(server.Echo()), body), http.StatusAccepted)
	}
	mission := start("genuine")
	listen.Await(`mission.completed, verified: mission ` + mission.ID + `, turn 1, delivery \w+\n.*genuine`)
	if state := awaitWebhook(server.Client, mission); state.DeliveredAt == nil {
		t.Errorf("got %+v", state)
	}

	webhook.Secret = "another"
	start("mis-signed")
	if listen.Await("refused a request.*does not match"); strings.Contains(listen.Output(), "mis-signed") {
		t.Error("an unverified delivery was printed")
	}
	listen.Stop()
}
