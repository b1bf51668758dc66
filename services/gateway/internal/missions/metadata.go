package missions

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
)

// CheckMetadata refuses what is over the limits, and a key that no filter could name.
func CheckMetadata(metadata api.Metadata) error {
	if len(metadata) > api.MaxMetadataKeys {
		return refusal.Invalid("'metadata' has %d keys, and may have %d", len(metadata), api.MaxMetadataKeys)
	}
	for key, value := range metadata {
		switch {
		case !utf8.ValidString(key) || !utf8.ValidString(value):
			return refusal.Invalid("'metadata' must be in UTF-8")
		case key == "" || len(key) > api.MaxMetadataKey || strings.ContainsFunc(key, unicode.IsControl):
			return refusal.Invalid("the key %.70q in 'metadata' must have 1 to %d bytes, and no control character", key, api.MaxMetadataKey)
		case len(value) > api.MaxMetadataValue:
			return refusal.Invalid("the value of %q in 'metadata' is over %d bytes", key, api.MaxMetadataValue)
		}
	}
	return nil
}
