package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

// The program runs until the file that its input names exists.
const drainPrograms = `
programs:
  gated: {command: [sh, -c, 'gate=$(cat); echo $$; until [ -e "$gate" ]; do sleep 0.05; done; echo finished']}
`

func drainStartGated(t *testing.T, gateway *harness.Server) (mission api.Mission, open func()) {
	t.Helper()
	gate := filepath.Join(t.TempDir(), "gate")
	return gateway.Start(gateway.CreateAgent("gated", "--program", "gated"), gate), func() {
		if err := os.WriteFile(gate, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func drainBegin(runner *harness.Process) {
	runner.Signal(syscall.SIGTERM)
	runner.Await("is draining")
}

func TestDrainHandsAModelTurnOverBetweenSteps(t *testing.T) {
	t.Parallel()
	gate := mockmcp.NewGate()
	tools := mockmcp.Start(t, mockmcp.Tool{Name: "pay", Run: gate.Run})
	pay := []mockmodel.ToolCall{{Name: "bank__pay"}}
	model := mockmodel.Start(t, mockmodel.Script(pay, pay))
	deployment := harness.Deploy(t, 1, fmt.Sprintf("providers: {mock: {kind: anthropic, baseUrl: %q}}\nmcpServers: {bank: {url: %q}}",
		model.BaseURL(mockmodel.Anthropic), tools.URL))
	first, gateway := deployment.Runner("--drain-timeout", "1h"), deployment.Gateway()
	mission := gateway.Start(gateway.CreateAgent("payer", "--model", "mock/any", "--mcp", "bank"), "Pay twice")

	harness.Receive(t, gate.Arrived)
	drainBegin(first)
	gate.Open()
	if code, got := first.Wait(), gateway.Get(mission); code != 0 || got.Status != api.Running || model.Calls() != 1 {
		t.Fatalf("the runner exited with %d after %d model calls, and left %+v", code, model.Calls(), got)
	}

	deployment.Runner()
	if got := gateway.Finish(mission); got.Result != "pay done\npay done" || len(tools.Calls("pay")) != 2 || model.Calls() != 3 {
		t.Errorf("after %d tool calls and %d model calls: %+v", len(tools.Calls("pay")), model.Calls(), got)
	}
}

func TestDrainWaitsForAProgramAndTakesNoMore(t *testing.T) {
	t.Parallel()
	deployment := harness.Deploy(t, 1, drainPrograms)
	runner, gateway := deployment.Runner("--drain-timeout", "1h"), deployment.Gateway()
	mission, open := drainStartGated(t, gateway)
	gateway.Events(mission, 0).Until(api.FrameText)

	drainBegin(runner)
	later := gateway.Start(gateway.Echo(), "later")
	open()
	if code, got := runner.Wait(), gateway.Get(mission); code != 0 || !strings.HasSuffix(got.Result, "finished\n") {
		t.Errorf("the runner exited with %d, and left %+v", code, got)
	}
	if got := gateway.Get(later); got.Status != api.Running {
		t.Errorf("the draining runner took %+v", got)
	}
	deployment.Runner()
	if got := gateway.Finish(later); got.Result != "later" {
		t.Errorf("the next runner gave %+v", got)
	}
}

func TestDrainStopsAProgramAtTheTimeout(t *testing.T) {
	t.Parallel()
	deployment := harness.Deploy(t, 1, drainPrograms)
	runner, gateway := deployment.Runner("--drain-timeout", "200ms"), deployment.Gateway()
	mission, _ := drainStartGated(t, gateway)
	pid := firstLinePID(t, gateway.Events(mission, 0))
	deployment.Runner()

	runner.Stop()
	if !processIsGone(pid) {
		t.Error("the program outlived its runner")
	}
	if got := gateway.Finish(mission); got.Status != api.Failed || !strings.Contains(got.Error, "outcome is unknown") {
		t.Errorf("got %+v", got)
	}
}

func TestDrainClosesAGatewaysStreams(t *testing.T) {
	t.Parallel()
	deployment := harness.Deploy(t, 1, drainPrograms)
	deployment.Runner()
	leaving, staying := deployment.Gateway(), deployment.Gateway()
	mission, open := drainStartGated(t, leaving)
	before := leaving.Events(mission, 0)
	before.Until(api.FrameText)
	// A whole body, unlike a stream, tells a clean close from a broken connection.
	response, err := leaving.Send(http.MethodGet, harness.Path(mission)+"/events", "")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()

	leaving.Stop()
	if _, err := io.ReadAll(response.Body); err != nil {
		t.Errorf("the stream broke, and was not closed: %v", err)
	}
	before.Rest()
	open()
	seen := slices.Concat(before.Frames, staying.Events(mission, before.LastID).Rest())
	if replay := staying.Events(mission, 0).Rest(); !reflect.DeepEqual(seen, replay) || !strings.HasSuffix(harness.Fold(t, seen), "finished\n") {
		t.Errorf("the client saw %s\na replay has   %s", harness.JSON(seen), harness.JSON(replay))
	}
}
