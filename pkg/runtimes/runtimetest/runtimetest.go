// Package runtimetest is an in-memory [runtimes.Turn], for testing a runtime with no server. A test
// plays a crash with [Turn.Break], the next runner with [Turn.TakeOver], and the end of a wait with [Turn.Wake].
package runtimetest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// Turn keeps what a runtime writes. Set its fields before the runtime runs.
type Turn struct {
	// About is what Info returns.
	About runtimes.Info
	// Earlier is what History returns.
	Earlier []runtimes.Past
	// Budget, if set, is what Afford returns.
	Budget func(priced bool) error

	draining chan struct{}

	mu        sync.Mutex
	changed   chan struct{} // Closed and replaced at each write.
	text      strings.Builder
	thinking  strings.Builder
	syncs     []string
	retries   []*eventsv1.Retrying
	steps     []*eventsv1.Event
	inherited int // How many of steps came from earlier attempts.
	unread    []*eventsv1.Steered
	sent      uint64 // How many messages were sent to steer the turn.
	awaited   map[string]runtimes.Awaited
	blobs     [][]byte
	broken    error
}

var _ runtimes.Turn = (*Turn)(nil)

// New returns the first attempt at the first turn of a mission.
func New(command *eventsv1.Started) *Turn {
	return &Turn{
		About: runtimes.Info{
			OrgID: "00000000000000a1", AgentID: "00000000000000b2", MissionID: "000000000000000000000000000000c3",
			Turn: 1, Attempt: 1, Command: command,
		},
		draining: make(chan struct{}),
		changed:  make(chan struct{}),
	}
}

// TakeOver returns the next attempt at the turn, which inherits all that was stored.
func (t *Turn) TakeOver() *Turn {
	t.mu.Lock()
	defer t.mu.Unlock()
	next := New(nil)
	next.About, next.Earlier = t.About, t.Earlier
	next.About.Attempt++
	next.text.WriteString(t.text.String())
	next.steps, next.inherited, next.blobs = slices.Clone(t.steps), len(t.steps), slices.Clone(t.blobs)
	next.unread, next.sent, next.awaited = slices.Clone(t.unread), t.sent, t.awaited
	return next
}

// Wake returns the turn's next leg, given what this one waits for and why that is over. The answers,
// of which only Content and IsError count, are the signal, or those of the children in their order.
func (t *Turn) Wake(wait *eventsv1.Wait, cause string, answers ...runtimes.Awaited) *Turn {
	next := t.TakeOver()
	command := &eventsv1.Started{}
	proto.Merge(command, t.About.Command)
	command.Woken = &eventsv1.Woken{Cause: cause}
	next.About.Attempt, next.About.Command, next.awaited = 1, command, map[string]runtimes.Awaited{}
	calls := wait.GetChildren()
	if len(calls) == 0 {
		calls = []*eventsv1.Child{{CallId: wait.GetCallId()}}
	}
	for i, call := range calls {
		answer := runtimes.Awaited{Wait: wait, Cause: cause}
		if i < len(answers) {
			answer.Content, answer.IsError = answers[i].Content, answers[i].IsError
		}
		next.awaited[call.GetCallId()] = answer
	}
	return next
}

// FollowUp returns the mission's next turn, given how this one ended.
func (t *Turn) FollowUp(ended *eventsv1.Ended, command *eventsv1.Started) *Turn {
	t.mu.Lock()
	defer t.mu.Unlock()
	next := New(nil)
	next.About = t.About
	next.About.Turn, next.About.Attempt, next.About.Command = t.About.Turn+1, 1, command
	past := runtimes.Past{
		MissionID: t.About.MissionID, Turn: t.About.Turn, Command: t.About.Command, Steps: slices.Clone(t.steps), Ended: ended,
	}
	if ended.GetInterrupted() {
		past.Streamed = t.text.String()
	}
	next.Earlier, next.blobs = append(slices.Clone(t.Earlier), past), slices.Clone(t.blobs)
	return next
}

// Output checks an outcome against the command's output schema, as the runner does when Run returns.
func (t *Turn) Output(outcome runtimes.Outcome) (json.RawMessage, error) {
	return outcome.Output(t.About.Command)
}

// Send sends a message to steer the turn, as a client may at any time.
func (t *Turn) Send(input string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sent++
	t.unread = append(t.unread, &eventsv1.Steered{Entry: t.sent, Input: input})
}

// Unread returns the messages of Send that no attempt has read, which would become later turns.
func (t *Turn) Unread() (inputs []string) {
	for _, message := range read(t, func() []*eventsv1.Steered { return t.unread }) {
		inputs = append(inputs, message.GetInput())
	}
	return inputs
}

// Drain closes the channel that Draining returns.
func (t *Turn) Drain() { close(t.draining) }

// Break makes every later write fail with err, as when the runner is fenced.
func (t *Turn) Break(err error) { _ = t.write(func() { t.broken = err }) }

// Streamed returns the text as a client sees it, with syncs applied.
func (t *Turn) Streamed() string { return read(t, t.text.String) }

// Thought returns the thinking that this attempt streamed.
func (t *Turn) Thought() string { return read(t, t.thinking.String) }

// Syncs returns the partial of each Sync that changed the text.
func (t *Turn) Syncs() []string { return read(t, func() []string { return slices.Clone(t.syncs) }) }

// Retries returns the failed tries that this attempt told of. They are no steps.
func (t *Turn) Retries() []*eventsv1.Retrying {
	return read(t, func() []*eventsv1.Retrying { return slices.Clone(t.retries) })
}

