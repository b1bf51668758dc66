package files

import (
	"context"
	"errors"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/store/blob"
)

// DeletedOfMission says which of the files that a mission lists it has not left behind, and so cannot be downloaded.
func (s *Service) DeletedOfMission(ctx context.Context, caller directory.Caller, agentID, missionID string, paths []string) (map[string]bool, error) {
	agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
	if err != nil {
		return nil, err
	}
	deleted := map[string]bool{}
	for _, path := range paths {
		deleted[path] = true
	}
	err = s.findWritten(ctx, agent, row, paths, func(path string, ws storedWorkspace) error {
		_, err := download(ctx, ws, path)
		if deleted[path] = err != nil; errors.Is(err, errFileNotFound) {
			return nil
		}
		return err
	})
	if errors.Is(err, blob.ErrLost) {
		err = nil // What was not found by then cannot be opened either.
	}
	return deleted, err
}
