package damage

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
)

// sighting is a stream as a watcher has just seen it.
type sighting struct {
	stream.Sighting
	watcher *Watcher
}

func (w *Watcher) sight(ctx context.Context, s *stream.Stream) (sighting, error) {
	seen, err := s.Sight(ctx)
	return sighting{seen, w}, err
}

func (s sighting) holes() uint64 { return s.State.LastSeq - s.State.Msgs }

// findLosses compares the streams with what they were seen to hold, and records what is gone.
func (w *Watcher) findLosses(ctx context.Context) (seen []sighting, err error) {
	w.witness.mu.Lock()
	testimonies := append([]testimony{maps.Clone(w.witness.marks)}, w.inherited...)
	w.witness.mu.Unlock()
	known, err := w.readLedger(ctx)
	if err != nil {
		return nil, err
	}
	w.learn(known)
	for _, s := range w.streams.All() {
		now, err := w.sight(ctx, s)
		if err != nil {
			return nil, err
		}
		seen = append(seen, now)
	}
	// A restore makes every stream anew.
	testimonies = slices.DeleteFunc(testimonies, func(marks testimony) bool {
		return !slices.ContainsFunc(seen, func(now sighting) bool { return marks[now.Name].created == now.Created.UnixNano() })
	})

	var mended, losses []Loss
	if slices.ContainsFunc(seen, func(now sighting) bool { return w.servers[now.Name] != now.Server }) {
		if mended, err = w.mendedLosses(ctx, known); err != nil {
			return nil, err
		}
	}
	var judged []string
	for _, now := range seen {
		var noted uint64
		for _, loss := range mended {
			if loss.Before = now.State.LastSeq + 1; loss.Stream == now.Name {
				losses, noted = append(losses, loss), noted+loss.Messages
			}
		}
		loss, cut, err := now.compare(ctx, furthest(testimonies, now.Name, known.era(now.Name)), known, w.servers[now.Name] != now.Server)
		if loss.Messages -= min(loss.Messages, noted); loss.Messages > 0 {
			losses = append(losses, loss)
		}
		if err == nil && loss.Messages+noted > 0 {
			// Before anything is written at the positions that the queues believe done.
			err = jobs.Rewind(ctx, now.Stream)
		}
		if err != nil {
			return nil, err
		} else if cut != "" {
			judged = append(judged, cut)
		}
	}
	if known, err = w.record(ctx, known, losses, judged); err != nil {
		return nil, err
	}
	w.learn(known)
	for _, now := range seen {
		if err := now.remember(ctx, known.era(now.Name)); err != nil {
			return nil, err
		}
		w.servers[now.Name] = now.Server
	}
	w.inherited = nil
	return seen, nil
}

// furthest merges a stream's marks, without those from before its last loss.
func furthest(testimonies []testimony, name string, era int64) (best mark) {
	for _, marks := range testimonies {
		if m := marks[name]; m.era >= era {
			best.created, best.holes = cmp.Or(best.created, m.created), max(best.holes, m.holes)
			if m.Position > best.Position {
				best.Stamp = m.Stamp
			}
		}
	}
	return best
}

// compare also names the report of a cut that it went by. NATS cuts files as it opens them, so
// there is more to look for if another server answers than last time.
func (s sighting) compare(ctx context.Context, was mark, known *ledger, reopened bool) (loss Loss, judged string, err error) {
	end := s.State.LastSeq
	loss = Loss{Stream: s.Name, Found: time.Now().UTC(), Before: end + 1}
	endIsGone := false
	switch {
	case was.created == 0:
		return loss, "", nil
	case end < was.Position:
		if settled, err := s.SettledEnd(ctx); err != nil || (settled != end && s.Config.Replicas > 1) {
			return Loss{}, "", cmp.Or(err, errors.Join(stream.ErrUnavailable, stream.ErrLeaderBehind))
		}
		loss.Messages = was.Position - end
	case reopened && was.OperationID != "":
		next, err := s.NextStored(ctx, ">", was.Position-1, was.Position)
		switch {
		case errors.Is(err, stream.ErrNotFound):
			// In a log and in the control stream, only a later message makes one obsolete.
			endIsGone = s.Name != layout.DeliveryStream
		case err != nil:
			return Loss{}, "", err
		case next.Position == was.Position && next.Stamp() != was.Stamp:
			loss.Messages = 1 // Others have already written over the rest.
		}
	}
	if !reopened || s.holes() <= was.holes {
		if endIsGone {
			if err := s.askToMend(ctx, was.Position); err != nil {
				return Loss{}, "", err
			}
			loss.Messages, loss.UnreadableFrom, loss.StreamCreated = 1, was.Position, s.Created
			return loss, "", s.cover(ctx, []uint64{was.Position})
		} else if loss.Messages == 0 {
			return loss, "", nil
		}
		// Or else an audit would count the same cut.
		details, err := s.details(ctx)
		return loss, details.unjudgedCut(s, known), err
	}
	// Erasure makes holes too, and a kill can leave a cut that took nothing. Both together are a loss.
	details, err := s.details(ctx)
	if judged = details.unjudgedCut(s, known); judged != "" || endIsGone {
		loss.Messages += s.holes() - was.holes
	}
	return loss, judged, err
}

// remember moves the process's own mark up to what the stream now shows.
func (s sighting) remember(ctx context.Context, era int64) error {
	witness, now := &s.watcher.witness, mark{created: s.Created.UnixNano(), era: era, holes: s.holes()}
	stands := func(m mark) bool {
		return m.created == now.created && m.era == era && m.Position >= s.State.LastSeq
	}
	var was mark
	witness.change(s.Name, func(m *mark) { was = *m })
	if now.Position = s.State.LastSeq; !stands(was) && now.Position > 0 {
		// A stream's state may show a batch before it is on disk.
		last, err := stream.UnlessNotFound(s.AtConfirmed(ctx, now.Position))
		if now.OperationID = last.OperationID(); err != nil {
			return err
		}
	}
	witness.change(s.Name, func(m *mark) {
		if stands(*m) {
			now.Stamp = m.Stamp
		}
		*m = now
	})
	return nil
}
