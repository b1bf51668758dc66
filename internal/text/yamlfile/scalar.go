package yamlfile

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/houston/houston/internal/text/duration"
)

// decodeScalar goes by the text as written and not by YAML's guess at its type,
// so that an id of digits or a model named 4.10 stays as it is.
func (p *Place) decodeScalar(target reflect.Value, tag reflect.StructTag) {
	if p.node.Kind != yaml.ScalarNode {
		p.Refuse("expected a single value; put text that holds brackets or a colon in quotes")
		return
	}
	text := strings.TrimSpace(p.node.Value)
	switch {
	case target.Type() == reflect.TypeFor[time.Duration]():
		target.SetInt(int64(p.duration(text)))
	case target.CanInt():
		target.SetInt(int64(p.number(text, tag)))
	case target.Kind() == reflect.Bool:
		target.SetBool(p.word(text, `oneof:"true false"`) == "true")
	case tag.Get("oneof") != "":
		target.SetString(p.word(text, tag))
	case tag.Get("verbatim") != "":
		target.SetString(p.node.Value)
	case text == "" && tag.Get("required") != "":
		p.Refuse("empty; fill it in%s", hint(tag))
	default:
		target.SetString(text)
	}
}

func (p *Place) duration(text string) time.Duration {
	length, err := duration.Parse(text)
	if err != nil {
		p.Refuse("%v", err)
	}
	return length
}

func (p *Place) number(text string, tag reflect.StructTag) int {
	least, _ := strconv.Atoi(tag.Get("min"))
	number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 32)
	if err != nil || int(number) < least {
		p.Refuse("%q is not a whole number from %d to 2 billion; write digits only%s", text, least, hint(tag))
	}
	return int(number)
}

func (p *Place) word(text string, tag reflect.StructTag) string {
	words := strings.Fields(tag.Get("oneof"))
	i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, text) })
	if i < 0 {
		p.Refuse("%q is not known; write one of %s", text, strings.Join(words, ", "))
		return ""
	}
	return words[i]
}
