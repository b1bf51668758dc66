// Package manage serves the management API over Connect, and /v1/keys. It only translates:
// packages directory and redeliver decide.
package manage

import (
	"context"
	"log/slog"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/directory"
	rpc "github.com/houston/houston/internal/gen/managev1/managev1connect"
	"github.com/houston/houston/internal/gen/webhooksv1/webhooksv1connect"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/redeliver"
)

// stopTimeout bounds how long a removal waits for turns to stop.
const stopTimeout = 20 * time.Second

type service struct {
	dir      *directory.Directory
	stopTurn func(context.Context, events.Agent, *eventsv1.Actor) error
}

// Mount adds every procedure as a route of its own. StopTurn cancels an agent's turn, if it has one.
func Mount(router *web.Router, dir *directory.Directory, desk redeliver.Desk, stopTurn func(context.Context, events.Agent, *eventsv1.Actor) error) {
	s := &service{dir: dir, stopTurn: stopTurn}

	router.Handle("GET /v1/keys", web.Account, s.getKeys)
	router.Handle("POST /v1/keys", web.Account, s.postKey)
	router.Handle("DELETE /v1/keys/{id}", web.Account, s.deleteKey)

	procedure(router, rpc.AgentServiceCreateAgentProcedure, s.createAgent)
	procedure(router, rpc.AgentServiceGetAgentProcedure, s.getAgent)
	procedure(router, rpc.AgentServiceListAgentsProcedure, s.listAgents)
	procedure(router, rpc.AgentServiceUpdateAgentProcedure, s.updateAgent)
	procedure(router, rpc.AgentServiceRemoveAgentProcedure, s.removeAgent)
	procedure(router, rpc.AgentServiceAssignAgentProcedure, s.assignAgent)
	procedure(router, rpc.AgentServiceUnassignAgentProcedure, s.unassignAgent)
	procedure(router, rpc.AgentServiceListChoicesProcedure, s.listChoices)

	procedure(router, rpc.UserServiceCreateUserProcedure, s.createUser)
	procedure(router, rpc.UserServiceGetUserProcedure, s.getUser)
	procedure(router, rpc.UserServiceListUsersProcedure, s.listUsers)
	procedure(router, rpc.UserServiceUpdateUserProcedure, s.updateUser)
	procedure(router, rpc.UserServiceRemoveUserProcedure, s.removeUser)

	procedure(router, rpc.OrgServiceCreateOrgProcedure, s.createOrg)
	procedure(router, rpc.OrgServiceGetOrgProcedure, s.getOrg)
	procedure(router, rpc.OrgServiceListOrgsProcedure, s.listOrgs)
	procedure(router, rpc.OrgServiceUpdateOrgProcedure, s.updateOrg)
	procedure(router, rpc.OrgServiceRemoveOrgProcedure, s.removeOrg)
	procedure(router, rpc.OrgServiceSetLimitProcedure, s.setLimit)
	procedure(router, rpc.OrgServiceListMembersProcedure, s.listMembers)
	procedure(router, rpc.OrgServiceAddMemberProcedure, s.addMember)
	procedure(router, rpc.OrgServiceSetMemberProcedure, s.setMember)
	procedure(router, rpc.OrgServiceRemoveMemberProcedure, s.removeMember)

	procedure(router, rpc.CredentialServiceCreateCredentialProcedure, s.createCredential)
	procedure(router, rpc.CredentialServiceGetCredentialProcedure, s.getCredential)
	procedure(router, rpc.CredentialServiceListCredentialsProcedure, s.listCredentials)
	procedure(router, rpc.CredentialServiceUpdateCredentialProcedure, s.updateCredential)
	procedure(router, rpc.CredentialServiceRevokeCredentialProcedure, s.revokeCredential)
	procedure(router, rpc.CredentialServiceCreateSignInLinkProcedure, s.createSignInLink)

	procedure(router, webhooksv1connect.WebhookServiceListAttemptsProcedure, desk.ListAttempts)
	procedure(router, webhooksv1connect.WebhookServiceResendProcedure, desk.Resend)
	procedure(router, webhooksv1connect.WebhookServiceResendFailedProcedure, desk.ResendFailed)
}

// stopTurns cancels the turns of agents that were just removed. The removal stands whatever
// happens here, and gateways cancel any turn that is left over.
func (s *service) stopTurns(ctx context.Context, caller directory.Caller, removed ...events.Agent) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	for _, agent := range removed {
		if err := s.stopTurn(ctx, agent, caller.Actor()); err != nil {
			slog.Warn("a removed agent's turn is not canceled yet", "org", agent.Org, "agent", agent.ID, "error", err)
			return
		}
	}
}

// timestamp has the precision of the rest of the API.
func timestamp(t time.Time) *timestamppb.Timestamp {
	return timestamppb.New(t.Truncate(time.Millisecond))
}

// each converts a list, into one that is never null in JSON.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
