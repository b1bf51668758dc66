package worker

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

const (
	// bundleSize, in bytes, keeps a message of several events small enough for followers to share.
	bundleSize = 16 << 10
	// holdFor is how long a step's end may wait for the next step's start.
	holdFor = 50 * time.Millisecond
)

// bundle is events that the journal has and the log does not yet. They are stored as one message.
type bundle struct {
	events []*eventsv1.Event
	size   int
	// due fires when those that are held must be stored.
	due <-chan time.Time
}

// add takes an event of this leg into the journal. It is stored by the next flush, and nothing may act on it before.
func (s *standIn) add(event *eventsv1.Event) error {
	size := proto.Size(event)
	if b := &s.bundle; len(b.events) > 0 && (b.size+size > bundleSize || !events.MayShare(event) || !events.MayShare(b.events[0])) {
		if err := s.flush(); err != nil {
			return err
		}
	}
	s.bundle.events, s.bundle.size = append(s.bundle.events, event), s.bundle.size+size
	if s.journal.apply(event, thisLeg); s.journal.size > s.MaxJournal {
		return fmt.Errorf("the run's steps are over the limit of %d MiB: keep large results elsewhere, such as in files", s.MaxJournal>>20)
	}
	return nil
}

func (s *standIn) flush() error {
	steps := s.bundle.events
	if s.bundle = (bundle{}); len(steps) == 0 {
		return nil
	}
	return s.turn.RecordAll(steps)
}

// hold lets the bundle wait a moment for more.
func (s *standIn) hold() {
	if s.bundle.due == nil && len(s.bundle.events) > 0 {
		s.bundle.due = time.After(holdFor)
	}
}

// record stores an event now, after all that waits.
func (s *standIn) record(event *eventsv1.Event) error {
	if err := s.add(event); err != nil {
		return err
	}
	return s.flush()
}
