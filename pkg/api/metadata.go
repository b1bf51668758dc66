package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of [Metadata]. Keys and values are measured in bytes.
const (
	MaxMetadataKeys  = 32
	MaxMetadataKey   = 64
	MaxMetadataValue = 512
)

// Metadata ties a mission to the caller's own things, such as a ticket.
type Metadata map[string]string

// UnmarshalJSON takes a number or a boolean as its text, digit for digit, and leaves out a null.
func (m *Metadata) UnmarshalJSON(data []byte) error {
	var values map[string]json.RawMessage
	if json.Unmarshal(data, &values) != nil {
		return fmt.Errorf("'metadata' must be an object, not %.20s", data)
	}
	*m = Metadata{}
	for key, value := range values {
		text := string(value)
		switch value[0] {
		case 'n':
			continue
		case '{', '[':
			return fmt.Errorf("the value of %.70q in 'metadata' must be a text, a number or a boolean", key)
		case '"':
			if err := json.Unmarshal(value, &text); err != nil {
				return err
			}
		}
		(*m)[key] = text
	}
	return nil
}

// Check refuses what is over the limits, and a key that no filter could name.
func (m *Metadata) Check() error {
	if len(*m) > MaxMetadataKeys {
		return fmt.Errorf("'metadata' has %d keys, and may have %d", len(*m), MaxMetadataKeys)
	}
	for key, value := range *m {
		switch {
		case !utf8.ValidString(key) || !utf8.ValidString(value):
			return errors.New("'metadata' must be in UTF-8")
		case key == "" || len(key) > MaxMetadataKey || strings.ContainsFunc(key, unicode.IsControl):
			return fmt.Errorf("the key %.70q in 'metadata' must have 1 to %d bytes, and no control character", key, MaxMetadataKey)
		case len(value) > MaxMetadataValue:
			return fmt.Errorf("the value of %q in 'metadata' is over %d bytes", key, MaxMetadataValue)
		}
	}
	return nil
}
