package attachments

import (
	"context"
	"crypto/sha256"
	"hash"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// writer stores a file a piece at a time, so that it is never held whole.
type writer struct {
	log     *store.Log
	agent   events.Agent
	owner   string
	content *eventsv1.Blob
	hash    hash.Hash
}

func (s *Service) newWriter(agent events.Agent, owner string) *writer {
	return &writer{log: s.log, agent: agent, owner: owner, content: &eventsv1.Blob{}, hash: sha256.New()}
}

func (w *writer) write(ctx context.Context, piece []byte) error {
	if err := w.log.Admit(len(piece)); err != nil {
		return err
	}
	stored, err := w.log.Blobs.Put(ctx, w.agent, w.owner, piece)
	w.content.Chunks, w.content.Size = append(w.content.Chunks, stored.GetChunks()...), w.content.GetSize()+stored.GetSize()
	w.hash.Write(piece)
	return err
}

func (w *writer) copy(ctx context.Context, from *eventsv1.Blob) error {
	for _, chunk := range from.GetChunks() {
		piece, err := w.log.Blobs.Get(ctx, &eventsv1.Blob{Chunks: []*eventsv1.Chunk{chunk}})
		if err == nil {
			err = w.write(ctx, piece)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// as is what was written so far, with a file's name and media type.
func (w *writer) as(file *eventsv1.Attachment) *eventsv1.Attachment {
	return &eventsv1.Attachment{Name: file.GetName(), MediaType: file.GetMediaType(), Content: w.content, Sha256: w.hash.Sum(nil)}
}
