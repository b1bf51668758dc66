package follow_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/follow"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// stream is a client that follows a mission in the background.
type stream struct {
	frames chan follow.Frame
	// err is set once frames is closed.
	err error
}

func open(t *testing.T, r *rig.Rig, caller directory.Caller, agent rig.Agent, missionID string, after int) *stream {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	s, follower := &stream{frames: make(chan follow.Frame)}, rig.Must(r.Streams.Follow(ctx, caller, agent.ID, missionID, after))
	go func() {
		defer close(s.frames)
		s.err = follower.Send(ctx, func(frames []follow.Frame) error {
			for _, frame := range frames {
				s.frames <- frame
			}
			return nil
		})
	}()
	return s
}

// patience only turns a hang into a failure.
const patience = 30 * time.Second

// rest reads to the end, and returns the ids of the frames.
func (s *stream) rest() (seqs []int) {
	for frame := range s.frames {
		seqs = append(seqs, frame.Seq)
	}
	return seqs
}

func TestAReplayResumesAfterAnyID(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	first := agent.Begin(rig.Input("go"))
	first.Say("a", strings.Repeat("large", budget.Free), "c")
	first.Complete("one")
	agent.Run("another mission, in between")
	second := agent.Begin(rig.Message(first.ID, "more"))
	second.Say("d")
	second.Complete("two")

	all := []int{1, 3, 4, 5, 6, 7, 9, 10} // The claims, 2 and 8, have no frame.
	for after := range 12 {
		want := slices.DeleteFunc(slices.Clone(all), func(seq int) bool { return seq <= after })
		s := open(t, r, r.Owner, agent, first.ID, after)
		if got := s.rest(); !slices.Equal(got, want) || s.err != nil {
			t.Errorf("after %d: got %v, %v; want %v", after, got, s.err, want)
		}
		if got := rig.Must(r.Streams.Follow(t.Context(), r.Owner, agent.ID, first.ID, after)).Exhausted(); got != (len(want) == 0) {
			t.Errorf("after %d: exhausted is %t", after, got)
		}
	}
}

func TestAStreamGoesFromReplayToLiveAndOnToTheNextTurn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	turn := agent.Begin(rig.Input("go"))
	turn.Say("stored before")
	s := open(t, r, r.Owner, agent, turn.ID, 1)
	if got := <-s.frames; got.Seq != 3 || string(got.Data) != `"stored before"` {
		t.Fatalf("the replay begins with %+v", got.Frame)
	}
	turn.Say("live")
	if got := <-s.frames; got.Seq != 4 || string(got.Data) != `"live"` {
		t.Fatalf("while the turn runs, got %+v", got.Frame)
	}
	// The client has not taken the first ending when the second turn begins.
	turn.Complete("one")
	agent.Begin(rig.Message(turn.ID, "more")).Complete("two")
	if got := s.rest(); !slices.Equal(got, []int{5, 6, 8}) || s.err != nil {
		t.Errorf("then got %v, %v", got, s.err)
	}
}

func TestAStreamEndsWithItsCallersAccessOrItsGateway(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, member := r.Team()
	turn := agent.Begin(rig.Input("go"))
	members, owners := open(t, r, member, agent, turn.ID, 0), open(t, r, r.Owner, agent, turn.ID, 0)
	<-members.frames
	<-owners.frames

	rig.Must(r.Directory.Unassign(t.Context(), r.Owner, agent.ID, member.UserID))
	if got := members.rest(); got != nil || !errors.Is(members.err, context.Canceled) {
		t.Errorf("the unassigned member got %v, %v", got, members.err)
	}
	turn.Say("for the owner")
	if got := <-owners.frames; got.Seq != 3 {
		t.Errorf("the owner got %+v", got.Frame)
	}
	r.Streams.Close()
	if got := owners.rest(); got != nil || !errors.Is(owners.err, context.Canceled) {
		t.Errorf("at shutdown the owner got %v, %v", got, owners.err)
	}
}
