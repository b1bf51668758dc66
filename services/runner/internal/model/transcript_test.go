package model

import (
	"reflect"
	"slices"
	"testing"

	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
)

// thinker answers with signed thinking, which the mock refuses if it returns in the wrong place.
func thinker(seen chan<- *mockmodel.Request) mockmodel.Handler {
	return func(r *mockmodel.Request, a *mockmodel.Answer) {
		seen <- r
		a.Text("") // Anthropic sends empty blocks, and refuses them.
		a.Thinking("on ", r.Input())
		switch r.Input() {
		case "fail":
			a.Text("cut")
			a.HitTokenLimit()
		case "nothing":
		default:
			a.Text("re ", r.Input())
		}
	}
}

func TestTranscriptOnlyGrows(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, thinker(make(chan *mockmodel.Request, 9)))
		runtime := r.Runtime

		turn := runtimetest.New(&eventsv1.Started{Input: "to a program"})
		turn = turn.FollowUp(&eventsv1.Ended{Status: eventsv1.Status_STATUS_COMPLETED, Result: "from a program"}, command(format, "one"))
		turn = turn.FollowUp(complete(t, runtime, turn, "re one"), command(format, "fail"))
		_, err := runtime.Run(t.Context(), turn)
		wantError(t, err, "token limit")
		turn = turn.FollowUp(&eventsv1.Ended{Status: eventsv1.Status_STATUS_FAILED}, command(format, "never run"))
		turn = turn.FollowUp(&eventsv1.Ended{Status: eventsv1.Status_STATUS_CANCELED}, command(format, "nothing"))
		turn = turn.FollowUp(complete(t, runtime, turn, ""), command(format, "two"))
		turn = turn.FollowUp(complete(t, runtime, turn, "re two"), command(format, "three"))
		complete(t, runtime, turn, "re three")

		r.wantGrowth()
		if len(slices.CompactFunc(r.seen(), func(a, b *mockmodel.Request) bool { return len(a.Messages) == len(b.Messages) })) != len(r.seen()) {
			t.Error("a request added nothing to the one before")
		}
		want := []mockmodel.Message{
			{Role: "user", Text: "to a program"}, {Role: "assistant", Text: "from a program"},
			{Role: "user", Text: "one"}, {Role: "assistant", Text: "re one", Thinking: "on one"},
			{Role: "user", Text: "fail"}, {Role: "assistant", Text: "[No answer: this turn failed.]"},
			{Role: "user", Text: "never run"}, {Role: "assistant", Text: "[No answer: this turn was canceled.]"},
			{Role: "user", Text: "nothing"}, {Role: "assistant", Text: "[No answer.]"},
			{Role: "user", Text: "two"}, {Role: "assistant", Text: "re two", Thinking: "on two"},
			{Role: "user", Text: "three"},
		}
		if got := r.last().Messages; !reflect.DeepEqual(got, want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	})
}

func TestThinkingReturnsOnlyToItsOrigin(t *testing.T) {
	for name, change := range map[string]func(*eventsv1.Settings){
		"instructions": func(s *eventsv1.Settings) { s.Instructions = "Be long." },
		"model":        func(s *eventsv1.Settings) { s.Model = "large" },
		"provider": func(s *eventsv1.Settings) {
			s.Provider = mockmodel.Formats[(slices.Index(mockmodel.Formats, s.GetProvider())+1)%len(mockmodel.Formats)]
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachFormat(t, func(t *testing.T, format string) {
				seen := make(chan *mockmodel.Request, 1)
				runtime, _ := serve(t, thinker(seen))
				var turn *runtimetest.Turn
				var ended *eventsv1.Ended
				inputs := []string{"a1", "b1", "b2", "a2", "b3", "a3"} // The letter is the settings in force.
				for i, input := range inputs {
					next := command(format, input)
					if input[0] == 'b' {
						change(next.GetSettings())
					}
					if i == 0 {
						turn = runtimetest.New(next)
					} else {
						turn = turn.FollowUp(ended, next)
					}
					ended = complete(t, runtime, turn, "re "+input)
					request := <-seen
					for j, earlier := range inputs[:i] {
						kept := earlier[0] == input[0] || (name == "instructions" && format != mockmodel.Anthropic)
						if got := request.Messages[2*j+1]; got.Text != "re "+earlier || (got.Thinking != "") != kept {
							t.Errorf("in turn %s, the answer to %s was sent as %+v", input, earlier, got)
						}
					}
				}
			})
		})
	}
}
