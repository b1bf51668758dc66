package worker

import (
	"encoding/json"
	"fmt"
	"strings"
)

// The protocol's limits, in bytes or for a name in characters.
const (
	maxName       = 128
	maxArgs       = 64 << 10
	maxStepResult = 4 << 20
	maxResult     = 16 << 20
	// maxMessage is where an error's text is cut, in characters.
	maxMessage = 16 << 10
)

func encode[T any](value T) (string, error) {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return valid(strings.TrimSuffix(encoded.String(), "\n")), err
}

// fixedForm is a call's argument as JSON, which sorts the keys of maps. What has no JSON counts by its type.
func fixedForm[T any](arg T) string {
	encoded, err := encode(arg)
	if err != nil {
		encoded, _ = encode(fmt.Sprintf("%T", arg)) // A string has JSON.
	}
	return encoded
}

// shownArgs is the object that the stream shows for a step's argument.
func shownArgs(arg string) string {
	switch {
	case len(arg) > maxArgs-len(`{"input":}`):
		return fixedForm(map[string]string{"preview": clip(arg, 1000)})
	case arg == "null":
		return "{}"
	case arg[0] == '{':
		return arg
	default:
		return `{"input":` + arg + "}"
	}
}

// valid makes text fit for the protocol, whose strings are UTF-8.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func clip(text string, characters int) string { return valid(fmt.Sprintf("%.*s", characters, text)) }
