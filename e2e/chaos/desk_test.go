//go:build chaos

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/internal/ops/pace"
)

const deedsPath, intentsPath = "/deeds", "/intents"

// deed is one run of a step, as its worker told of it.
type deed struct {
	// Input is the run's, and Given the trail from which the step was called.
	Input, Step string
	Given       []string
	Concurrent  bool
	Worker, Key string

	// value is what the step was to return.
	value string
	at    time.Time
}

// desk is the outside service on which workers' steps have their effects.
type desk struct {
	url     string
	mu      sync.Mutex
	deeds   []deed
	intents map[attempt]intent
}

func startDesk(t testing.TB) *desk {
	d, routes := &desk{intents: map[attempt]intent{}}, http.NewServeMux()
	routes.HandleFunc(deedsPath, d.noteDeed)
	routes.HandleFunc(intentsPath, d.noteIntent)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	d.url = server.URL
	return d
}

func (d *desk) noteIntent(_ http.ResponseWriter, r *http.Request) {
	meant := intent{at: time.Now()}
	if json.NewDecoder(r.Body).Decode(&meant) != nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, repeated := d.intents[meant.Attempt]; !repeated {
		d.intents[meant.Attempt] = meant
	}
}

func (d *desk) intended() map[attempt]intent {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.intents)
}

func (d *desk) noteDeed(response http.ResponseWriter, r *http.Request) {
	var done deed
	if json.NewDecoder(r.Body).Decode(&done) != nil {
		return // Its worker was killed in the middle.
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	done.value, done.at = fmt.Sprint("v", len(d.deeds)), time.Now()
	d.deeds = append(d.deeds, done)
	_, _ = io.WriteString(response, done.value)
}

func (d *desk) done() []deed {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clip(d.deeds)
}

// awaitSteps waits, for a while, until a worker is in the middle of steps of both kinds.
func (d *desk) awaitSteps(ctx context.Context, worker string) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	amid := func(done deed) bool { return done.Worker == worker && done.Step == payStep && done.Concurrent }
	for before := len(d.done()); pace.Pause(ctx, stepLasts); {
		if slices.ContainsFunc(d.done()[before:], amid) {
			pace.Pause(ctx, concurrentStepLasts/4) // Their first text is then stored.
			return
		}
	}
}
