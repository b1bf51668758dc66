// Package follow serves the requests that stay open: a mission's frames for a stream, its events
// for the console, and the wait for a turn's ending. No client costs JetStream a consumer.
package follow

import (
	"cmp"
	"context"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/lookup"
	"github.com/houston/houston/services/gateway/internal/throttle"
)

// Service has one gateway's open streams.
type Service struct {
	*hub
	directory *directory.Directory
	index     *index.Index
	read      *lookup.Reader
	// open ends when the gateway shuts down.
	open context.Context
	shut context.CancelFunc
}

// New makes a service. Run the index with its [Service.Indexed].
func New(log *store.Log, x *index.Index, dir *directory.Directory) *Service {
	s := &Service{hub: newHub(log), directory: dir, index: x, read: lookup.New(log, x, dir)}
	s.open, s.shut = context.WithCancel(context.Background())
	return s
}

// Close ends all following, now and later, so that clients resume on another gateway.
func (s *Service) Close() { s.shut() }

// Hold counts the request of ctx among its user's open streams. The context that it returns also
// ends when the gateway shuts down.
func (s *Service) Hold(ctx context.Context) (context.Context, context.CancelFunc, error) {
	if err := throttle.HoldStream(ctx); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(s.open, cancel)
	return ctx, func() { forget(); cancel() }, nil
}

// Org is for a stream of all an organization's missions. Until release, news has a value whenever the index has more
// of those. The context ends when the caller loses access or the gateway stops.
func (s *Service) Org(ctx context.Context, caller directory.Caller, org events.Agent) (_ context.Context, news <-chan stream.Message, release func()) {
	news, stop := s.listen(org, "")
	org.ID = cmp.Or(caller.Grant.AgentID, org.ID)
	ctx, end := s.watch(ctx, caller, org)
	return ctx, news, func() { stop(); end() }
}

// watch counts an open stream, whose context ends when the caller loses access or the gateway stops.
func (s *Service) watch(ctx context.Context, caller directory.Caller, agent events.Agent) (_ context.Context, release func()) {
	budget.Release(ctx) // A stream may last for hours.
	ctx, cancel := s.directory.Watch(ctx, caller, agent.ID)
	forget := context.AfterFunc(s.open, cancel)
	metrics.OpenStreams.Inc()
	return ctx, func() {
		metrics.OpenStreams.Dec()
		forget()
		cancel()
	}
}
