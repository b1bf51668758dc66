//go:build conformance

package conformance

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
)

var agents = flag.String("agents", "", "the conformance agents' programs, with spaces between")

func TestMain(m *testing.M) { harness.Main(m) }

var cases = []struct {
	name string
	run  func(*rig)
}{
	{"ServerKilledUnderLoad", serverKilledUnderLoad},
	{"ServerKilled", serverKilled},
	{"GatewayKilled", gatewayKilled},
	{"Blocking", blocking},
	{"Killed", killed},
	{"DiesAfterAStep", diesAfterAStep},
	{"HangUp", hangUp},
	{"Frozen", frozen},
	{"LossyProxy", lossyProxy},
	{"ChangedCode", changedCode},
	{"Waits", waits},
	{"Steps", steps},
	{"Turn", turn},
	{"Drain", drain},
	{"DrainTimeout", drainTimeout},
	{"SecondSignal", secondSignal},
	{"Cancel", cancel},
	{"NoWorker", noWorker},
	{"RevokedToken", revokedToken},
	{"WrongPool", wrongPool},
	{"ForwardProxy", forwardProxy},
}

func TestConformance(t *testing.T) {
	programs := strings.Fields(*agents)
	if len(programs) == 0 {
		t.Fatal("-agents names no program: run `make test-conformance`")
	}
	server := harness.Serve(t, "")
	for _, c := range cases {
		for _, program := range programs {
			t.Run(filepath.Base(program)+"-"+c.name, func(t *testing.T) {
				t.Parallel()
				c.run(newRig(t, program, server.Client))
			})
		}
	}
}
