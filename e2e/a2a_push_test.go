package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
)

// a2aPushed is a notification, which hangs until the test sends it a status.
type a2aPushed struct {
	path, body string
	header     http.Header
	status     chan int
}

type a2aReceiver struct {
	t       *testing.T
	url     string
	arrived chan a2aPushed
}

func a2aNewReceiver(t *testing.T) a2aReceiver {
	arrived := make(chan a2aPushed, 16)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		pushed := a2aPushed{r.URL.Path, string(body), r.Header, make(chan int, 1)}
		arrived <- pushed
		select {
		case status := <-pushed.status:
			w.WriteHeader(status)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return a2aReceiver{t, server.URL, arrived}
}

func (r a2aReceiver) answer(status int) a2aPushed {
	r.t.Helper()
	pushed := harness.Receive(r.t, r.arrived)
	pushed.status <- status
	return pushed
}

// a2aPushWords is how each version writes what a test says about push configs.
var a2aPushWords = map[a2aDialect]struct{ inSend, set, get, list, remove, config, id, scheme, listed, removed, task, contentType string }{
	a2aOld: {
		`{"blocking":true,"pushNotificationConfig":{%s}}`, "tasks/pushNotificationConfig/set", "tasks/pushNotificationConfig/get", "tasks/pushNotificationConfig/list",
		"tasks/pushNotificationConfig/delete", `{"taskId":"%s","pushNotificationConfig":{%s}}`, `{"id":"%s","pushNotificationConfigId":"%s"}`, `"schemes":["Bearer"]`,
		`[%s]`, `null`, `%s`, "application/json",
	},
	a2aNew: {
		`{"taskPushNotificationConfig":{%s}}`, "CreateTaskPushNotificationConfig", "GetTaskPushNotificationConfig", "ListTaskPushNotificationConfigs",
		"DeleteTaskPushNotificationConfig", `{"taskId":"%s",%s}`, `{"taskId":"%s","id":"%s"}`, `"scheme":"Bearer"`,
		`{"configs":[%s],"nextPageToken":""}`, `{}`, `{"task":%s}`, "application/a2a+json",
	},
}

func TestA2APush(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, quickRetry+loopConfig(mockmodel.Start(t, modesAsker), loopCRM(t)))
	a2aInBoth(t, "a question and its answer", server.Client, func(t *testing.T, p *a2aPeer) {
		words, receiver, stored := a2aPushWords[p.a2aDialect], a2aNewReceiver(t), openStorage(t, server.NATSURL())
		shown := `"id":"first-config","url":"` + receiver.url + `/s3cret-path","token":"s3cret-token","authentication":{` + words.scheme
		task := p.task(p.send, a2aMessage("ask", fmt.Sprintf(words.inSend, shown+`,"credentials":"s3cret-key"}`))).ID
		failed, retried := receiver.answer(http.StatusInternalServerError), receiver.answer(http.StatusOK)
		a2aSame(t, retried.body, fmt.Sprintf(words.task, p.call(p.get, a2aID(task)).Result))
		for name, want := range map[string]string{
			"X-A2A-Notification-Token": "s3cret-token", "Authorization": "Bearer s3cret-key", "Content-Type": words.contentType,
			"X-Houston-Delivery": failed.header.Get("X-Houston-Delivery"), "X-Houston-Signature": "",
		} {
			if got := retried.header.Get(name); got != want {
				t.Errorf("%s is %q, want %q", name, got, want)
			}
		}
		if secretIn(stored.dump(), "s3cret-path") || secretIn(stored.dump(), "s3cret-token") || secretIn(stored.dump(), "s3cret-key") {
			t.Error("a secret is stored in the clear")
		}

		first, second := fmt.Sprintf(words.config, task, shown+"}"), fmt.Sprintf(words.config, task, `"id":"second-config","url":"`+receiver.url+`/second"`)
		id := fmt.Sprintf(words.id, task, "first-config")
		a2aSame(t, string(p.call(words.set, second).Result), second)
		a2aSame(t, string(p.call(words.get, id).Result), first)
		a2aSame(t, string(p.call(words.list, id).Result), fmt.Sprintf(words.listed, first+","+second))
		for range 2 {
			a2aSame(t, string(p.call(words.remove, id).Result), words.removed)
		}
		p.call(words.get, id).refused(t, -32001, "config not found")
		p.call(words.list, fmt.Sprintf(words.id, "none", "")).refused(t, -32001, "task not found")
		p.call(words.set, fmt.Sprintf(words.config, task, `"url":"`+strings.Replace(receiver.url, "http", "ftp", 1)+`"`)).refused(t, -32602, "url")

		p.task(p.send, a2aMessage("The third.", p.wait, a2aMember("taskId", task)))
		if last := receiver.answer(http.StatusOK); last.path != "/second" || !strings.Contains(last.body, "You said: The third.") || last.header.Get("Authorization") != "" {
			t.Errorf("after the answer, %s got %s", last.path, last.body)
		}
		stored.requireIn("second-config", ".queue")
		deleteMission(&p.Client, p.mission(task))
		for _, text := range []string{"first-config", "second-config", "pushConfig"} {
			stored.awaitOnly(text)
		}
	}, "--model", "anthropic/m", "--mcp", "crm")
}

