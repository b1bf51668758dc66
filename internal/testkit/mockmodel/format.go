package mockmodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// wireFormats has the places in which the three formats take an output schema.
type wireFormats struct {
	OutputConfig   struct{ Format *wireFormat } `json:"output_config"`
	Text           struct{ Format *wireFormat }
	ResponseFormat *struct {
		Type       string
		JSONSchema wireFormat `json:"json_schema"`
	} `json:"response_format"`
}

type wireFormat struct {
	Type, Name string
	Strict     bool
	Schema     json.RawMessage
}

func (r *Request) readFormat(wire wireFormats) error {
	formats := map[string]*wireFormat{Anthropic: wire.OutputConfig.Format, Responses: wire.Text.Format}
	if chat := wire.ResponseFormat; chat != nil {
		chat.JSONSchema.Type, formats[Chat] = chat.Type, &chat.JSONSchema
	}
	format := formats[r.Format]
	if format == nil {
		return nil
	}
	var root schemaNode
	if json.Unmarshal(format.Schema, &root) != nil || format.Type != "json_schema" || (format.Name == "") != (r.Format == Anthropic) || root.Type != "object" {
		return errors.New("the format needs its type, the schema of an object, and a name unless it is Anthropic's")
	}
	r.OutputSchema = format.Schema
	return root.check(r.Format == Anthropic, format.Strict)
}

// schemaNode has the keywords of which the vendors' documentation makes rules.
type schemaNode struct {
	Type                 any
	Properties           map[string]schemaNode
	Required             []string
	AdditionalProperties any
	Items                *schemaNode
	AnyOf                []schemaNode

	OneOf, Not, Minimum, Maximum, MaxLength, MaxItems json.RawMessage
}

func (n schemaNode) check(anthropic, strict bool) (err error) {
	switch {
	case !anthropic && !strict:
		return nil
	case n.Type == "object" && n.AdditionalProperties != false:
		return errors.New("invalid schema: additionalProperties must be false")
	case n.OneOf != nil, n.Not != nil, anthropic && slices.Concat(n.Minimum, n.Maximum, n.MaxLength, n.MaxItems) != nil:
		return errors.New("invalid schema: a keyword is not supported")
	}
	inner := slices.Clone(n.AnyOf)
	for name, property := range n.Properties {
		if inner = append(inner, property); strict && !slices.Contains(n.Required, name) {
			return fmt.Errorf("invalid schema: %q must be required", name)
		}
	}
	if n.Items != nil {
		inner = append(inner, *n.Items)
	}
	for _, node := range inner {
		err = errors.Join(err, node.check(anthropic, strict))
	}
	return err
}
