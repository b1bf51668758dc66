package missions

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// writeTimeout bounds a start or a cancel, with all its retries.
const writeTimeout = 10 * time.Second

// Started is an accepted request.
type Started struct {
	Mission api.Mission
	// After is the SSE cursor at which the request's turn begins.
	After int
}

// Start begins a mission or continues one, and returns once the command is on disk.
func (s *Service) Start(ctx context.Context, caller directory.Caller, agentID string, request Request) (Started, error) {
	agent, err := s.directory.Agent(ctx, caller, agentID)
	if err != nil {
		return Started{}, err
	}
	if err := s.check(ctx, &request); err != nil {
		return Started{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()

	// The first try trusts the index as it is, since a guarded write that succeeds proves that
	// it was current. Every other answer is given only from an index that has met the leader.
	st := &start{Service: s, caller: caller, agent: agent, request: request, once: s.idempotency(caller, request)}
	for {
		started, err := st.try(ctx)
		if !errors.Is(err, errStale) {
			return started, err
		}
		if err := s.index.Sync(ctx, agent.Log); err != nil {
			return Started{}, err
		}
		st.synced = true
	}
}

var errStale = errors.New("the index may be behind")

// start is one request on its way into the log.
type start struct {
	*Service
	caller  directory.Caller
	agent   directory.Agent
	request Request
	once    *eventsv1.Idempotency

	synced bool
	// conflicted is the head with which the last try lost.
	conflicted *uint64
}

// facts are what a start is decided from. They come from one snapshot, whose head guards it.
type facts struct {
	state        events.State
	earlier      index.Request
	repeated     bool
	mission      index.Mission
	missionFound bool
}

func (st *start) try(ctx context.Context) (Started, error) {
	var f facts
	err := st.index.View(st.agent.Log, func(x index.Snapshot) {
		f.state = x.State()
		f.earlier, f.repeated = x.Request(st.once.GetKeyHash())
		f.mission, f.missionFound = x.Mission(cmp.Or(f.earlier.MissionID, st.request.MissionID))
	})
	if !st.synced && (err != nil || f.repeated || f.state.Busy()) {
		return Started{}, errStale
	} else if err != nil {
		return Started{}, err
	}
	if f.repeated {
		if f.missionFound && !bytes.Equal(f.earlier.Hash, st.once.GetRequestHash()) {
			return Started{}, refusal.ErrIdempotencyConflict
		}
		if !f.missionFound {
			// It was deleted, but it ran: a late retry must not run it again.
			return Started{}, refusal.ErrMissionNotFound
		}
		record, err := st.read.At(ctx, st.agent.Log, f.mission.Latest())
		return Started{Mission: view.Mission(st.agent.Log.ID, record.Event), After: int(f.earlier.FirstSeq) - 1}, err
	}

	record, err := st.store(ctx, f)
	switch _, refused := errors.AsType[*api.Error](err); {
	case errors.Is(err, stream.ErrConflict):
		st.conflicted = &f.state.Head
		return Started{}, errStale
	case refused && !st.synced:
		return Started{}, errStale
	case err != nil:
		return Started{}, err
	}
	tracing.Current(ctx).About(record.Event.GetMissionId(), record.Event.GetTurn())
	return Started{Mission: view.Mission(st.agent.Log.ID, record.Event), After: int(record.Event.GetSeq()) - 1}, nil
}

func (st *start) store(ctx context.Context, f facts) (events.Record, error) {
	if st.request.MissionID != "" && !f.missionFound {
		return events.Record{}, refusal.ErrMissionNotFound
	}
	if f.state.Busy() {
		return events.Record{}, refusal.ErrAgentBusy
	}
	fold := st.log.Agent(st.agent.Log).From(f.state)
	if st.conflicted != nil && *st.conflicted == f.state.Head {
		// The index saw nothing new, so the head may be a stray message of a class that it skips.
		if err := fold.CatchUp(ctx, nil); err != nil {
			return events.Record{}, err
		}
		if fold.Anchor != f.state.Anchor {
			return events.Record{}, stream.ErrConflict
		}
	}
	if err := st.log.Admit(len(st.request.Input)); err != nil {
		return events.Record{}, err
	}
	command, err := st.command(ctx, f)
	if err != nil {
		return events.Record{}, err
	}
	if limit, limited := st.directory.Limit(st.agent.Log.Org); limited {
		return st.appendCounted(ctx, st.agent.Log, fold, command, limit)
	}
	return fold.Try(ctx, command)
}

// command gathers all that the runner will need.
func (st *start) command(ctx context.Context, f facts) (events.Start, error) {
	r := st.request
	started := &eventsv1.Started{Input: r.Input, Mode: r.Mode, Idempotency: st.once}
	command := events.Start{MissionID: r.MissionID, Turn: 1, Actor: st.caller.Actor(), Started: started, Traceparent: tracing.Parent(ctx)}
	var pending []*eventsv1.Interaction
	if r.MissionID == "" {
		command.MissionID, started.Mission = st.newMission()
	} else {
		previous, err := st.read.At(ctx, st.agent.Log, f.mission.Latest())
		if err != nil {
			return command, err
		}
		command.Turn, command.AfterSeq = f.mission.Last().Number+1, f.mission.Last().LastSeq
		started.Mission, pending = view.Carried(previous.Event), previous.Event.GetEnded().GetPending()
		if started.Mission != nil {
			started.Mission.Webhook = st.keys.Ring().Carried(started.Mission.GetWebhook(), r.MissionID)
		}
		if r.OnlyIfWaiting && len(pending) == 0 {
			return command, refusal.ErrMissionFinished
		}
	}

	if r.MissionID != "" || r.ConversationID != "" {
		// This read is later than the snapshot, but if it differs the guard fails.
		err := st.index.View(st.agent.Log, func(x index.Snapshot) {
			conversation := started.GetMission().GetConversationId()
			started.Previous, started.Gaps = x.Conversation(conversation), x.Gaps(conversation)
		})
		switch {
		case err != nil:
			return command, err
		case r.MissionID == "" && started.GetPrevious() == nil:
			return command, ErrConversationNotFound
		case started.GetPrevious().GetEnd() != f.mission.Latest():
			// Another mission has spoken in the conversation since, which declined them.
			pending = nil
		}
	}
	err := st.refuseLostApprovals(ctx, f.mission, pending)
	if err != nil {
		return command, err
	}
	if started.Approvals, err = approvalsOf(r, pending); err != nil {
		return command, err
	}
	if st.directory.IsGuest(st.agent.Log.Org) {
		started.Guest = st.agent.Log.Org
	}
	started.Settings, err = st.directory.Resolve(ctx, st.agent, started.GetMission().GetModel(), started.GetMission().GetEffort())
	return command, err
}

func (st *start) newMission() (string, *eventsv1.Mission) {
	r, now := st.request, time.Now()
	id := ids.Ordered(now)
	mission := &eventsv1.Mission{
		ConversationId: cmp.Or(r.ConversationID, ids.Ordered(now)),
		Title:          cmp.Or(r.Title, titleOf(r.Input)),
		CreatedAt:      timestamppb.New(now),
		Model:          r.Model,
		Effort:         r.Effort,
	}
	if r.Webhook != nil {
		mission.Webhook = st.keys.Ring().Webhook(r.Webhook.URL, r.Webhook.Secret, id)
	}
	return id, mission
}
