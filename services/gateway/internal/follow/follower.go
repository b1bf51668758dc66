package follow

import (
	"context"
	"errors"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/lookup"
	"github.com/houston/houston/services/gateway/internal/throttle"
)

// replayBatch is how many bytes of replayed frames are handed over at a time.
const replayBatch = 64 << 10

// Follower is a client's place in a mission's frames.
type Follower struct {
	service *Service
	caller  directory.Caller
	agent   events.Agent
	mission index.Mission
	after   int
	// turn is the one being sent, and next the seq of the event that should come next.
	turn index.Turn
	next uint32
	// ended is the position of the last ending that was taken.
	ended uint64

	send  func([]Frame) error
	batch []Frame
	bytes int
}

// Follow prepares to send a mission's frames after a cursor. Unless there are none to come, the
// request of ctx then counts among its user's open streams.
func (s *Service) Follow(ctx context.Context, caller directory.Caller, agentID, missionID string, after int) (*Follower, error) {
	find := s.read.Find
	if after == 0 {
		find = s.read.Glimpse // There are frames to send, whether or not the mission has ended.
	}
	agent, row, err := find(ctx, caller, agentID, missionID)
	if err != nil {
		return nil, err
	}
	follower := &Follower{service: s, caller: caller, agent: agent, mission: row, after: after}
	if !follower.Exhausted() {
		if err := throttle.HoldStream(ctx); err != nil {
			return nil, err
		}
	}
	return follower, nil
}

// Exhausted reports whether the mission has ended and has no frame after the cursor.
func (f *Follower) Exhausted() bool { return !f.mission.Status.Active() && f.isPast(f.mission.Last()) }

// HasFrame reports whether a frame is sure to be there already: that of a first turn's beginning.
func (f *Follower) HasFrame() bool { return f.after == 0 && len(f.mission.Turns) > 0 }

func (f *Follower) isPast(turn index.Turn) bool { return turn.End != 0 && int(turn.LastSeq) <= f.after }

// Send hands over the frames in order, with no gap or repeat, in batches that are good during the
// call. It returns nil once the mission has ended and all is sent, and an error if send fails, ctx
// ends, the mission is erased, the caller loses access or the gateway shuts down.
func (f *Follower) Send(ctx context.Context, send func([]Frame) error) error {
	ctx, release := f.service.watch(ctx, f.caller, f.agent)
	defer release()
	f.send = send
	for sent := 0; ; {
		for ; sent < len(f.mission.Turns); sent++ {
			if err := f.sendTurn(ctx, f.mission.Turns[sent]); err != nil {
				return err
			}
		}
		if err := f.awaitMore(ctx, sent); err != nil || sent >= len(f.mission.Turns) {
			return err
		}
	}
}

