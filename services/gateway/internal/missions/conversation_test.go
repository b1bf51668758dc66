package missions_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func inContext(context, scope string) missions.Request {
	request := rig.When(api.Queue, rig.In(scope, "hello"))
	request.ConversationID = context
	return request
}

func TestFirstMessagesThatRaceShareOneConversationAndScope(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, gateways := r.NewAgent(), []*rig.Rig{r, r.Another()}
	for round := range 10 {
		context, scopes := fmt.Sprint("chat ", round), []string{"ann", "", "bob", "ann", "", "bob"}
		started, failures := make([]missions.Started, len(scopes)), make([]error, len(scopes))
		var racing sync.WaitGroup
		for i, scope := range scopes {
			racing.Go(func() {
				started[i], failures[i] = gateways[i%2].Missions.Start(t.Context(), r.Owner, agent.ID, inContext(context, scope))
			})
		}
		racing.Wait()
		want := started[1].Mission // One that names no scope is never refused.
		for i, scope := range scopes {
			if got := started[i].Mission; scope != "" && scope != want.Scope {
				rig.Refused(t, "another scope", failures[i], http.StatusBadRequest)
			} else if failures[i] != nil || got.ConversationID != want.ConversationID || got.Scope != want.Scope || got.ContextID != context {
				t.Errorf("got %+v, %v beside %+v", got, failures[i], want)
			}
		}
	}
}

func TestAContextIsAnIDOnlyIfThatConversationExists(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	known := agent.Get(agent.Run("hello"))
	if got := agent.Send(inContext(known.ConversationID, "")).Mission; got.ConversationID != known.ConversationID || got.ContextID != "" {
		t.Errorf("an id gave %+v", got)
	}
	own := agent.Send(inContext(known.ID, "")).Mission
	if own.ConversationID == known.ID || own.ContextID != known.ID || agent.Send(inContext(known.ID, "")).Mission.ConversationID != own.ConversationID {
		t.Errorf("a name that looks like an id gave %+v", own)
	}
	if other := r.NewAgent().Send(inContext(known.ID, "")).Mission; other.ConversationID == own.ConversationID {
		t.Error("two agents share a conversation")
	}
}
