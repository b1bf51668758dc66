// Package manage serves the management API over Connect, and /v1/keys. It only translates:
// package directory decides.
package manage

import (
	"context"
	"log/slog"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/directory"
	rpc "github.com/houston/houston/internal/gen/managev1/managev1connect"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

// stopTimeout bounds how long a removal waits for turns to stop.
const stopTimeout = 20 * time.Second

type service struct {
	dir      *directory.Directory
	stopTurn func(context.Context, events.Agent, *eventsv1.Actor) error
}

// Mount adds every procedure as a route of its own. StopTurn cancels an agent's turn, if it has one.
func Mount(router *web.Router, dir *directory.Directory, stopTurn func(context.Context, events.Agent, *eventsv1.Actor) error) {
	s := &service{dir: dir, stopTurn: stopTurn}

	router.Handle("GET /v1/keys", web.Account, s.getKeys)
	router.Handle("POST /v1/keys", web.Account, s.postKey)
	router.Handle("DELETE /v1/keys/{id}", web.Account, s.deleteKey)

	Procedure(router, rpc.AgentServiceCreateAgentProcedure, s.createAgent)
	Procedure(router, rpc.AgentServiceGetAgentProcedure, s.getAgent)
	Procedure(router, rpc.AgentServiceListAgentsProcedure, s.listAgents)
	Procedure(router, rpc.AgentServiceUpdateAgentProcedure, s.updateAgent)
	Procedure(router, rpc.AgentServiceRemoveAgentProcedure, s.removeAgent)
	Procedure(router, rpc.AgentServiceAssignAgentProcedure, s.assignAgent)
	Procedure(router, rpc.AgentServiceUnassignAgentProcedure, s.unassignAgent)
	Procedure(router, rpc.AgentServiceListChoicesProcedure, s.listChoices)

	Procedure(router, rpc.UserServiceCreateUserProcedure, s.createUser)
	Procedure(router, rpc.UserServiceGetUserProcedure, s.getUser)
	Procedure(router, rpc.UserServiceListUsersProcedure, s.listUsers)
	Procedure(router, rpc.UserServiceUpdateUserProcedure, s.updateUser)
	Procedure(router, rpc.UserServiceRemoveUserProcedure, s.removeUser)

	Procedure(router, rpc.OrgServiceCreateOrgProcedure, s.createOrg)
	Procedure(router, rpc.OrgServiceGetOrgProcedure, s.getOrg)
	Procedure(router, rpc.OrgServiceListOrgsProcedure, s.listOrgs)
	Procedure(router, rpc.OrgServiceUpdateOrgProcedure, s.updateOrg)
	Procedure(router, rpc.OrgServiceRemoveOrgProcedure, s.removeOrg)
	Procedure(router, rpc.OrgServiceSetLimitProcedure, s.setLimit)
	Procedure(router, rpc.OrgServiceListMembersProcedure, s.listMembers)
	Procedure(router, rpc.OrgServiceAddMemberProcedure, s.addMember)
	Procedure(router, rpc.OrgServiceSetMemberProcedure, s.setMember)
	Procedure(router, rpc.OrgServiceRemoveMemberProcedure, s.removeMember)

	Procedure(router, rpc.CredentialServiceCreateCredentialProcedure, s.createCredential)
	Procedure(router, rpc.CredentialServiceGetCredentialProcedure, s.getCredential)
	Procedure(router, rpc.CredentialServiceListCredentialsProcedure, s.listCredentials)
	Procedure(router, rpc.CredentialServiceUpdateCredentialProcedure, s.updateCredential)
	Procedure(router, rpc.CredentialServiceRevokeCredentialProcedure, s.revokeCredential)
	Procedure(router, rpc.CredentialServiceCreateSignInLinkProcedure, s.createSignInLink)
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
