package worker

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/store/past"
	"github.com/houston/houston/pkg/api"
)

// pageSize is in bytes. A page has one item at least.
const pageSize = 256 << 10

func page[T proto.Message](list []T, after uint32) (items []T, more bool) {
	rest, size := list[min(int(after), len(list)):], 0
	for i, item := range rest {
		if size += proto.Size(item); size > pageSize && i > 0 {
			return rest[:i:i], true
		}
	}
	return slices.Clip(rest), false
}

// maxUnfetched bounds a turn's large answers that wait for a gateway with the memory to take them.
const maxUnfetched = 2

func (s *standIn) answerRead(ctx context.Context, asked *request) error {
	if s.unfetched = slices.DeleteFunc(s.unfetched, func(kept func() bool) bool { return !kept() }); len(s.unfetched) >= maxUnfetched {
		asked.settle(workerv1.Status_STATUS_RETRY)
		return nil
	}
	response, err := s.read(ctx, asked.GetRead())
	if err == nil {
		s.unfetched = append(s.unfetched, asked.replyToRead(response))
	}
	return err
}

// read fails only if the turn cannot go on.
func (s *standIn) read(ctx context.Context, asked *workerv1.ReadRequest) (_ *workerv1.ReadResponse, err error) {
	response := &workerv1.ReadResponse{Status: workerv1.Status_STATUS_OK}
	switch what := asked.GetWhat().(type) {
	case *workerv1.ReadRequest_Journal:
		response.Journal, response.More = page(s.journal.records, what.Journal)
	case *workerv1.ReadRequest_History:
		err = s.readHistory(ctx)
		response.Messages, response.More = page(s.history, what.History)
	case *workerv1.ReadRequest_Messages:
		err = s.readSteers(ctx)
		response.Messages, response.More = page(s.journal.messages, what.Messages)
	case *workerv1.ReadRequest_File:
		response.Content, err = s.workspace().Read(ctx, what.File)
	case *workerv1.ReadRequest_Attachment:
		response.Content, err = s.readAttachment(ctx, what.Attachment)
	case *workerv1.ReadRequest_Files:
		response.Files, err = s.listFiles(ctx)
	default:
		response.Refusal = &workerv1.Refusal{Message: "the read is of a kind that this server does not know"}
		return response, nil
	}
	response.Refusal, err = refusalOf(err)
	return response, err
}

func (s *standIn) readSteers(ctx context.Context) error {
	if err := s.flush(); err != nil {
		return err
	}
	steers, err := s.turn.Steer(ctx)
	for _, step := range steers {
		s.journal.apply(step, thisLeg)
	}
	return err
}

func (s *standIn) readHistory(ctx context.Context) error {
	if s.history != nil {
		return nil
	}
	history := []*workerv1.Message{}
	add := func(role, content string) {
		if strings.TrimSpace(content) != "" {
			history = append(history, &workerv1.Message{Role: role, Content: content})
		}
	}
	for earlier, err := range past.Recall(ctx, s.turn, past.Said) {
		if err != nil {
			return err
		} else if earlier.MissionID == s.info.MissionID && earlier.Turn >= s.first.Turn {
			continue
		}
		add(api.RoleAssistant, earlier.Ended.GetResult())
		for _, step := range slices.Backward(earlier.Steps) {
			add(api.RoleUser, step.GetSteered().GetInput())
		}
		add(api.RoleUser, earlier.Command.GetInput())
	}
	slices.Reverse(history)
	s.history = history
	return nil
}
