package schema_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/houston/houston/internal/domain/schema"
)

// What the meter lets through has the verdict of the library with no meter, and with its own uniqueItems and patterns.
func FuzzParse(f *testing.F) {
	f.Add(`{"type":"object","properties":{"a":{"type":"array","uniqueItems":true}},"required":["a"]}`, `{"a":[1,1.0,"1",{"b":[]}]}`)
	f.Add(`{"$defs":{"n":{"anyOf":[{"type":"null"},{"items":{"$ref":"#/$defs/n"}}]}},"$ref":"#/$defs/n"}`, `[[null],[[]]]`)
	f.Add(`{"oneOf":[{"pattern":"^a+$"},{"maxLength":2}],"not":{"const":"b"}}`, `"aa"`)
	f.Add(`{"if":{"minimum":2},"then":{"multipleOf":0.1},"else":{"enum":[1,null]}}`, `2.5e0`)
	f.Add(`{"allOf":[{"prefixItems":[{"format":"date"}]}],"unevaluatedItems":false,"contains":{"type":"string"}}`, `["2027-01-02"]`)
	f.Add(`{"patternProperties":{"^x":true},"additionalProperties":false,"propertyNames":{"minLength":2},"dependentRequired":{"xa":["xb"]}}`, `{"xa":1}`)
	f.Fuzz(func(t *testing.T, text, answer string) {
		s, err := schema.Compile([]byte(text))
		if err != nil {
			return
		}
		anything, _ := schema.Compile([]byte("{}"))
		value, err := anything.Parse(answer)
		if err != nil {
			return
		}
		if fenced, err := anything.Parse("Here:\n```json\n" + string(value) + "\n```\nDone."); !bytes.Equal(fenced, value) {
			t.Fatalf("in a fence, %s is %s, %v", value, fenced, err)
		}
		_, verdict := s.Parse(answer)
		if verdict != nil && strings.Contains(verdict.Error(), "too much work") {
			return
		}
		stored, _ := schema.Stored([]byte(text))
		document, _ := jsonschema.UnmarshalJSON(strings.NewReader(stored))
		compiler := jsonschema.NewCompiler()
		compiler.DefaultDraft(jsonschema.Draft2020)
		compiler.UseLoader(nil)
		compiler.AssertFormat()
		if err := compiler.AddResource("houston:///outputSchema", document); err != nil {
			t.Fatal(err)
		}
		plain, err := compiler.Compile("houston:///outputSchema")
		if err != nil {
			return // It has a pattern that only houston reads, such as one with a lookahead.
		}
		instance, _ := jsonschema.UnmarshalJSON(bytes.NewReader(value))
		if wanted := plain.Validate(instance); (wanted == nil) != (verdict == nil) {
			t.Fatalf("got %v, and from the library %v", verdict, wanted)
		}
	})
}