// awaitMore reads the mission's row again, once it has more than so many turns or will get no more.
func (f *Follower) awaitMore(ctx context.Context, turns int) (err error) {
	// The tap may be ahead of the index, which then lacks the messages that were queued during the turn.
	if err := f.service.index.Reach(ctx, f.agent.Partition, f.ended); err != nil {
		return err
	}
	news, stop := f.service.listen(f.agent, f.mission.ID)
	defer stop()
	for {
		if f.mission, err = f.service.read.Row(f.agent, f.mission.ID); err != nil || len(f.mission.Turns) != turns || (len(f.mission.Waiting()) == 0 && !f.mission.Suspended()) {
			return err
		}
		select {
		case <-news:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *Follower) sendTurn(ctx context.Context, turn index.Turn) error {
	if f.turn, f.next = turn, turn.FirstSeq; f.isPast(turn) {
		return nil
	} else if turn.End == 0 {
		return f.live(ctx, turn.Start)
	}
	ended, err := f.begin(ctx)
	if err == nil && !ended {
		ended, err = f.replay(ctx, turn.Start, turn.End)
	}
	if err == nil && !ended {
		err = f.stillStored(ctx)
	}
	return err
}

// begin takes the turn's first event, which is in the inbox.
func (f *Follower) begin(ctx context.Context) (ended bool, err error) {
	if int(f.turn.FirstSeq) <= f.after {
		f.next++
		return false, nil
	}
	message, err := f.service.log.Agent(f.agent).Message(ctx, f.turn.Start)
	if errors.Is(err, stream.ErrNotFound) {
		return false, f.stillStored(ctx)
	} else if err != nil {
		return false, err
	}
	return f.take(ctx, newEntry(message))
}

// live sends a running turn's events, from its command's position until its ending.
func (f *Follower) live(ctx context.Context, position uint64) error {
	tap, leave, err := f.service.join(f.agent, f.turn.Lane)
	if err != nil {
		return err
	}
	defer leave()
	if _, err := f.begin(ctx); err != nil {
		return err
	}
	for {
		entries, base, grew := tap.since(position)
		if position < base {
			if ended, err := f.replay(ctx, position, base); ended || err != nil {
				return err
			}
			position = base
			continue
		}
		for _, e := range entries {
			if ended, err := f.take(ctx, e); ended || err != nil {
				return err
			}
			position = e.position
		}
		if err := f.flush(ctx); err != nil {
			return err
		}
		select {
		case <-grew:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// replay sends from the log, and stops early at the turn's ending.
func (f *Follower) replay(ctx context.Context, after, upTo uint64) (ended bool, err error) {
	for message, err := range f.service.read.Scan(ctx, f.service.log.Agent(f.agent).In(f.turn.Lane), after, upTo) {
		if err == nil {
			ended, err = f.take(ctx, newEntry(message))
		}
		if ended && err == nil {
			budget.Release(ctx)
		}
		if ended || err != nil {
			return ended, err
		}
	}
	return false, f.flush(ctx)
}

// take adds those of a message's frames to the batch that are due, and reports whether it ends the
// turn. It sends the batch then, or when it is large.
func (f *Follower) take(ctx context.Context, e *entry) (ended bool, err error) {
	if e.large != nil {
		return f.takeLarge(ctx, *e.large)
	}
	if err := e.decode(ctx, f.service.log, f.agent); err != nil {
		return false, err
	}
	if own := e.missionID == f.mission.ID && e.turn == f.turn.Number; !own || e.first != f.next {
		if err := f.stillStored(ctx); err != nil || !own {
			return false, err
		}
	}
	if f.next = e.last + 1; e.ends {
		f.ended = e.position
	}
	for _, frame := range e.frames {
		if frame.JSON.Short != nil && frame.Seq > f.after {
			f.batch, f.bytes, f.after = append(f.batch, frame), f.bytes+len(frame.JSON.Short), frame.Seq
		}
	}
	if e.ends || f.bytes >= replayBatch {
		err = f.flush(ctx)
	}
	return e.ends, err
}

// takeLarge decodes an event for this follower alone, and sends it at once. In a shared entry,
// it would stay in memory for as long as any follower stalled.
func (f *Follower) takeLarge(ctx context.Context, message stream.Message) (ended bool, err error) {
	// A stream counts for more, since it keeps a frame beside its encoding.
	if err := budget.Hold(ctx, lookup.WholeSize(message)*3/2); err != nil {
		return false, err
	}
	if ended, err = f.take(ctx, &entry{position: message.Position, message: &message}); err == nil {
		err = f.flush(ctx)
	}
	if err == nil { // Otherwise the request ends, and may still be using the frame.
		budget.Release(ctx)
	}
	return ended, err
}

// stillStored is asked when an expected event is not there, so that a stream of a mission that is
// being erased ends, and neither skips events nor waits for an ending that is gone.
func (f *Follower) stillStored(ctx context.Context) error {
	_, err := f.service.read.FreshRow(ctx, f.agent, f.mission.ID)
	return err
}

func (f *Follower) flush(ctx context.Context) error {
	if len(f.batch) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	batch := f.batch
	f.batch, f.bytes = nil, 0
	return f.send(batch)
}
