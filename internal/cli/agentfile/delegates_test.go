package agentfile

import (
	"strings"
	"testing"
)

func TestADelegateIsFoundByTheClosestName(t *testing.T) {
	known := roster{{Id: "local", Name: "Billing"}, {Id: "billing", Name: "billing"}, {Id: "desk", Name: "Help desk"}, {Id: "old", Name: "Billing (old)"}}
	for given, want := range map[string]string{
		"Billing": "local", " billing ": "billing", "HELP DESK": "desk", "help": "desk", "00000000000000B2": "00000000000000b2", "unknown": "unknown", "": "",
	} {
		got := []string{given}
		if err := known.resolve(got); err != nil || got[0] != want {
			t.Errorf("%q gave %q, %v", given, got, err)
		}
	}
	if err := known.resolve([]string{"BILLING"}); err == nil || !strings.Contains(err.Error(), `2 agents, yours or remote, match "BILLING"`) {
		t.Errorf("a name that fits a local and a remote agent gave %v", err)
	}
}
