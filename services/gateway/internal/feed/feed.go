// Package feed streams the lifecycle of all the missions that a caller sees. It reads the index's notices, and
// the events that they point to, so a client costs JetStream no consumer and can resume on any gateway.
package feed

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/follow"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/lookup"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/spending"
	"github.com/houston/houston/services/gateway/internal/throttle"
)

// Service holds no state of its own.
type Service struct {
	log       *store.Log
	index     *index.Index
	directory *directory.Directory
	streams   *follow.Service
	read      *lookup.Reader
	spending  *spending.Service
}

// New makes a service.
func New(log *store.Log, x *index.Index, dir *directory.Directory, streams *follow.Service, money *spending.Service) *Service {
	return &Service{log: log, index: x, directory: dir, streams: streams, read: lookup.New(log, x, dir), spending: money}
}

// Query selects frames. Its statuses are those that the frames show.
type Query struct {
	missions.Query
	// Type may list several, with commas, and may leave out "mission.".
	Type api.EventType
	// After is empty to begin now, 0 for the beginning, or an id that a frame had.
	After string
}

func (q Query) types() (types []api.EventType, err error) {
	for _, named := range missions.Listed(q.Type) {
		full := named
		if !strings.Contains(string(named), ".") {
			full = "mission." + named
		}
		if types = append(types, full); !slices.Contains(api.EventTypes(), full) {
			return nil, refusal.Invalid("invalid 'type' (want queued|started|waiting|completed|failed|canceled|erased|budget.warning|budget.exceeded)")
		}
	}
	return types, nil
}

// Open checks a request, and refuses a cursor after which something is missing.
func (s *Service) Open(ctx context.Context, caller directory.Caller, query Query) (_ *Tail, err error) {
	t := &Tail{Service: s, caller: caller, named: query.AgentIDs()}
	if t.criteria, err = query.Criteria(caller); err != nil {
		return nil, err
	}
	if t.types, err = query.types(); err != nil {
		return nil, err
	}
	if err := cmp.Or(t.review(ctx), throttle.HoldStream(ctx)); err != nil {
		return nil, err
	}
	t.build = s.index.Build(t.org.Partition)
	if err := s.index.Sync(ctx, t.org); err != nil {
		return nil, err
	}
	switch query.After {
	case "":
		err = t.beginNow(ctx)
	case "0":
		err = s.index.View(t.org, func(x index.Snapshot) { t.at.since = x.LastFloor() })
	default:
		t.at, err = parseCursor(query.After)
	}
	if err != nil {
		return nil, err
	}
	t.through, t.checked = t.at.Position, max(t.at.Position, t.at.since)
	// Whoever came back with 0 would not be told of what had expired meanwhile.
	t.beganNow, t.untold = query.After == "", query.After == "0"
	// The index refuses an old cursor at once, where the log would search all its erasures for the event.
	if t.ahead, err = t.look(ctx); err != nil || t.beganNow {
		return t, err
	}
	return t, t.verify(ctx)
}

func (t *Tail) beginNow(ctx context.Context) error {
	for vanished := (index.Place{}); ; vanished = t.at.Place {
		if err := t.index.View(t.org, func(x index.Snapshot) { t.at.Place = x.LastPlace() }); err != nil {
			return err
		}
		if err := t.identify(ctx); !errors.Is(err, errVanished) || vanished == t.at.Place {
			return err
		}
		if err := t.index.Sync(ctx, t.org); err != nil {
			return err
		}
	}
}

// verify refuses a cursor from a history that a restore has cut off.
func (t *Tail) verify(ctx context.Context) error {
	log := t.log.Partition(t.org.Partition)
	err := log.Verify(ctx, stream.Stamp{Position: t.at.Position, OperationID: t.at.operationID}, agentlog.Voucher(log, t.org.Partition))
	if errors.Is(err, stream.ErrRewritten) {
		return errOvertaken
	}
	return err
}
