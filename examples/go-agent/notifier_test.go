package main

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
)

func TestATakeoverAfterTheNoticeSendsNoOther(t *testing.T) {
	turn, sent := runtimetest.New(&eventsv1.Started{Input: "lunch"}), ""
	agent := notifier{func(_ context.Context, notice string) error { sent += notice; return nil }}
	for ; turn.Info().Attempt <= 2; turn = turn.TakeOver() {
		if outcome, err := agent.Run(t.Context(), turn); err != nil || outcome.Result != "Sent." || turn.Streamed() != "Sent." || sent != "lunch" {
			t.Errorf("attempt %d sent %q, and gave %+v and %v", turn.Info().Attempt, sent, outcome, err)
		}
	}
}

func TestACrashWhileSendingIsNotRepeated(t *testing.T) {
	turn, sent := runtimetest.New(&eventsv1.Started{Input: "lunch"}), 0
	agent := notifier{func(context.Context, string) error {
		sent++
		turn.Break(errors.New("killed")) // Nothing more is stored.
		return nil
	}}
	_, _ = agent.Run(t.Context(), turn)
	if _, err := agent.Run(t.Context(), turn.TakeOver()); err == nil || !strings.Contains(err.Error(), "outcome unknown") || sent != 1 {
		t.Errorf("sent %d notices, and gave %v", sent, err)
	}
}
