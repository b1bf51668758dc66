package missions

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

const (
	// enterTimeout bounds storing a rehearsal's entries. One that has no seal by then was cut short.
	enterTimeout = 30 * time.Second
	// parallelEntries share the inbox's batches.
	parallelEntries = 64
)

var errNothingToRehearse = refusal.Invalid("no mission to rehearse: the agent has none that has run, has ended and matches the filters")

// RehearsalRequest asks for a rehearsal of the missions that a query matches.
type RehearsalRequest struct {
	api.RehearsalRequest
	Query Query
	// IdempotencyKey may be empty.
	IdempotencyKey string `json:"-"`
}

// opening is a rehearsal on its way into the log.
type opening struct {
	*Rehearsals
	caller directory.Caller
	// found has the entries that an earlier try of the request stored.
	found       rehearsal
	requestHash []byte
	script      *eventsv1.Script
	// shared is what all its missions carry.
	shared *eventsv1.Mission
}

// Start returns once all of a rehearsal's entries are on disk. If that is cut short, a repeat with the same key stores the rest.
func (r *Rehearsals) Start(ctx context.Context, caller directory.Caller, agentID string, request RehearsalRequest) (api.Rehearsal, error) {
	agent, err := r.agent(ctx, caller, agentID)
	if err != nil {
		return api.Rehearsal{}, err
	} else if request.Last < 0 || request.Last > api.MaxRehearsed {
		return api.Rehearsal{}, refusal.Invalid("invalid 'last' (want 1 to %d)", api.MaxRehearsed)
	}
	id := ids.Ordered(time.Now())
	if key := strings.TrimSpace(request.IdempotencyKey); key != "" {
		hash := sha256.Sum256([]byte(caller.UserID + agent.Log.ID + key))
		id = hex.EncodeToString(hash[:ids.Long/2])
	}
	requestHash := hmac.New(sha256.New, r.s.keys.Ring().HashKey("idempotency"))
	if err := json.NewEncoder(requestHash).Encode(request); err != nil {
		return api.Rehearsal{}, refusal.Invalid("invalid request: %v", err)
	}
	o := &opening{Rehearsals: r, caller: caller, requestHash: requestHash.Sum(nil)}
	if o.found, err = r.fresh(ctx, agent.Log.Twin(), id); err != nil {
		return api.Rehearsal{}, err
	}
	if err := o.open(ctx, agent, request); err != nil {
		return api.Rehearsal{}, err
	}
	if o.found, err = r.find(ctx, caller, agentID, id); err != nil {
		return api.Rehearsal{}, err
	}
	return r.summarize(ctx, o.found)
}

func (o *opening) open(ctx context.Context, agent directory.Agent, request RehearsalRequest) (err error) {
	before := uint64(math.MaxUint64)
	switch {
	case len(o.found.rows) > 0:
		before, err = o.resume(ctx)
	case !o.found.sealed:
		o.shared = &eventsv1.Mission{CreatedAt: timestamppb.Now()}
		o.script, o.shared.AgentVersion, err = o.candidate(ctx, o.caller, agent, request.RehearsalRequest)
	}
	if err != nil || o.found.sealed {
		return err
	}
	sources, err := o.sources(ctx, agent.Log, request, before)
	if err != nil {
		return err
	}
	entered := map[string]bool{}
	for _, row := range o.found.rows {
		entered[row.Source] = true
	}
	if sources = slices.DeleteFunc(sources, func(source index.Mission) bool { return entered[source.ID] }); len(sources) == 0 {
		return errNothingToRehearse
	}
	return o.enterAll(ctx, sources)
}

// resume takes up what an earlier try decided: its candidate, and the position before which it looked for missions.
func (o *opening) resume(ctx context.Context) (before uint64, err error) {
	first := slices.MinFunc(o.found.rows, func(a, b index.Mission) int { return cmp.Compare(a.First, b.First) })
	entry, err := o.s.read.At(ctx, o.found.twin, first.First)
	if err != nil {
		return 0, err
	}
	queued := entry.Event.GetQueued()
	if !bytes.Equal(queued.GetIdempotency().GetRequestHash(), o.requestHash) {
		return 0, refusal.ErrIdempotencyConflict
	}
	o.script, o.shared = queued.GetScript(), queued.GetMission()
	return first.First, nil
}