func TestA2APushOutlivesEveryProcessButNotItsConfig(t *testing.T) {
	t.Parallel()
	d, receiver, words := harness.Deploy(t, 1, quickRetry), a2aNewReceiver(t), a2aPushWords[a2aNew]
	gateway := d.Gateway()
	p := a2aNewPeer(t, gateway.Client, a2aNew, "--program", "echo")
	task := p.task(p.send, a2aMessage("hello", `{"returnImmediately":true,"taskPushNotificationConfig":{"id":"kept","url":"`+receiver.url+`/kept"}}`)).ID
	p.call(words.set, fmt.Sprintf(words.config, task, `"id":"gone","url":"`+receiver.url+`/gone"`))

	// The turn ends while no gateway is up, and a new one has no index.
	gateway.Kill()
	stored := openStorage(t, d.NATS.URLs())
	d.Runner()
	harness.Eventually(t, "the turn has ended", func() bool { return len(stored.holding("STATUS_COMPLETED")) > 0 })
	p.Client = *d.Gateway().Client
	harness.Eventually(t, "the deliveries are opened", func() bool { return len(stored.holding("pushConfig")) == 2 })
	p.call(words.remove, fmt.Sprintf(words.id, task, "gone"))

	webhooker := d.Webhooker()
	cut := harness.Receive(t, receiver.arrived)
	webhooker.Kill()
	d.Webhooker()
	again := receiver.answer(http.StatusOK)
	if cut.path != "/kept" || again.path != "/kept" || again.body != cut.body || !json.Valid([]byte(again.body)) || len(receiver.arrived) > 0 {
		t.Errorf("got %+v, then %+v, and %d more", cut, again, len(receiver.arrived))
	}
}

func TestA2APushIsResentToWhereItsConfigPointsNow(t *testing.T) {
	t.Parallel()
	server, receiver, words := harness.Serve(t, webhookAllow+"  retrySchedule: [1ms]\n"), a2aNewReceiver(t), a2aPushWords[a2aNew]
	p := a2aNewPeer(t, server.Client, a2aNew, "--program", "echo")
	config := func(id, name string) string {
		return `"id":"` + id + `","url":"` + receiver.url + "/" + name + `","token":"` + name + `"`
	}
	await := func(attempts int) {
		harness.Eventually(t, "the attempts are recorded", func() bool { return len(webhookAttempts(server.Client)) == attempts })
	}
	resend := func(want string, args ...string) {
		t.Helper()
		if got := server.CLI(append([]string{"webhook", "resend"}, args...)...); !strings.Contains(got.Stdout+got.Stderr, want) {
			t.Fatalf("resend %s: got %+v, want %q", args, got, want)
		}
	}
	task := p.task(p.send, a2aMessage("hello", fmt.Sprintf(words.inSend, config("a", "old")))).ID
	first := harness.Receive(t, receiver.arrived)
	p.call(words.set, fmt.Sprintf(words.config, task, config("a", "new")))
	first.status <- http.StatusNotFound
	again := func(what string, got a2aPushed) {
		t.Helper()
		if got.path != "/new" || got.header.Get("A2A-Notification-Token") != "new" || got.body != first.body ||
			got.header.Get("X-Houston-Delivery") != first.header.Get("X-Houston-Delivery") {
			t.Errorf("%s is %+v, after %+v", what, got, first)
		}
	}
	again("the retry", receiver.answer(http.StatusInternalServerError))
	await(2)

	resend("turn 1, as an A2A push notification.", "--failed-since", "1h")
	again("what was given up", receiver.answer(http.StatusOK))
	await(3)
	resend("turn 1, as an A2A push notification.", task)
	again("the task's resend", receiver.answer(http.StatusInternalServerError))
	receiver.answer(http.StatusInternalServerError)
	await(5)

	p.call(words.remove, fmt.Sprintf(words.id, task, "a"))
	resend("Nothing to resend", "--failed-since", "1h")
	resend("delivery not found", task)
}
