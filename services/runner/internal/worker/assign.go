package worker

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/runtimes"
)

// assign returns once a poll has taken the turn, in a new session. That is stored only with the
// session's first write, before which its worker can have done nothing that must not be done twice.
func (s *standIn) assign(ctx context.Context) error {
	assignment := s.assignment(ctx)
	offered := &offer{assignment: assignment, size: proto.Size(assignment), taken: make(chan string, 1)}
	offered.renew = func() (pools.Lease, bool) {
		session, entered := s.door.renew()
		return pools.Lease{AgentID: s.info.AgentID, MissionID: s.info.MissionID, Start: s.turn.Leg(), Session: session}, entered
	}
	defer s.offers.add(s.Conn, s.pool, offered)()
	began, ticks := time.Now(), time.NewTicker(look)
	defer ticks.Stop()
	for {
		select {
		case session := <-offered.taken:
			s.journal.session.Begin(session)
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.turn.Draining():
			return runtimes.ErrHandOver
		case <-ticks.C:
			if time.Since(began) >= unassignedStay && s.Roster.Down(s.pool) {
				return s.awaitWorker()
			}
			// The workers may be full of turns that have lost their runner, and wait for this slot.
			if s.offers.isLastOfStalled(s.pool, offered) && s.Crowded() {
				return runtimes.ErrHandOver
			}
		}
	}
}

func (s *standIn) assignment(ctx context.Context) *workerv1.Assignment {
	asked, command := s.first.Command, s.info.Command
	mission := command.GetMission()
	assignment := &workerv1.Assignment{
		RunId: fmt.Sprintf("%s-%d", s.info.MissionID, s.first.Turn), AgentId: s.info.AgentID, MissionId: s.info.MissionID, ConversationId: mission.GetConversationId(),
		Turn: uint32(s.first.Turn), Input: asked.GetInput(), Mode: asked.GetMode(), UserId: s.first.UserID, Scope: mission.GetScope(), Metadata: mission.GetMetadata(),
		OutputSchema: events.OutputSchema(command), Instructions: asked.GetSettings().GetInstructions(), Traceparent: tracing.Parent(ctx),
		JournalLength: uint32(len(s.journal.records)), Outputs: s.journal.outputs,
	}
	assignment.Journal, _ = page(s.journal.records, 0)
	for _, file := range asked.GetAttachments() {
		assignment.Attachments = append(assignment.Attachments, &workerv1.Attachment{
			Name: file.GetName(), MediaType: file.GetMediaType(), Size: uint32(file.GetContent().GetSize()), Path: events.AttachmentPath(file),
		})
	}
	for _, to := range command.GetDelegates() {
		assignment.Delegates = append(assignment.Delegates, &workerv1.Delegate{Id: to.GetAgent(), Name: to.GetName(), Description: to.GetDescription()})
	}
	return assignment
}
