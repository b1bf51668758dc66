package provider

import (
	"bytes"
	"encoding/json"
	"slices"
)

// Format is an output schema as a server's structured output takes it.
type Format struct {
	// Schema is nil if the form of the answer is left to the model.
	Schema json.RawMessage
	// Strict says that every property is required, without which OpenAI only advises the model.
	Strict bool
}

// What becomes of each keyword. Whatever is dropped is still checked once the answer is there.
// A schema with any other keyword is outside what the vendors take.
var (
	keptKeywords = []string{"type", "enum", "const", "required", "$ref", "title", "description"}
	// Anthropic refuses these.
	boundKeywords   = []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems"}
	droppedKeywords = []string{"$schema", "$id", "$comment", "default", "examples", "deprecated", "readOnly", "writeOnly", "pattern", "format", "multipleOf", "uniqueItems"}
)

// Format returns what the request asks of a server of the given kind.
func (r Request) Format(kind string) Format {
	if r.OutputSchema == nil || r.Dialect.Has(NoOutputSchema) || (len(r.Tools) > 0 && !r.Dialect.Has(schemaBesideTools) && !r.Correcting) {
		return Format{}
	}
	n := narrowing{bounds: kind != messages}
	if schema := n.narrow(r.OutputSchema, 0); !n.outside {
		return Format{Schema: schema, Strict: !n.optional}
	}
	return Format{}
}

// narrowing makes a schema one that structured output takes: an object has no properties but those it names.
type narrowing struct {
	bounds bool
	// outside says that it cannot be done, and optional that some property is not required.
	outside, optional bool
}

func (n *narrowing) narrow(schema json.RawMessage, depth int) json.RawMessage {
	var shape struct {
		Type, Items, Enum, Const, AnyOf, AdditionalProperties json.RawMessage
		Ref                                                   json.RawMessage `json:"$ref"`
		Properties                                            map[string]json.RawMessage
		Required                                              []string
	}
	unreadable := json.Unmarshal(schema, &shape) != nil
	object, refers := len(shape.Properties) > 0, shape.Ref != nil || shape.AnyOf != nil
	switch {
	case unreadable, depth > maxSchemaDepth, depth == 0 && string(shape.Type) != `"object"`,
		refers == (shape.Type != nil || shape.Enum != nil || shape.Const != nil), object != hasType(shape.Type, "object"),
		hasType(shape.Type, "array") && shape.Items == nil,
		shape.AdditionalProperties != nil && string(shape.AdditionalProperties) != "false",
		slices.ContainsFunc(shape.Required, func(name string) bool { return shape.Properties[name] == nil }):
		n.outside = true
		return schema
	}
	n.optional = n.optional || len(shape.Required) < len(shape.Properties)
	return editMembers(schema, func(keywords []member) (kept []member) {
		for _, k := range keywords {
			if k.value = n.keyword(k, depth+1); k.value != nil {
				kept = append(kept, k)
			}
		}
		if object {
			kept = append(kept, member{"additionalProperties", json.RawMessage("false")})
		}
		return kept
	})
}

// keyword returns its narrowed value, or nil to drop it.
func (n *narrowing) keyword(k member, depth int) json.RawMessage {
	switch {
	case slices.Contains(keptKeywords, k.name), slices.Contains(boundKeywords, k.name) && n.bounds:
		return k.value
	case k.name == "items":
		return n.narrow(k.value, depth)
	case k.name == "anyOf":
		return editElements(k.value, func(branch json.RawMessage) json.RawMessage { return n.narrow(branch, depth) })
	case k.name == "properties", k.name == "$defs", k.name == "definitions":
		return editValues(k.value, func(named json.RawMessage) json.RawMessage { return n.narrow(named, depth) })
	case k.name != "additionalProperties" && !slices.Contains(boundKeywords, k.name) && !slices.Contains(droppedKeywords, k.name):
		n.outside = true
	}
	return nil
}

// hasType reads the keyword "type", which is a name or a list of them.
func hasType(types json.RawMessage, name string) bool { return bytes.Contains(types, []byte(name)) }
