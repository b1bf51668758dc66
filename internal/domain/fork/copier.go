package fork

import (
	"context"
	"slices"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/past"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// copier writes one fork's chunks.
type copier struct {
	log    *store.Log
	agent  events.Agent
	forkID string
	// copies are by the position of the original's first chunk, and stored has all that was written.
	copies map[uint64]*eventsv1.Blob
	stored eventsv1.Blob
}

func (c *copier) GetBlob(ctx context.Context, blob *eventsv1.Blob) ([]byte, error) {
	return c.log.Blobs.Get(ctx, blob)
}

func (c *copier) PutBlob(ctx context.Context, data []byte) (*eventsv1.Blob, error) {
	if err := c.log.Admit(len(data)); err != nil {
		return nil, err
	}
	blob, err := c.log.Blobs.Put(ctx, c.agent, c.forkID, data)
	c.stored.Chunks, c.stored.Size = append(c.stored.Chunks, blob.GetChunks()...), c.stored.Size+blob.GetSize()
	return blob, err
}

// duplicate keeps the bounds of the chunks, since how much of a text a model is shown depends on them.
func (c *copier) duplicate(ctx context.Context, original *eventsv1.Blob) (*eventsv1.Blob, error) {
	if len(original.GetChunks()) == 0 {
		return original, nil
	}
	key := original.GetChunks()[0].GetPosition()
	if c.copies[key] != nil {
		return c.copies[key], nil
	} else if c.stored.Size+original.GetSize() > MaxFiles {
		return nil, ErrTooLarge
	}
	whole := &eventsv1.Blob{Size: original.GetSize()}
	for _, chunk := range original.GetChunks() {
		data, err := c.GetBlob(ctx, &eventsv1.Blob{Chunks: []*eventsv1.Chunk{chunk}})
		if err != nil {
			return nil, err
		}
		part, err := c.PutBlob(ctx, data)
		if err != nil {
			return nil, err
		}
		whole.Chunks = append(whole.Chunks, part.GetChunks()...)
	}
	c.copies[key] = whole
	return whole, nil
}

// turns takes and returns them newest first. It changes the steps that it is given.
func (c *copier) turns(ctx context.Context, turns []runtimes.Past) (copied []*eventsv1.InheritedTurn, _ error) {
	var before uint64
	for _, turn := range slices.Backward(turns) {
		one := said(turn)
		if turn.Command.GetInherited() != nil { // It followed the turns that it inherited with no gap.
			one.Command.Previous = &eventsv1.Span{End: before}
		}
		if err := c.adopt(ctx, one); err != nil {
			return nil, err
		}
		copied, before = append(copied, one), turn.End
	}
	slices.Reverse(copied)
	copied[0].Ended.Pending = nil // So nothing in the fork can approve or answer what the turn left open.
	return copied, nil
}

// said names each field that it keeps, so that no secret or pointer of the source's comes along.
func said(turn runtimes.Past) *eventsv1.InheritedTurn {
	command, ended := turn.Command, turn.Ended
	copied := &eventsv1.InheritedTurn{
		MissionId: turn.MissionID, UserId: turn.UserID, Turn: uint32(turn.Turn), Streamed: turn.Streamed, End: turn.End, Partial: turn.Partial,
		Command: &eventsv1.Started{
			Input: command.GetInput(), Mode: command.GetMode(), Approvals: command.GetApprovals(), Attachments: command.GetAttachments(),
			Previous: command.GetPrevious(), Retries: command.GetRetries(),
		},
		Ended: &eventsv1.Ended{
			Status: ended.GetStatus(), Result: ended.GetResult(), Output: ended.GetOutput(), Error: ended.GetError(),
			Pending: ended.GetPending(), Interrupted: ended.GetInterrupted(),
		},
	}
	for _, step := range turn.Steps {
		if compacted := step.GetCompacted(); compacted != nil {
			compacted.Standing = nil // It names the source's chunks, and a fork has all the turns that it follows from.
		}
		copied.Steps = append(copied.Steps, &eventsv1.Event{Time: step.GetTime(), Mark: step.GetMark(), Body: step.GetBody()})
	}
	return copied
}

// adopt points a turn at the fork's own chunks.
func (c *copier) adopt(ctx context.Context, turn *eventsv1.InheritedTurn) (err error) {
	files := slices.Clone(turn.GetCommand().GetAttachments())
	for _, step := range turn.GetSteps() {
		files = append(files, step.GetToolEnded().GetFiles()...)
	}
	for _, file := range files {
		if file.Content, err = c.duplicate(ctx, file.GetContent()); err != nil {
			return err
		}
	}
	for _, step := range turn.GetSteps() {
		past.DropManifest(step)
		refused := step.GetReply().GetFilesRefused()
		for i, key := range refused {
			if refused[i] = 0; c.copies[key] != nil {
				refused[i] = c.copies[key].GetChunks()[0].GetPosition()
			}
		}
	}
	return nil
}
