package directory

import (
	"context"
	"time"

	"github.com/houston/houston/internal/domain/refusal"
)

type watch struct {
	caller  Caller
	agentID string
	end     context.CancelCauseFunc
}

// Watch returns a context that ends when the caller loses the credential, the membership or the
// agent, when their scoped token expires, or when the copy is no longer trusted. [context.Cause]
// says which. With "*" as the agent, no agent counts. It starts no goroutine.
func (d *Directory) Watch(ctx context.Context, caller Caller, agentID string) (context.Context, context.CancelFunc) {
	ctx, end := context.WithCancelCause(ctx)
	w := &watch{caller: caller, agentID: agentID, end: end}
	stopExpiry := func() bool { return false }
	if expiresAt := caller.Grant.ExpiresAt; !expiresAt.IsZero() {
		stopExpiry = time.AfterFunc(time.Until(expiresAt), func() { end(refusal.ErrInvalidToken) }).Stop
	}
	d.watchMu.Lock()
	defer d.watchMu.Unlock()
	d.watches[w] = struct{}{}
	d.review(w)
	return ctx, func() {
		stopExpiry()
		end(nil)
		d.watchMu.Lock()
		defer d.watchMu.Unlock()
		delete(d.watches, w)
	}
}

// Changed is closed once the copy has next changed.
func (d *Directory) Changed() <-chan struct{} {
	d.watchMu.Lock()
	defer d.watchMu.Unlock()
	return d.changed
}

func (d *Directory) reviewWatches() {
	d.watchMu.Lock()
	defer d.watchMu.Unlock()
	close(d.changed)
	d.changed = make(chan struct{})
	for w := range d.watches {
		d.review(w)
	}
}

func (d *Directory) review(w *watch) {
	err := d.read(func(s *state) error {
		if w.agentID == "*" {
			return s.admit(w.caller)
		}
		_, err := s.agent(w.caller, w.agentID)
		return err
	})
	if err != nil {
		w.end(err)
		delete(d.watches, w)
	}
}
