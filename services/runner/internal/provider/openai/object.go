package openai

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// object is a message, an item or a part of one. It is untyped because servers add fields of their
// own, such as signed reasoning, and expect them back.
type object map[string]any

// streamed names the string fields that arrive in pieces. Any other is sent whole, perhaps again and again.
var streamed = []string{"content", "refusal", "reasoning", "reasoning_content", "text", "summary", "thinking"}

// pieces is a streamed field's value so far.
type pieces struct{ strings.Builder }

func (p *pieces) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// parseObject returns nil for anything but an object, such as the missing delta of a last chunk.
func parseObject(raw []byte) (o object) {
	if len(raw) > 0 {
		_ = decode(raw, &o)
	}
	return o
}

// decode keeps the digits of numbers.
func decode[T any](raw []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil || !decoder.More() {
		return err
	}
	return errors.New("more follows its JSON")
}

func (o object) text(name string) string {
	if p, ok := o[name].(*pieces); ok {
		return p.String()
	}
	s, _ := o[name].(string)
	return s
}

// json returns a field that should be JSON in a string, and that some servers send as it is.
func (o object) json(name string) string {
	if text, ok := o[name].(string); ok || o[name] == nil {
		return text
	}
	encoded, _ := json.Marshal(o[name]) // It came from JSON.
	return string(encoded)
}

// objects returns a field that is a list of objects, or one alone.
func (o object) objects(name string) (objects []object) {
	list, ok := o[name].([]any)
	if !ok {
		list = []any{o[name]}
	}
	for _, element := range list {
		if element, ok := element.(map[string]any); ok {
			objects = append(objects, element)
		}
	}
	return objects
}

// only returns a copy with no fields but those named.
func (o object) only(names []string) object {
	kept := object{}
	for _, name := range names {
		if o[name] != nil {
			kept[name] = o[name]
		}
	}
	return kept
}

// merge adds a delta, and returns by how many bytes of text the object grew.
func (o object) merge(delta object) (grew int) {
	for name, value := range delta {
		switch value := value.(type) {
		case nil:
		case string:
			grew += o.mergeText(name, value)
		case map[string]any:
			inner, ok := o[name].(map[string]any)
			if !ok {
				inner = map[string]any{}
				o[name] = inner
			}
			grew += object(inner).merge(value)
		case []any:
			for _, element := range value {
				grew += o.mergeElement(name, element)
			}
		default:
			o[name] = value
		}
	}
	return grew
}

func (o object) mergeText(name, value string) (grew int) {
	if !slices.Contains(streamed, name) {
		if value != "" {
			grew, o[name] = len(value)-len(o.text(name)), value
		}
		return grew
	}
	p, ok := o[name].(*pieces)
	if !ok {
		p = &pieces{}
		o[name] = p
	}
	p.WriteString(value)
	return len(value)
}

func (o object) mergeElement(name string, element any) (grew int) {
	list, _ := o[name].([]any)
	delta, ok := element.(map[string]any)
	if !ok {
		o[name] = append(list, element)
		return 1
	}
	for _, earlier := range slices.Backward(list) {
		if earlier, ok := earlier.(map[string]any); ok && continues(earlier, delta) {
			return object(earlier).merge(delta)
		}
	}
	added := map[string]any{}
	o[name] = append(list, added)
	return object(added).merge(delta)
}

// continues reports whether a list's element is more of an earlier one. The index alone does not
// tell, since some servers number every element 0.
func continues(earlier, delta object) bool {
	agree := func(name string) bool {
		return delta.text(name) == "" || earlier.text(name) == "" || delta.text(name) == earlier.text(name)
	}
	index, indexed := delta["index"].(json.Number)
	return indexed && earlier["index"] == index && agree("id") && agree("type")
}