// Steps returns what every attempt so far stored with Record and Steer.
func (t *Turn) Steps() []*eventsv1.Event {
	return read(t, func() []*eventsv1.Event { return slices.Clone(t.steps) })
}

// AwaitText waits until the streamed text contains want.
func (t *Turn) AwaitText(ctx context.Context, want string) error {
	for {
		changed := read(t, func() chan struct{} { return t.changed })
		if strings.Contains(t.Streamed(), want) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Info implements [runtimes.Turn].
func (t *Turn) Info() runtimes.Info { return t.About }

// Recorded implements [runtimes.Turn].
func (t *Turn) Recorded() []*eventsv1.Event { return t.Steps()[:t.inherited] }

// Awaited implements [runtimes.Turn].
func (t *Turn) Awaited(ctx context.Context, callID string) (*runtimes.Awaited, error) {
	if answer, found := t.awaited[callID]; found {
		return &answer, ctx.Err()
	}
	return nil, ctx.Err()
}

// History implements [runtimes.Turn].
func (t *Turn) History(ctx context.Context) ([]runtimes.Past, error) { return t.Earlier, ctx.Err() }

// Afford implements [runtimes.Turn].
func (t *Turn) Afford(ctx context.Context, priced bool) error {
	if t.Budget == nil {
		return ctx.Err()
	}
	return t.Budget(priced)
}

// Draining implements [runtimes.Turn].
func (t *Turn) Draining() <-chan struct{} { return t.draining }

// Text implements [runtimes.Turn].
func (t *Turn) Text(piece string) error { return t.write(func() { t.text.WriteString(piece) }) }

// Thinking implements [runtimes.Turn].
func (t *Turn) Thinking(piece string) error { return t.write(func() { t.thinking.WriteString(piece) }) }

// Sync implements [runtimes.Turn].
func (t *Turn) Sync(partial string) error {
	return t.write(func() {
		if t.text.String() != partial {
			t.syncs = append(t.syncs, partial)
			t.text.Reset()
			t.text.WriteString(partial)
		}
	})
}

// Restart implements [runtimes.Turn].
func (t *Turn) Restart() error {
	var open []*eventsv1.ToolStarted
	for _, step := range t.Steps() {
		if call := step.GetToolStarted(); call != nil {
			open = append(open, call)
		} else if ended := step.GetToolEnded(); ended != nil {
			open = slices.DeleteFunc(open, func(call *eventsv1.ToolStarted) bool { return call.GetId() == ended.GetId() })
		}
	}
	for _, call := range open {
		ended := &eventsv1.ToolEnded{Id: call.GetId(), Name: call.GetName(), IsError: true, Content: "Interrupted."}
		if err := t.Record(&eventsv1.Event{Body: &eventsv1.Event_ToolEnded{ToolEnded: ended}}); err != nil {
			return err
		}
	}
	return errors.Join(t.Sync(""), t.write(t.thinking.Reset))
}

// Record implements [runtimes.Turn]. Like the log, it refuses what is no step or cannot be encoded.
func (t *Turn) Record(step *eventsv1.Event) error {
	if retrying := step.GetRetrying(); retrying != nil {
		return t.write(func() { t.retries = append(t.retries, proto.CloneOf(retrying)) })
	}
	if kind := events.KindOf(step); kind.Role != events.RoleStep {
		return fmt.Errorf("an event of type %q is not a step", kind.Name)
	}
	if step.GetSteered() != nil {
		return errors.New("only Steer stores a steered step")
	}
	if _, err := proto.Marshal(step); err != nil {
		return err
	}
	return t.write(func() { t.steps = append(t.steps, proto.CloneOf(step)) })
}

// RecordSoon implements [runtimes.Turn]. It stores the step at once, as a runner may.
func (t *Turn) RecordSoon(step *eventsv1.Event) error { return t.Record(step) }

// Steer implements [runtimes.Turn].
func (t *Turn) Steer(ctx context.Context) (steps []*eventsv1.Event, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	err = t.write(func() {
		for _, message := range t.unread {
			step := &eventsv1.Event{Body: &eventsv1.Event_Steered{Steered: message}}
			t.steps, steps = append(t.steps, step), append(steps, proto.CloneOf(step))
		}
		t.unread = nil
	})
	return steps, err
}

// PutBlob implements [runtimes.Turn].
func (t *Turn) PutBlob(_ context.Context, data []byte) (*eventsv1.Blob, error) {
	blob := &eventsv1.Blob{Size: uint64(len(data))}
	err := t.write(func() {
		t.blobs = append(t.blobs, bytes.Clone(data))
		blob.Chunks = []*eventsv1.Chunk{{Position: uint64(len(t.blobs))}}
	})
	return blob, err
}

// PutMissionBlob implements [runtimes.Turn].
func (t *Turn) PutMissionBlob(ctx context.Context, data []byte) (*eventsv1.Blob, error) {
	return t.PutBlob(ctx, data)
}

// GetBlob implements [runtimes.Turn].
func (t *Turn) GetBlob(_ context.Context, blob *eventsv1.Blob) ([]byte, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	chunks := blob.GetChunks()
	if len(chunks) != 1 || chunks[0].GetPosition()-1 >= uint64(len(t.blobs)) {
		return nil, errors.New("runtimetest: no such blob")
	}
	return bytes.Clone(t.blobs[chunks[0].GetPosition()-1]), nil
}

func (t *Turn) write(change func()) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.broken != nil {
		return t.broken
	}
	change()
	close(t.changed)
	t.changed = make(chan struct{})
	return nil
}

func read[T any](t *Turn, get func() T) T {
	t.mu.Lock()
	defer t.mu.Unlock()
	return get()
}
