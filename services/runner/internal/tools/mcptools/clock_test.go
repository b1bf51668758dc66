package mcptools

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/pkg/runtimes"
)

func TestACallIsNotTimedWhileItWaitsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer("crm", config.MCPServer{}, func(string) string { return "" }, runtimes.Info{})
		s.turn = t.Context()
		began := time.Now()
		_, endFirst := s.begin(t.Context(), time.Minute)
		second, endSecond := s.begin(t.Context(), time.Minute)
		defer endSecond()
		time.Sleep(40 * time.Second)
		s.restartClocks()
		endFirst()
		<-second.Done()
		if got := fmt.Sprint(time.Since(began), context.Cause(second)); got != "1m40s no answer within 1m0s; another call may have kept it busy, so try this one alone" {
			t.Errorf("got %s", got)
		}
	})
}
