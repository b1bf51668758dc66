package e2e

import (
	"net/http"
	"os"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

func TestOffersOfRunnersAddUp(t *testing.T) {
	t.Parallel()
	model := mockmodel.Start(t, func(_ *mockmodel.Request, a *mockmodel.Answer) { a.Text("from the model\n") })
	d := harness.Deploy(t, 1, "programs: {who: {command: [echo, private]}}\n"+
		"providers: {mock: {kind: anthropic, baseUrl: '"+model.BaseURL(mockmodel.Anthropic)+"'}}")
	gateway, first := d.Gateway(), d.Runner()
	writer := gateway.CreateAgent("writer", "--model", "mock/any")
	otherConfig := harness.WriteConfig(t, "programs: {who: {command: [echo, public], orgs: all}, extra: {command: [echo, extra]}}")
	other := d.Runner("--config", otherConfig)
	extra := gateway.CreateAgent("extra", "--program", "extra")
	answers := func(c *harness.Client, agent, want string) {
		t.Helper()
		if got := c.Finish(c.Start(agent, "go")); got.Result != want+"\n" {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
	answers(gateway.Client, writer, "from the model")
	answers(gateway.Client, extra, "extra")

	// A name that one runner opens to a tenant does not open another runner's program of that name.
	tenant := onboard(gateway.Client, "tenant@example.com")
	who := tenant.CreateAgent("who", "--program", "who")
	for range 8 {
		answers(tenant.Client, who, "public")
	}

	other.Stop()
	answers(gateway.Client, writer, "from the model")
	first.Stop()
	// What a runner has stopped offering goes with its restart, and takes nothing of another's along.
	if err := os.WriteFile(otherConfig, []byte("programs: {who: {command: [echo, public]}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	d.Runner("--config", otherConfig)
	harness.Eventually(t, "the program is withdrawn", func() bool { return gateway.CLI("agent", "create", "--name", "x", "--program", "extra").Code != 0 })
	if got := tenant.Do(http.MethodPost, harness.Missions(who), `{"input":"go"}`); got.Status != http.StatusConflict {
		t.Errorf("a program that was closed: %+v", got)
	}
	waiting := gateway.Start(writer, "go")
	d.Runner()
	if got := gateway.Finish(waiting); got.Status != api.Completed {
		t.Errorf("got %+v", got)
	}
}
