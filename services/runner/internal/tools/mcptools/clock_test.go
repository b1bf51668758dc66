package mcptools

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/pkg/runtimes"
)

func TestACallIsNotTimedWhileItWaitsItsTurn(t *testing.T) {
	// A minute for each call, less what those that ended did not use.
	for siblingTakes, want := range map[time.Duration]time.Duration{
		time.Second: 62 * time.Second, 40 * time.Second: 140 * time.Second, 150 * time.Second: 3 * time.Minute,
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newServer("crm", config.MCPServer{}, func(string) string { return "" }, nil, runtimes.Info{})
			s.turn = t.Context()
			began := time.Now()
			_, endEarlier := s.begin(t.Context(), time.Minute)
			hung, end := s.begin(t.Context(), time.Minute)
			defer end()
			_, endLater := s.begin(t.Context(), time.Minute)
			time.AfterFunc(siblingTakes, endEarlier)
			time.AfterFunc(siblingTakes, endLater)
			<-hung.Done()
			if took, cause := time.Since(began), context.Cause(hung); took != want || !strings.HasSuffix(cause.Error(), "try this one alone") {
				t.Errorf("beside two calls of %v, it had %v, want %v: %v", siblingTakes, took, want, cause)
			}
		})
	}
}
