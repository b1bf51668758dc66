package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
)

func TestServicesStartBeforeNATSAndInit(t *testing.T) {
	t.Parallel()
	delivered := make(chan string, 16)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { delivered <- r.Header.Get("X-Houston-Event") }))
	defer receiver.Close()
	cluster := natstest.Start(t, 1)
	cluster.Stop(0)
	env := []string{
		"HOUSTON_NATS=" + cluster.URLs(), "HOUSTON_SECRET_KEY=" + natstest.SecretKey,
		"HOUSTON_CONFIG=" + harness.WriteConfig(t, "webhooks: {allow: [127.0.0.1]}"),
	}
	address := fmt.Sprintf("127.0.0.1:%d", natstest.FreePort(t))
	services := []*harness.Process{
		harness.Start(t, env, "gateway", "--data", t.TempDir(), "--listen", address),
		harness.Start(t, env, "runner", "--data", t.TempDir()),
		harness.Start(t, env, "webhooker"),
	}
	impatient := harness.Start(t, env, "runner", "--data", t.TempDir())
	client := &harness.Client{T: t, URL: "http://" + address}
	requireNotReady := func() {
		t.Helper()
		if got := client.Do(http.MethodGet, "/readyz", ""); got.Status != http.StatusServiceUnavailable {
			t.Fatalf("/readyz: %d %s", got.Status, got.Body)
		}
	}
	for _, service := range append(services, impatient) {
		service.Await("waiting for NATS")
	}
	requireNotReady()
	impatient.Stop()

	cluster.Restart(0)
	harness.Eventually(t, "all have connected", func() bool { return cluster.Servers[0].NATS().NumClients() >= len(services) })
	requireNotReady()

	dir := t.TempDir()
	result := harness.Run(t, env, "", "init", "--data", dir, "--nats-monitor", cluster.Monitors())
	operator, err := datadir.Read[directory.Credentials](datadir.Dir(dir), datadir.Credentials)
	if err != nil || result.Code != 0 {
		t.Fatalf("init: %+v (%v)", result, err)
	}
	client.Key = operator.APIKey
	for _, service := range services {
		service.Await("is ready")
	}
	for _, when := range []string{"after init", "after NATS restarted"} {
		body := harness.JSON(api.StartRequest{Input: when, Webhook: &api.Webhook{URL: receiver.URL}})
		harness.Eventually(t, "a mission is accepted "+when, func() bool {
			return client.Do(http.MethodPost, harness.Missions(client.Echo()), body, "Idempotency-Key", when).Status == http.StatusAccepted
		})
		if event := harness.Receive(t, delivered); event != "mission.completed" {
			t.Fatalf("%s: %s", when, event)
		}
		harness.Eventually(t, "the delivery is recorded", func() bool {
			return client.Get(missionList(client, client.Echo(), "").Missions[0]).Webhook.DeliveredAt != nil
		})
		cluster.Restart(0)
	}
}

func TestInitWaitsForNATS(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 3)
	for node := range cluster.Servers {
		cluster.Stop(node)
	}
	prepare := harness.Start(t, []string{"HOUSTON_SECRET_KEY=" + natstest.SecretKey}, "init", "--nats", cluster.URLs(), "--nats-monitor", cluster.Monitors(), "--data", t.TempDir())
	cluster.Restart(0)
	harness.Eventually(t, "init connects to a node with no quorum", func() bool { return cluster.Servers[0].NATS().NumClients() > 0 })
	cluster.Restart(1)
	cluster.Restart(2)
	if prepare.Await("replicas 3"); prepare.Wait() != 0 {
		t.Errorf("init printed %s", prepare.Output())
	}
}
