package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// schemas maps a type of arguments to what was prepared for it, since every turn builds its tools anew.
var schemas sync.Map

type prepared struct {
	text     json.RawMessage
	resolved *jsonschema.Resolved
}

// Typed completes t with a Run that checks a call's arguments against the
// schema and decodes them. Bad arguments are an error result, and never reach run.
//
// The schema is derived from the struct Args: a field is required
// unless its json tag says omitempty. Every request carries the schema, so describe
// a field, in a jsonschema tag, only if its name and the tool's description do not.
// Typed is for built-in tools, and panics if their schema is not valid.
func Typed[Args any](t Tool, run func(ctx context.Context, call Call, args Args) (Result, error)) Tool {
	key := reflect.TypeFor[Args]()
	known, ok := schemas.Load(key)
	if !ok {
		resolved, err := resolve[Args](&t)
		if err != nil {
			panic(fmt.Sprintf("the schema of the tool %s: %v", t.Name, err))
		}
		known, _ = schemas.LoadOrStore(key, prepared{t.Schema, resolved})
	}
	schema := known.(prepared)
	t.Schema = schema.text
	t.Run = func(ctx context.Context, call Call) (Result, error) {
		var args Args
		if err := decode(schema.resolved, call.Args, &args); err != nil {
			return Errorf("The arguments do not fit the schema of %s, so it was not run: %v. It takes: %s.", t.Name, err, takes(schema.resolved.Schema())), nil
		}
		return run(ctx, call, args)
	}
	return t
}

// resolve derives t's schema, and prepares it for checking.
func resolve[Args any](t *Tool) (*jsonschema.Resolved, error) {
	derived, err := jsonschema.For[Args](nil)
	if err != nil {
		return nil, err
	}
	// A pointer tells 0 from none, and would give a list of types, which some servers refuse.
	for _, property := range derived.Properties {
		if slices.Equal(property.Types, []string{"null", "number"}) {
			property.Type, property.Types = "number", nil
		}
	}
	// Every request would pay for saying that no other argument is allowed. A call with one is still refused.
	shown := *derived
	shown.AdditionalProperties = nil
	if t.Schema, err = json.Marshal(&shown); err != nil {
		return nil, err
	}
	return derived.Resolve(nil)
}

// takes names the arguments, for a model that got them wrong.
func takes(schema *jsonschema.Schema) string {
	names := slices.Sorted(maps.Keys(schema.Properties))
	for i, name := range names {
		if !slices.Contains(schema.Required, name) {
			names[i] += " (optional)"
		}
	}
	return strings.Join(names, ", ")
}

func decode[Args any](schema *jsonschema.Resolved, raw json.RawMessage, args *Args) error {
	var fields map[string]any
	if err := json.Unmarshal(raw, &fields); err != nil {
		return err
	}
	// Models often write null for an argument that they mean to leave out.
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	if unquoteNumbers(schema.Schema(), fields) {
		raw, _ = json.Marshal(fields) // It came from JSON.
	}
	if err := schema.Validate(fields); err != nil {
		return err
	}
	return json.Unmarshal(raw, args)
}

// unquoteNumbers reads "5" as 5 where the schema wants a number, as small models write it, and says if it did.
func unquoteNumbers(schema *jsonschema.Schema, fields map[string]any) (changed bool) {
	for name, property := range schema.Properties {
		var number *float64
		text, quoted := fields[name].(string)
		if quoted && (property.Type == "number" || property.Type == "integer") && json.Unmarshal([]byte(text), &number) == nil && number != nil {
			fields[name], changed = *number, true
		}
	}
	return changed
}
