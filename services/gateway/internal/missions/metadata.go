package missions

import (
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
)

// CheckMetadata is [api.Metadata.Check] as a refusal.
func CheckMetadata(metadata api.Metadata) error {
	if err := metadata.Check(); err != nil {
		return refusal.Invalid("%v", err)
	}
	return nil
}
