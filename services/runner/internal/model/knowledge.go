package model

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/houston/houston/services/runner/internal/provider"
)

const (
	// windowLife is how long a server's word on its window is kept. It may restart with another.
	windowLife = 5 * time.Minute
	// maxKnown bounds the models of one provider, since a request may name any.
	maxKnown = 1024
)

// knowledge is what a runner has found out about a provider's models.
type knowledge struct {
	mu     sync.Mutex
	models map[string]*facts
	asking singleflight.Group
}

type facts struct {
	// dialect is what the server's refusals have shown, and told what it said when it was asked.
	dialect, told provider.Dialect
	window        int
	asked         time.Time
	// read is the most tokens that the server has counted in a request since it was last asked.
	read int
	// loaded says that the server was asked just after it had run the model. Ollama tells only then.
	loaded bool
}

// update changes what is known of a model, and returns the outcome.
func (k *knowledge) update(model string, change func(*facts)) facts {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.models[model] == nil {
		if k.models == nil || len(k.models) >= maxKnown {
			k.models = map[string]*facts{}
		}
		k.models[model] = &facts{}
	}
	change(k.models[model])
	return *k.models[model]
}

func (k *knowledge) of(model string) facts { return k.update(model, func(*facts) {}) }

func (c *connection) dialect(model string) provider.Dialect {
	known := c.known.of(model)
	return provider.KnownDialect(c.Kind, c.host, model) | known.dialect | known.told
}

// remember keeps a quirk that made a request succeed, so that other turns are not refused first.
func (c *connection) remember(model string, quirk provider.Dialect) {
	if quirk&provider.Lasting != 0 {
		c.known.update(model, func(f *facts) { f.dialect |= quirk })
	}
}

// window returns the window that the server tells for a model, or 0.
func (c *connection) window(ctx context.Context, model string) int {
	if known := c.known.of(model); time.Since(known.asked) < windowLife {
		return known.window
	}
	return c.askWindow(ctx, model, false)
}

// windowNow is window for a model that has just read so many tokens. With doubt, the server is asked again.
func (c *connection) windowNow(ctx context.Context, model string, read int, doubt bool) int {
	if known := c.known.update(model, func(f *facts) { f.read = max(f.read, read) }); known.loaded && !doubt {
		return known.window
	}
	return c.askWindow(ctx, model, true)
}

func (c *connection) askWindow(ctx context.Context, model string, loaded bool) int {
	if c.BaseURL == "" { // The vendors' windows are no smaller than the defaults, or they say so when they refuse.
		return 0
	}
	key := strconv.FormatBool(loaded) + model
	select {
	case <-c.known.asking.DoChan(key, func() (any, error) {
		window, told := c.endpoint.Ask(context.WithoutCancel(ctx), model)
		return c.known.update(model, func(f *facts) {
			if window > 0 || told != 0 { // A busy server that does not answer still drops files.
				f.told = told
			}
			if f.loaded = loaded; loaded {
				f.window = cmp.Or(window, f.window)
			} else {
				f.window, f.asked, f.read = window, time.Now(), 0
			}
		}), nil
	}):
	case <-ctx.Done():
	}
	return c.known.of(model).window
}
