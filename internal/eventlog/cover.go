package eventlog

import (
	"context"
	"errors"
	"strings"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/pkg/events"
)

const controlSubjects = "houston.control.>"

// cover stores an empty message after each unreadable one that is a guard's head. Nobody can learn
// such a head, so nobody could write there again. NATS cannot delete it: trying closes the stream.
func (s *Stream) cover(ctx context.Context, unreadable []uint64) error {
	if s.name == blobStream || s.name == deliveryStream {
		return nil // These have no guard that outlives one piece of work.
	}
	subjects, err := s.Subjects(ctx, ">")
	if err != nil {
		return err
	}
	for _, subject := range subjects {
		if _, err := s.Last(ctx, subject); !errors.Is(err, ErrNotFound) {
			if err != nil {
				return err
			}
			continue
		}
		write := Write{Subject: subject, Guard: subject, Data: []byte("{}")}
		if agent, _, _ := events.ParseSubject(subject); s.name == controlStream {
			write.Guard = controlSubjects
		} else if strings.HasPrefix(subject, logPrefix) {
			write.Subject, write.Guard = agent.Subject(events.ClassProgress), agent.Guard()
		}
		// Only the server knows which position it is, and the guard asks it.
		for _, write.Head = range unreadable {
			write.OperationID = ids.New(ids.Long)
			if _, err := s.Append(ctx, write); err != nil && !errors.Is(err, ErrConflict) {
				return err
			}
		}
	}
	return nil
}
