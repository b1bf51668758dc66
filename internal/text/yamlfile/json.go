package yamlfile

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/houston/houston/internal/text/jsonline"
)

// maxJSONDepth stops an anchor that holds itself.
const maxJSONDepth = 100

// JSON is the text of a value that the file has as YAML, as JSON, or as a string that holds JSON.
// Keys keep their order, and numbers their digits.
type JSON string

// DecodeYAML implements [Decoder].
func (j *JSON) DecodeYAML(at *Place) {
	if at.node.Kind == yaml.ScalarNode {
		*j = JSON(at.node.Value)
		return
	}
	var text strings.Builder
	at.writeJSON(&text, 0)
	*j = JSON(text.String())
}

// Scalar is a single value as text, in which a boolean is true or false however the file spells it. It is nil for a null.
type Scalar struct{ Text *string }

// DecodeYAML implements [Decoder].
func (s *Scalar) DecodeYAML(at *Place) {
	s.Text = new(string)
	if at.decodeScalar(reflect.ValueOf(s.Text).Elem(), `verbatim:"true"`); at.node.ShortTag() == "!!bool" {
		*s.Text = at.scalarJSON()
	}
}

func (p *Place) writeJSON(text *strings.Builder, depth int) {
	switch {
	case !p.count():
	case depth > maxJSONDepth || text.Len() > maxSize:
		p.Refuse("the value is too large or too deeply nested; use fewer anchors")
		p.file.values = maxValues // Or each other branch would say so too.
	case p.node.Kind == yaml.MappingNode:
		keys, separator := p.readKeys(), ""
		text.WriteString("{")
		for _, key := range slices.SortedFunc(maps.Keys(keys), func(a, b string) int { return keys[a].order - keys[b].order }) {
			text.WriteString(separator + quote(key) + ":")
			keys[key].writeJSON(text, depth+1)
			separator = ","
		}
		text.WriteString("}")
	case p.node.Kind == yaml.SequenceNode:
		text.WriteString("[")
		for i, node := range p.node.Content {
			if i > 0 {
				text.WriteString(",")
			}
			p.below("", node, node.Line).writeJSON(text, depth+1)
		}
		text.WriteString("]")
	default:
		text.WriteString(p.scalarJSON())
	}
}

func (p *Place) scalarJSON() string {
	switch written := p.node.Value; p.node.ShortTag() {
	case "!!null":
		return "null"
	case "!!bool":
		return strings.ToLower(written)
	case "!!int", "!!float":
		if !json.Valid([]byte(written)) {
			p.Refuse("%q is no number in JSON; write it as in 0.5 or 1000, or put it in quotes", written)
		}
		return written
	default:
		return quote(written)
	}
}

func quote(text string) string {
	quoted, _ := jsonline.Marshal(text) // A string always encodes.
	return string(quoted)
}
