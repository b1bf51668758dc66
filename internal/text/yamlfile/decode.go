package yamlfile

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxValues stops anchors that multiply a small file, or that refer to themselves.
const maxValues = 200_000

// A Decoder is a type with a form of its own in the file. It is not called for a missing value.
type Decoder interface {
	DecodeYAML(at *Place)
}

// Decode reads the value here into what target points to, and notes any mistakes.
func (p *Place) Decode(target any) {
	p.decode(reflect.ValueOf(target).Elem(), "")
}

func (p *Place) decode(target reflect.Value, tag reflect.StructTag) {
	if !p.count() {
		return
	}
	if isEmpty(p.node) {
		p.node = defaultOf(tag)
	}
	decoder, custom := reflect.TypeAssert[Decoder](target.Addr())
	switch {
	case p.node == nil && tag.Get("required") != "":
		p.Refuse("missing; add it%s", hint(tag))
	case target.Kind() == reflect.Struct && !custom:
		p.decodeStruct(target)
	case p.node == nil:
	case custom:
		decoder.DecodeYAML(p)
	case target.Kind() == reflect.Map:
		p.decodeMap(target, tag)
	case target.Kind() == reflect.Slice:
		p.decodeList(target, tag)
	default:
		p.decodeScalar(target, tag)
	}
}

// count reports whether the file may have one more value.
func (p *Place) count() bool {
	p.file.values++
	if p.file.values == maxValues {
		p.Refuse("the file expands to over %d values; use fewer anchors", maxValues)
	}
	return p.file.values < maxValues
}

func defaultOf(tag reflect.StructTag) *yaml.Node {
	text, ok := tag.Lookup("default")
	if !ok {
		return nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		panic("yamlfile: a default tag is not YAML: " + text)
	}
	return document.Content[0]
}

// hint ends a message with what the tag knows of good values.
func hint(tag reflect.StructTag) string {
	if words := tag.Get("oneof"); words != "" {
		return " (one of " + strings.ReplaceAll(words, " ", ", ") + ")"
	}
	for _, name := range []string{"example", "default"} {
		if example := tag.Get(name); example != "" {
			return ", such as " + example
		}
	}
	return ""
}

func (p *Place) decodeStruct(target reflect.Value) {
	var valid []string
	for field := range target.Type().Fields() {
		if key := field.Tag.Get("yaml"); key != "" {
			valid = append(valid, key)
		}
	}
	choices := "the keys here are " + strings.Join(valid, ", ")
	if p.node != nil && p.node.Kind != yaml.MappingNode {
		p.Refuse("expected lines of key: value; %s", choices)
		return
	}
	p.keys = p.readKeys()
	misspelled := false
	for key, place := range p.keys {
		if !slices.Contains(valid, key) {
			place.Refuse("unknown key; %s%s", suggestion(key, valid), choices)
			misspelled = true
		}
	}
	for field, value := range target.Fields() {
		key := field.Tag.Get("yaml")
		// A key that seems missing is most likely the misspelled one: report it once.
		if _, present := p.keys[key]; key != "" && (present || !misspelled) {
			p.Key(key).decode(value, field.Tag)
		}
	}
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func suggestion(key string, valid []string) string {
	for _, candidate := range valid {
		if strings.EqualFold(separators.Replace(key), candidate) {
			return "write it as " + candidate + "; "
		}
	}
	return ""
}

func (p *Place) decodeMap(target reflect.Value, tag reflect.StructTag) {
	if p.node.Kind != yaml.MappingNode {
		p.Refuse("expected lines of name: value%s", hint(tag))
		return
	}
	p.keys = p.readKeys()
	target.Set(reflect.MakeMap(target.Type()))
	for key, place := range p.keys {
		value := reflect.New(target.Type().Elem()).Elem()
		place.decode(value, "")
		target.SetMapIndex(reflect.ValueOf(key), value)
	}
}

// readKeys returns the places of a mapping's values, with those that << merges in.
func (p *Place) readKeys() map[string]*Place {
	keys := map[string]*Place{}
	if p.node == nil {
		return keys
	}
	// Earlier mappings win, and the first is p's own.
	for queue := []*yaml.Node{p.node}; len(queue) > 0 && p.count(); queue = queue[1:] {
		switch node := queue[0]; node.Kind {
		case yaml.AliasNode:
			queue = slices.Insert(queue, 1, node.Alias)
		case yaml.SequenceNode:
			queue = slices.Insert(queue, 1, node.Content...)
		case yaml.MappingNode:
			queue = slices.Insert(queue, 1, p.addKeys(keys, node)...)
		default:
			p.Refuse("<< takes an anchor of keys and values, such as <<: *common")
		}
	}
	return keys
}

// addKeys adds those of mapping's keys that are new, and returns what it merges in.
func (p *Place) addKeys(keys map[string]*Place, mapping *yaml.Node) (merged []*yaml.Node) {
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := strings.TrimSpace(pair[0].Value)
		place := p.below(key, pair[1], pair[0].Line)
		switch {
		case !p.count():
			return nil
		case pair[0].Tag == "!!merge":
			merged = append(merged, pair[1])
		case pair[0].Kind != yaml.ScalarNode:
			place.Refuse("a key must be a word; put text that holds brackets in quotes")
		case lines[key] != 0:
			place.Refuse("already given on line %d; keep one of the two", lines[key])
		case keys[key] == nil:
			place.order, keys[key] = len(keys), place
		}
		lines[key] = place.line
	}
	return merged
}

func (p *Place) decodeList(target reflect.Value, tag reflect.StructTag) {
	if !p.IsList() {
		p.Refuse("expected a list; write its items in brackets with commas between them%s", hint(tag))
		return
	}
	if len(p.node.Content) == 0 && tag.Get("required") != "" {
		p.Refuse("the list is empty; fill it in%s", hint(tag))
	}
	target.Set(reflect.MakeSlice(target.Type(), len(p.node.Content), len(p.node.Content)))
	for i, node := range p.node.Content {
		if !p.count() {
			return
		}
		item := p.below("", node, node.Line)
		p.items = append(p.items, item)
		if value := target.Index(i); value.Kind() == reflect.Struct {
			item.decode(value, "")
		} else {
			item.decodeScalar(value, tag) // In a list, ~ and null are text like any other.
		}
	}
}
