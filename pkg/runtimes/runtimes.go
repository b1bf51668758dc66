// Package runtimes is the interface between a runner and whatever does an agent's work.
// The model loop and the operator's programs implement it, and so can your own Go code.
package runtimes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// A Runtime does the work of turns, many at once.
//
// The rule is append, then act: Record the intent of a side effect, and start the effect only
// once Record has returned nil. A turn whose runner died is run again on another, with
// [Info.Attempt] above 1 and what was stored so far in [Turn.Recorded].
type Runtime interface {
	// Run returns the turn's outcome, or an error whose text fails the mission.
	// When ctx ends, the turn was canceled or taken over: stop all work, then return.
	Run(ctx context.Context, turn Turn) (Outcome, error)
}

// IntentFirst may be implemented by a [Runtime] that has no side effect until a Record has returned nil, and does
// not take [Info.Attempt] as proof that a turn has never run. The runner's claim then shares the turn's first
// write, which saves a sync. Until that write, two runners may run one turn, and neither counts as an attempt.
type IntentFirst interface {
	RecordsIntentFirst() bool
}

// ErrHandOver is what Run returns, once [Turn.Draining] is closed, to leave the turn to another runner.
var ErrHandOver = errors.New("the turn was handed over")

// ErrNeedsPrice is what [Turn.Afford] says of a call that no budget could count.
var ErrNeedsPrice = errors.New("a model with no price cannot run under a budget")

// Outcome is what a completed turn leaves, or what a suspended one waits for.
type Outcome struct {
	// Result is the last assistant message. If the turn has an output schema, it must be JSON that
	// fits, bare or in a fenced block, or the turn fails. See [Outcome.Output].
	Result string
	// Pending is what the turn waits for a person to answer, if anything.
	Pending []*eventsv1.Interaction
	// Wait, in place of both, suspends the turn. When the wait is over, Run is called again for the
	// turn's next leg, on any runner. A wait that is not one of these fails the turn:
	//
	//   - sleep, with a call id and a time at most api.MaxWait ahead
	//   - signal, with a call id, the signal's name, and perhaps such a time
	//   - children, each with a call id, an agent among the command's delegates, and an input.
	//     The runner chooses a mission id that is left empty.
	Wait *eventsv1.Wait
}

// Awaited is what became of a call for which the turn was suspended.
type Awaited struct {
	// Wait is the one that the call was part of.
	Wait *eventsv1.Wait
	// Cause is time, signal, steer or children. After steer, [Turn.Steer] has the message.
	Cause string
	// Content is the signal's JSON or the child's result, which is its output if it has one. With IsError, it says why there is none.
	Content string
	IsError bool
}

// MaxOutput bounds, in bytes, the text and thinking of one attempt at a turn, and its result.
const MaxOutput = 16 << 20

// ErrTooMuchOutput fails a turn that is over [MaxOutput].
var ErrTooMuchOutput = fmt.Errorf("the turn's output is over the limit of %d MiB", MaxOutput>>20)

// TimeLimit is the agent's limits.seconds, or 0 for none, and the failure of a turn that reaches it.
func (i Info) TimeLimit() (limit time.Duration, reached error) {
	seconds := i.Command.GetSettings().GetLimits().GetSeconds()
	if seconds == 0 {
		return 0, nil
	}
	return time.Duration(seconds) * time.Second, fmt.Errorf("the turn was stopped at the agent's limits.seconds of %d", seconds)
}

