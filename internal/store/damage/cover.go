package damage

import (
	"context"
	"errors"
	"strings"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

// cover stores an empty message after each unreadable one that is a guard's head. Nobody can learn
// such a head, so nobody could write there again. NATS cannot delete it: trying closes the stream.
func (s sighting) cover(ctx context.Context, unreadable []uint64) error {
	if s.Name == layout.BlobStream || s.Name == layout.DeliveryStream {
		return nil // These have no guard that outlives one piece of work.
	}
	subjects, err := s.Subjects(ctx, ">")
	if err != nil {
		return err
	}
	for _, subject := range subjects {
		if _, err := s.Last(ctx, subject); !errors.Is(err, stream.ErrNotFound) {
			if err != nil {
				return err
			}
			continue
		}
		write := stream.Write{Subject: subject, Guard: subject, Data: []byte("{}")}
		if agent, _, _ := events.ParseSubject(subject); s.Name == layout.ControlStream {
			write.Guard = layout.ControlSubjects
		} else if strings.HasPrefix(subject, events.SubjectPrefix) {
			write.Subject, write.Guard = agent.Subject(events.ClassProgress), agent.Guard()
		}
		// Only the server knows which position it is, and the guard asks it.
		for _, write.Head = range unreadable {
			write.OperationID = ids.New(ids.Long)
			if _, err := s.Append(ctx, write); err != nil && !errors.Is(err, stream.ErrConflict) {
				return err
			}
		}
	}
	return nil
}
