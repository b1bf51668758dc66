// Package schema holds results to a JSON Schema. Schemas and results are both strangers' text, so
// it reads no file and no URL, and bounds what either may cost.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The limits of a schema and of a result. Sizes are in bytes, without the space between values.
const (
	MaxSize   = 32 << 10
	MaxOutput = 1 << 20
	MaxDepth  = 64

	// The library compiles in time that grows with the square of the values, times their paths' length.
	maxValues, maxPath = 4000, 1024
	// It may also check a value again for each level above it, each time at a cost that grows with the depth.
	maxDepths = 16 * maxValues
)

// location stands for the schema's own URL, which the library needs. Nothing is ever loaded.
const location = "houston:///outputSchema"

// Schema is safe for concurrent use.
type Schema struct {
	root  *jsonschema.Schema
	mutex sync.Mutex
	meter *meter
}

// Compile reads draft 2020-12, unless "$schema" names an earlier one. Its errors are for the user.
func Compile(text []byte) (*Schema, error) {
	compact, err := compacted(text)
	switch {
	case err != nil:
		return nil, fmt.Errorf("it is not JSON: %w", err)
	case len(compact) > MaxSize:
		return nil, fmt.Errorf("it has %d bytes, and may have %d", len(compact), MaxSize)
	case compact[0] != '{':
		return nil, errors.New(`it must be a JSON object, such as {"type":"object"}`)
	}
	document, read, err := decode(compact)
	switch {
	case err != nil:
		return nil, err
	case read.values > maxValues:
		return nil, fmt.Errorf("it has %d values, and may have %d", read.values, maxValues)
	case read.longestPath > maxPath:
		return nil, fmt.Errorf("the keys that lead to one of its values have over %d bytes", maxPath)
	case read.depths > maxDepths:
		return nil, fmt.Errorf("the depths of its values add up to over %d: move nested parts to $defs", maxDepths)
	}
	if err := checkKeywords(document.(map[string]any)); err != nil {
		return nil, err
	}
	s := &Schema{meter: &meter{left: compileSteps}}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(nil)
	compiler.UseRegexpEngine(s.meter.compilePattern)
	compiler.AssertFormat()
	if err = compiler.AddResource(location, document); err == nil {
		s.root, err = compiler.Compile(location)
	}
	if err != nil {
		return nil, explainSchema(err)
	}
	return s, s.meter.attach(s.root)
}

// Stored checks a schema, and gives it without the space between values. None, or null, gives "".
func Stored(text []byte) (string, error) {
	if trimmed := string(bytes.TrimSpace(text)); trimmed == "" || trimmed == "null" {
		return "", nil
	}
	if _, err := Compile(text); err != nil {
		return "", err
	}
	compact, err := compacted(text)
	return string(compact), err
}

// Parse gives an answer's JSON, which is bare or in a fenced block, compacted. Its error says
// briefly what is wrong and where, for a model or a person.
func (s *Schema) Parse(answer string) (json.RawMessage, error) {
	output, err := compacted([]byte(answer))
	if err != nil {
		if block, found := fenced(answer); found {
			output, err = compacted([]byte(block))
		}
	}
	switch {
	case strings.TrimSpace(answer) == "":
		return nil, errors.New("it is empty, and must be JSON")
	case err != nil:
		return nil, fmt.Errorf("it is not JSON, bare or in a fenced block: %w", err)
	case len(output) > MaxOutput:
		return nil, fmt.Errorf("it has %d bytes of JSON, and may have %d", len(output), MaxOutput)
	}
	value, _, err := decode(output)
	if err == nil {
		err = s.validate(value, len(output))
	}
	if err != nil {
		return nil, err
	}
	return output, nil
}

func (s *Schema) validate(value any, size int) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// Under "not" the library keeps no reasons, which would take far more memory than the value.
	s.meter.left = baseSteps + stepsPerByte*size
	fits := (&jsonschema.Schema{Not: s.root}).Validate(value) != nil
	if s.meter.left < 0 {
		return errTooCostly
	} else if fits {
		return nil
	}
	s.meter.left = explainSteps
	var invalid *jsonschema.ValidationError
	if !errors.As(s.root.Validate(value), &invalid) || s.meter.left < 0 {
		return errors.New("it does not fit, and is too large to say where")
	}
	return errors.New(reasons(invalid))
}