// Turn is a runtime's handle on one turn. The runner implements it, and may add methods.
// They are safe for concurrent use, and events are stored in the order of the calls.
// After an error from one that writes, the turn cannot go on: return that error.
type Turn interface {
	Info() Info
	// Recorded returns what earlier legs of this turn, and attempts at this leg, stored with Record and Steer.
	// For a runtime that an agent names as its program, those of a retry follow the steps of the turns that failed.
	Recorded() []*eventsv1.Event
	// Awaited reads what became of a call of the [Outcome.Wait] that this leg follows. For any other
	// call it returns nil. The next leg is not told again, so Record what it must know.
	Awaited(ctx context.Context, callID string) (*Awaited, error)
	// History reads the conversation's earlier turns, oldest first. It fails if they are over 256 MiB.
	History(ctx context.Context) ([]Past, error)

	// Text streams a piece of the answer. Pieces are joined and stored in the background,
	// and Text blocks while too much is waiting. A piece may end in the middle of a character.
	Text(piece string) error
	// Thinking streams a piece of reasoning, as Text does.
	Thinking(piece string) error
	// Sync replaces the text streamed in this turn, by any attempt, with partial, and takes back the
	// thinking since the last recorded message or tool call. It stores nothing if that would change
	// nothing, so call it whenever a step is begun again.
	Sync(partial string) error
	// Restart tells clients that the work begins again from its start. It takes back all text and
	// thinking, and ends as interrupted the tool calls that were left open.
	Restart() error
	// Record stores a step after any text that waits, and returns once it is on disk.
	// Set only the event's body: a reply, a tool's start or end, file changes, or a warning.
	// The notice that a call is tried again is stored in the same way, but is no step.
	// A reply's usage is stored even if the turn was just stopped, as by a cancel.
	Record(step *eventsv1.Event) error
	// RecordSoon is Record for a step that nothing has to wait for. The step shares the turn's next write, or
	// is stored after 50 ms. If the runner dies before that, it was never recorded, and no client has seen it.
	RecordSoon(step *eventsv1.Event) error
	// Steer stores as steered steps the messages that were sent to steer this turn and are still
	// unread, and returns those steps, oldest first. It gives each message once: a later attempt
	// finds it in Recorded. Messages that are never read become later turns. Record refuses such a step.
	Steer(ctx context.Context) ([]*eventsv1.Event, error)

	// Afford is asked before each call of a model. It fails once a budget is spent, and with
	// [ErrNeedsPrice] if one binds the turn and the call's price is not known. Return that error.
	Afford(ctx context.Context, priced bool) error

	// PutBlob stores bytes for the agent's workspace, and GetBlob reads them on any runner.
	PutBlob(ctx context.Context, data []byte) (*eventsv1.Blob, error)
	GetBlob(ctx context.Context, blob *eventsv1.Blob) ([]byte, error)
	// PutMissionBlob stores bytes that a step points to. They last as long as the mission, and GetBlob reads them.
	PutMissionBlob(ctx context.Context, data []byte) (*eventsv1.Blob, error)

	// Draining is closed when the runner is shutting down. See [ErrHandOver].
	Draining() <-chan struct{}
}

// Info identifies a turn and says what it is to do.
type Info struct {
	OrgID     string
	AgentID   string
	MissionID string
	// UserID is whoever sent the turn's message.
	UserID string
	// Turn counts the mission's turns, and Attempt the runners that claimed this leg of it, from 1.
	Turn    int
	Attempt int
	// Command has the input, its attachments, the mode, the agent's settings, and the mission with its metadata.
	// After a wait it says why the turn was woken, and has the settings and files as they are then.
	// That of a retry has the input, attachments and mode of the turn that failed. See [Retried].
	Command *eventsv1.Started
	// Doubted is how many steps of [Turn.Recorded] came before a wait during which stored events were
	// lost. What those steps left to do may have been done.
	Doubted int
	// Delegated is what the children that the turn has heard from have used. It is nil if they used nothing.
	Delegated *eventsv1.Usage
}

// Past is an earlier turn of the conversation.
type Past struct {
	MissionID string
	UserID    string
	Turn      int
	Command   *eventsv1.Started
	// Steps are what the turn stored with Record and Steer.
	Steps []*eventsv1.Event
	Ended *eventsv1.Ended
	// Streamed is all the text that clients were sent, if Ended says that the turn was interrupted.
	Streamed string
	// End is the position of Ended. A next command that points to another shows that turns were erased.
	End uint64
	// Doubted says that events after it were lost. What it left for a later turn may have been done.
	Doubted bool
	// Partial says that some of its steps are missing or unreadable.
	Partial bool
	// Attached says that the runner put the turn's attachments in its workspace.
	Attached bool
	// TakenOver says that a runner stopped, or gave the turn back, in the middle of its last leg.
	TakenOver bool
	// Inherited says that it is a fork's copy. Its Command and Ended have only what was said, and no settings or mission.
	Inherited bool
}
