package turn

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/past"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// turn is one attempt at a turn. It implements [runtimes.Turn].
type turn struct {
	runner *Runner
	// log is the agent's inbox. The turn's lane is reached through state.
	log   agentlog.Log
	files blob.Workspace
	// command began the present leg, and started is what all the legs' commands amount to.
	command  events.Record
	started  *eventsv1.Started
	lease    events.Lease
	recorded []*eventsv1.Event
	earlier  earlierLegs
	// attached says that the attachments are among the files that started names.
	attached bool

	// skips says that an earlier attempt stored an event that could not be recalled.
	skips    bool
	recalled uint32

	// life bounds the writes that must outlast the work.
	life context.Context
	// ctx ends, with the cause, when the work must stop.
	ctx  context.Context
	stop context.CancelCauseFunc
	// confirmed is when the log last showed that the lease was good.
	confirmed atomic.Pointer[time.Time]
	returned  atomic.Bool
	// budgeted says that a gateway has told of a budget.
	budgeted atomic.Bool

	// writing orders the appends, and guards state, shown and unstored.
	writing  sync.Mutex
	state    *agentlog.Fold
	shown    shown
	unstored unstored
	output   output
	steers   steers
	// claimFailed says that a late claim was not stored. The lease may then be a rival's, which has the same attempt.
	claimFailed bool
	// afterwards is called when the attempt is over.
	afterwards func(ended bool)
}

// recall takes in an event of an earlier attempt.
func (t *turn) recall(record events.Record) {
	for _, event := range events.Parts(record.Event) {
		if event.GetMissionId() == t.command.Event.GetMissionId() && event.GetTurn() == t.command.Event.GetTurn() {
			t.recalled++
			// An unreadable message may have held several, and fails the turn with a cause of its own.
			if record.Unreadable {
				t.recalled = max(t.recalled, event.GetSeq()-t.command.Event.GetSeq())
			}
			t.skips = t.skips || event.GetSeq() > t.command.Event.GetSeq()+t.recalled
		}
		t.inherit(event)
	}
}

func (t *turn) inherit(event *eventsv1.Event) {
	t.shown.apply(event)
	t.steers.read(event.GetSteered().GetEntry())
	if event.GetFileChanges().GetAttached() {
		t.beginWith(event.GetFileChanges().GetWorkspace())
	} else if past.IsRecalled(event) {
		t.recorded = append(t.recorded, event)
	}
}

func (t *turn) Info() runtimes.Info {
	return runtimes.Info{
		OrgID: t.log.Org, AgentID: t.log.ID, MissionID: t.command.Event.GetMissionId(), UserID: t.command.Event.GetActor().GetUserId(),
		Turn: int(t.command.Event.GetTurn()), Attempt: int(t.lease.Attempt), Command: t.started, Doubted: t.earlier.doubted,
		Delegated: t.earlier.delegated,
	}
}

func (t *turn) Recorded() []*eventsv1.Event { return t.recorded }

func (t *turn) Draining() <-chan struct{} { return t.runner.Draining }

func (t *turn) PutBlob(ctx context.Context, data []byte) (*eventsv1.Blob, error) {
	return stream.DespiteOutage(ctx, func() (*eventsv1.Blob, error) { return t.files.PutBlob(ctx, data) })
}

func (t *turn) PutMissionBlob(ctx context.Context, data []byte) (*eventsv1.Blob, error) {
	return stream.DespiteOutage(ctx, func() (*eventsv1.Blob, error) {
		return t.files.Store.Put(ctx, t.files.Agent, t.command.Event.GetMissionId(), data)
	})
}

func (t *turn) GetBlob(ctx context.Context, blob *eventsv1.Blob) ([]byte, error) {
	return stream.DespiteOutage(ctx, func() ([]byte, error) { return t.files.GetBlob(ctx, blob) })
}
