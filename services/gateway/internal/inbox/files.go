package inbox

import (
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

// OwnFiles is what a change of an agent's own files is made from. The change stores its blobs
// before its round, and so must check there that this still stands.
type OwnFiles struct {
	workspace.Amendment
	// ErasedAt is [index.Snapshot.ErasedAt].
	ErasedAt uint64
}

// OwnFilesIn reads them from a snapshot. With cautious, the change is made as if a shared turn ran,
// and stands however many do.
func OwnFilesIn(x index.Snapshot, cautious bool) OwnFiles {
	inbox := x.Inbox()
	_, runs := inbox.RunningIn(events.SharedScope)
	return OwnFiles{
		Amendment: workspace.Amendment{Own: inbox.Workspace, Shared: x.Scope(events.SharedScope).Manifest, Running: runs || cautious},
		ErasedAt:  x.ErasedAt(),
	}
}

// Stands returns [ErrChanged] unless a change that was made from these files still holds.
func (f OwnFiles) Stands(x index.Snapshot) error {
	now := OwnFilesIn(x, false)
	if now.ErasedAt != f.ErasedAt || !proto.Equal(now.Own, f.Own) || (!f.Running && (now.Running || !proto.Equal(now.Shared, f.Shared))) {
		return ErrChanged
	}
	return nil
}