// sources are the newest matches that began before a position, and have run and ended.
func (o *opening) sources(ctx context.Context, agent events.Agent, request RehearsalRequest, before uint64) (sources []index.Mission, _ error) {
	criteria, err := request.Query.Criteria(o.caller)
	if err != nil {
		return nil, err
	}
	if len(criteria.Statuses) == 0 { // A canceled mission has no result to compare, so it would always have changed.
		criteria.Statuses = []api.Status{api.Completed, api.Failed}
	}
	if named := request.Query.AgentIDs(); len(named) > 0 && !slices.Contains(named, agent.ID) {
		return nil, nil
	}
	if err := o.s.index.Sync(ctx, agent); err != nil {
		return nil, err
	}
	last := cmp.Or(request.Last, api.DefaultRehearsed)
	for len(sources) < last {
		found, _, err := o.s.read.Search(ctx, []events.Agent{agent}, criteria, before, largestPage)
		if err != nil || len(found) == 0 {
			return sources, err
		}
		before = found[len(found)-1].First
		sources = append(sources, slices.DeleteFunc(found, func(row index.Mission) bool {
			_, ran := row.LastRan(row.Last().Number)
			return !ran || row.Status.Active()
		})...)
	}
	return sources[:last], nil
}

// enterAll stores the first entry alone, with all that may refuse the rehearsal, and the last alone, with the seal.
func (o *opening) enterAll(ctx context.Context, sources []index.Mission) error {
	ctx, cancel := context.WithTimeout(ctx, enterTimeout)
	defer cancel()
	if limit, limited := o.s.directory.Limit(o.caller.OrgID); limited {
		used, resetsAt, err := o.s.Used(ctx, o.caller, limit)
		if err != nil {
			return err
		} else if used+len(sources) > limit.Messages {
			return refusal.MessageLimit(limit.Messages, resetsAt, time.Now())
		}
	}
	admit := func(r *inbox.Round) error {
		if r.Waiting+len(sources) > events.MaxWaiting {
			return refusal.QueueFull("the agent may have %d missions waiting to be rehearsed: cancel a rehearsal, or wait for one", events.MaxWaiting)
		}
		return cmp.Or(r.Afford(o.shared), o.s.log.Admit(len(sources)*proto.Size(o.script)))
	}
	oldest := len(sources) - 1
	if err := o.enter(ctx, sources[oldest], oldest == 0, admit); err != nil || oldest == 0 {
		return err
	}
	entering, within := errgroup.WithContext(ctx)
	entering.SetLimit(parallelEntries)
	for _, source := range sources[1:oldest] {
		entering.Go(func() error { return o.enter(within, source, false, nil) })
	}
	err := entering.Wait()
	if err == nil {
		err = o.enter(ctx, sources[0], true, nil)
	}
	if err != nil && refusal.Of(err).Status == http.StatusServiceUnavailable { // Which would say that nothing was stored.
		return errCutShort
	}
	return err
}

var errCutShort = &api.Error{
	Status: http.StatusBadGateway, Message: "engine unavailable", Detail: "only some of the rehearsal's missions were stored; retry with the same Idempotency-Key",
}

func (o *opening) enter(ctx context.Context, source index.Mission, seals bool, admit inbox.Decision) error {
	latest, err := o.s.read.Outline(ctx, o.found.twin.Twin(), source.Latest())
	if err != nil && !errors.Is(err, refusal.ErrMissionNotFound) { // The entry of one that was just erased is discarded.
		return err
	}
	key := sealOf(o.found.id + source.ID)
	if seals {
		key = sealOf(o.found.id)
	}
	now := time.Now()
	t := &turn{
		missionID: ids.Ordered(now), actor: o.caller.Actor(), traceparent: tracing.Parent(ctx),
		asked: &eventsv1.Queued{Script: o.script, Idempotency: &eventsv1.Idempotency{KeyHash: key, RequestHash: o.requestHash}},
		carried: &eventsv1.Mission{
			ConversationId: ids.Ordered(now), Title: view.Carried(latest).GetTitle(), CreatedAt: o.shared.GetCreatedAt(), AgentVersion: o.shared.GetAgentVersion(),
			Rehearsal: &eventsv1.Rehearsal{Id: o.found.id, SourceId: source.ID},
		},
	}
	_, err = o.s.desk.Write(ctx, o.found.twin, inbox.Request{Counted: true, Decide: func(r *inbox.Round) error {
		if _, _, err := refuseRepeat(r, t.asked.GetIdempotency()); err != nil {
			return err
		} else if r.Settings == nil {
			return refusal.ErrAgentNotFound
		}
		if admit != nil {
			if err := admit(r); err != nil {
				return err
			}
		}
		return r.Tally.Spend(func() error { return t.enqueue(r, t.privateScope(), events.AtBack) })
	}})
	if errors.Is(err, errRepeated) || errors.Is(err, refusal.ErrMissionNotFound) { // Another try of this request came first.
		return nil
	}
	return err
}
