package spending

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/houston/houston/internal/store/books"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// CloseDays replaces the calls and counts of the days before a time with their totals, so that the books grow
// with its accounts and not with its calls. Nothing more may be spent on those days.
func (s *Service) CloseDays(ctx context.Context, before time.Time) (failure error) {
	for partition := range s.log.Partitions() {
		var open []index.OpenDay
		failure = errors.Join(failure, s.index.View(events.Agent{Partition: partition}, func(x index.Snapshot) { open = x.OpenDays() }))
		for _, day := range open {
			if day.Day >= books.Day(before) || s.directory.Removed(day.Org) {
				continue
			}
			// A conflict says that another gateway is at it.
			if err := s.close(ctx, day); !errors.Is(err, stream.ErrConflict) {
				failure = errors.Join(failure, err)
			}
		}
	}
	return failure
}

// close frees before it says that the day is closed, so that a pass which is cut short is repeated.
func (s *Service) close(ctx context.Context, day index.OpenDay) error {
	if err := s.index.SyncInbox(ctx, day.Org); err != nil {
		return err
	} else if err := s.index.SyncBooks(ctx, day.Org); err != nil {
		return err
	}
	below, isOpen := uint64(0), false
	err := s.index.View(day.Org, func(x index.Snapshot) {
		below = x.Position() + 1
		for _, other := range x.OpenDays() {
			if isOpen = isOpen || other.Day == day.Day; other.Day != day.Day {
				below = min(below, other.First)
			}
		}
	})
	if err != nil || !isOpen {
		return err
	}
	total := func(posting *eventsv1.Posting) error {
		return s.post(ctx, day.Org, books.Totals(day.Org), func() (*eventsv1.Posting, error) { return posting, nil })
	}
	for page, err := range s.index.Usage(day.Org, day.Day, day.Day) {
		posting := &eventsv1.Posting{}
		for _, usage := range page {
			posting.Totals = append(posting.Totals, usage.Figures)
		}
		if err == nil {
			err = total(posting)
		}
		if err != nil {
			return err
		}
	}
	var models []*eventsv1.Figures
	err = s.index.View(day.Org, func(x index.Snapshot) { models = x.ModelTotals(day.Day) })
	if err != nil {
		return err
	}
	for page := range slices.Chunk(models, books.MaxFigures) {
		if err := total(&eventsv1.Posting{ModelTotals: page}); err != nil {
			return err
		}
	}
	for _, subject := range []string{books.Calls(day.Org, "*"), books.Counts(day.Org)} {
		if err := s.log.Partition(day.Org.Partition).Clear(ctx, subject, below); err != nil {
			return err
		}
	}
	return total(&eventsv1.Posting{Closes: day.Day})
}
