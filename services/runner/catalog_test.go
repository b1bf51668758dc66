package runner

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
)

func TestRegisteredRuntimeIsBoundByTheAgentsSeconds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		endless := timed{work(func(ctx context.Context, _ runtimes.Turn) (runtimes.Outcome, error) {
			<-ctx.Done()
			return runtimes.Outcome{}, ctx.Err()
		})}
		started := &eventsv1.Started{Settings: &eventsv1.Settings{Limits: &eventsv1.Limits{Seconds: 90}}}
		began := time.Now()
		_, err := endless.Run(t.Context(), runtimetest.New(started))
		if err == nil || !strings.Contains(err.Error(), "limits.seconds of 90") || time.Since(began) != 90*time.Second {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
