package missions

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/lookup"
)

func (st *start) newMission(ctx context.Context) error {
	r, now := st.request, time.Now()
	id := ids.Ordered(now)
	mission := st.missionFor(id, r.StartRequest, now)
	mission.ConversationId = cmp.Or(r.ConversationID, mission.GetConversationId())
	if st.turn.missionID, st.turn.carried = id, mission; r.ConversationID == "" {
		return nil
	}
	var sibling index.Mission
	err := st.read.Fresh(ctx, st.agent.Log, func(x index.Snapshot) { sibling = x.FirstOf(r.ConversationID) })
	if err != nil {
		return err
	} else if sibling.ID == "" || !lookup.Sees(st.caller, sibling) {
		return ErrConversationNotFound
	}
	event, err := st.read.Outline(ctx, st.agent.Log, sibling.Latest())
	if mission.Scope = view.Carried(event).GetScope(); err == nil && r.Scope != "" && r.Scope != mission.GetScope() {
		return refusal.Invalid("'scope' is not that of the conversation, which keeps the one that it began with")
	}
	return err
}

// missionFor is a new mission in a new conversation.
func (s *Service) missionFor(id string, r api.StartRequest, now time.Time) *eventsv1.Mission {
	mission := &eventsv1.Mission{
		ConversationId: ids.Ordered(now),
		Title:          cmp.Or(r.Title, titleOf(r.Input)),
		CreatedAt:      timestamppb.New(now),
		Model:          r.Model,
		Effort:         r.Effort,
		Scope:          r.Scope,
		Metadata:       r.Metadata,
		OutputSchema:   string(r.OutputSchema),
	}
	if r.Webhook != nil {
		mission.Webhook = s.keys.Ring().Webhook(r.Webhook.URL, r.Webhook.Secret, id)
	}
	return mission
}

// scopeIn gives the key of the turn's scope. A mission that has a turn running or queued stays in that
// turn's, so that its messages keep their order across a change of the agent's workspace.
func (st *start) scopeIn(r *inbox.Round) (string, error) {
	scope := st.turn.scopeUnder(r.Settings)
	if st.request.MissionID == "" && st.request.ConversationID != "" {
		if first := r.Index.FirstOf(st.request.ConversationID); first.ID == "" {
			return "", ErrConversationNotFound
		} else if first.OwesResult() { // Another turn there would void what the child asks, and its parent would wait for ever.
			return "", refusal.Invalid("this conversation is that of the delegated task %s, whose parent waits for it: write to that task, or cancel it first", first.ID)
		}
	}
	if scope = cmp.Or(st.row.ActiveScope(), scope); scope == events.SharedScope && st.caller.Scoped() {
		return "", refusal.ErrAgentBusy
	}
	return scope, nil
}
