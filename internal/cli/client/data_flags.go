package client

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/houston/houston/internal/domain/schema"
	"github.com/houston/houston/internal/text/plaintext"
	"github.com/houston/houston/pkg/api"
)

// readSchema reads --output-schema, which is JSON or the path of a file of it. An empty one gives none.
func readSchema(flag string) (json.RawMessage, error) {
	text := []byte(strings.TrimSpace(flag))
	if len(text) > 0 && text[0] != '{' {
		file, err := os.Open(flag)
		if err != nil {
			return nil, fmt.Errorf("--output-schema takes a file, or JSON that begins with {: %w", err)
		}
		defer file.Close()
		if text, err = io.ReadAll(io.LimitReader(plaintext.NewReader(file), api.MaxBody+1)); err != nil {
			return nil, fmt.Errorf("--output-schema: %w", err)
		} else if len(text) > api.MaxBody || strings.TrimSpace(string(text)) == "" {
			return nil, fmt.Errorf("--output-schema: %s is empty, or over 1 MiB; check that it is the right file", flag)
		}
	}
	stored, err := schema.Stored(text)
	if err != nil {
		return nil, fmt.Errorf("--output-schema: %w", err)
	}
	return json.RawMessage(stored), nil
}

// readMetadata reads each --metadata, which is KEY=VALUE. An empty one adds nothing.
func readMetadata(flags []string) (api.Metadata, error) {
	metadata := api.Metadata{}
	for _, flag := range flags {
		key, value, paired := strings.Cut(flag, "=")
		_, twice := metadata[strings.TrimSpace(key)]
		switch key = strings.TrimSpace(key); {
		case flag == "":
		case !paired || key == "":
			return nil, fmt.Errorf("--metadata takes KEY=VALUE, such as ticket=4711, not %q", flag)
		case twice:
			return nil, fmt.Errorf("--metadata has the key %q twice; a key has one value", key)
		default:
			metadata[key] = value
		}
	}
	return metadata, nil
}
