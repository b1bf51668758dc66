package provider

import (
	"bytes"
	"encoding/json"
	"slices"
)

// The keywords of JSON Schema that hold a schema or a list of them, and those that hold them by name.
// additionalProperties is among neither, since every server takes a boolean there.
var (
	subschemas      = []string{"items", "prefixItems", "contains", "anyOf", "oneOf", "allOf", "not", "if", "then", "else"}
	namedSubschemas = []string{"properties", "patternProperties", "$defs", "definitions"}
	// needs is the keyword without which OpenAI and Gemini refuse a schema of each type.
	needs = map[string]string{`"array"`: "items", `"object"`: "properties"}
)

// maxSchemaDepth is far deeper than any server takes. What lies below stays as it is.
const maxSchemaDepth = 32

// PortableSchema returns a schema that means the same, in the forms that every server takes.
// Ollama refuses true and false as schemas. Keys keep their order, and numbers their digits.
func PortableSchema(schema json.RawMessage) json.RawMessage { return portableSchema(schema, 0) }

func portableSchema(schema json.RawMessage, depth int) json.RawMessage {
	inner := func(schema json.RawMessage) json.RawMessage { return portableSchema(schema, depth+1) }
	switch {
	case string(schema) == "true":
		return json.RawMessage(`{}`)
	case string(schema) == "false":
		return json.RawMessage(`{"not":{}}`)
	case depth > maxSchemaDepth:
		return schema
	case bytes.HasPrefix(schema, []byte("[")):
		return editElements(schema, inner)
	}
	return editMembers(schema, func(keywords []member) []member {
		keywords = slices.DeleteFunc(keywords, func(k member) bool { return string(k.value) == "null" && k.name != "default" && k.name != "const" })
		needed := ""
		for i, k := range keywords {
			switch {
			case k.name == "type":
				needed = needs[string(k.value)]
			case slices.Contains(subschemas, k.name), k.name == "additionalProperties" && k.value[0] == '{':
				keywords[i].value = inner(k.value)
			case slices.Contains(namedSubschemas, k.name):
				keywords[i].value = editValues(k.value, inner)
			}
		}
		// Below the top, empty properties would have a grammar allow no key at all.
		if needed != "" && (needed == "items" || depth == 0) && !slices.ContainsFunc(keywords, func(k member) bool { return k.name == needed }) {
			keywords = append(keywords, member{needed, json.RawMessage(`{}`)})
		}
		return keywords
	})
}

// editElements changes each element of a JSON array. It returns anything else as it is.
func editElements(array json.RawMessage, edit func(json.RawMessage) json.RawMessage) json.RawMessage {
	var list []json.RawMessage
	if json.Unmarshal(array, &list) != nil {
		return array
	}
	for i := range list {
		list[i] = edit(list[i])
	}
	array, _ = json.Marshal(list) // Its elements are JSON.
	return array
}

// editValues changes the value of each member of a JSON object.
func editValues(object json.RawMessage, edit func(json.RawMessage) json.RawMessage) json.RawMessage {
	return editMembers(object, func(members []member) []member {
		for i := range members {
			members[i].value = edit(members[i].value)
		}
		return members
	})
}

type member struct {
	name  string
	value json.RawMessage
}

// editMembers changes the members of a JSON object, which a map would put out of order.
// It returns anything else as it is.
func editMembers(object json.RawMessage, edit func([]member) []member) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return object
	}
	var members []member
	for decoder.More() {
		var m member
		name, _ := decoder.Token()
		if m.name, _ = name.(string); decoder.Decode(&m.value) != nil {
			return object
		}
		members = append(members, m)
	}
	edited := []byte{'{'}
	for i, m := range edit(members) {
		if i > 0 {
			edited = append(edited, ',')
		}
		name, _ := json.Marshal(m.name) // A string always encodes.
		edited = append(append(append(edited, name...), ':'), m.value...)
	}
	return append(edited, '}')
}
