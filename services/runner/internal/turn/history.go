package turn

import (
	"context"
	"iter"

	"github.com/houston/houston/internal/store/past"
	"github.com/houston/houston/pkg/runtimes"
)

// Memory is what a runner keeps of the turns and legs that it has read.
type Memory struct {
	conversations past.Conversations
	legs          past.Kept[legsRead]
}

// NewMemory makes an empty one.
func NewMemory() Memory { return Memory{past.NewConversations(), past.NewKept[legsRead](legsRoom)} }

func (t *turn) past() past.Reader { return past.Of(t.runner.Log, t.log.Agent) }

// History gives what later turns share, so a runtime that is not houston's own gets a copy.
func (t *turn) History(ctx context.Context) ([]runtimes.Past, error) {
	return past.OldestFirst(t.Recall(ctx, past.Whole))
}

// Recall implements [past.Recaller].
func (t *turn) Recall(ctx context.Context, detail past.Detail) iter.Seq2[runtimes.Past, error] {
	return t.runner.Memory.conversations.Before(ctx, t.past(), t.command, t.started, detail, t.runner.MaxHistory)
}
