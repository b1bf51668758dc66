package schema_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/schema"
)

const ticket = `{"type":"object","required":["team"],"additionalProperties":false,"properties":{
	"team":{"enum":["billing","bugs"]},"note":{"type":"string"},"due":{"format":"date"},"code":{"pattern":"^[A-Z]{2}$"},
	"id":{"type":"integer","maximum":9007199254740992},"related":{"type":"array","items":{"$ref":"#"}}}}`

func compile(t *testing.T, text string) *schema.Schema {
	t.Helper()
	compiled, err := schema.Compile([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func wantError(t *testing.T, about string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 2500 {
		t.Errorf("%.80s: got %.3000v, want a short error with %q", about, err, want)
	}
}

func TestAnswersThatFit(t *testing.T) {
	const plain = `{"team":"bugs"}`
	compiled := compile(t, ticket)
	for answer, want := range map[string]string{
		"\uFEFF {\r\n \"team\": \"bugs\"\r\n}\r\n":                      plain,
		"Here:\r\n```JSON\r\n" + plain + "\r\n```\r\nAnything else?":    plain,
		"```\n" + plain + "\n```":                                       plain,
		"Done: ```json " + plain + "```":                                plain,
		"```json\n" + plain:                                             plain,
		"```sh\nls\n```\n````json\n" + plain + "\n````\n```\nlog\n```":  plain,
		"```json\n{}\n```\nNo, rather:\n```json\n" + plain + "\n```":    plain,
		"```json\n{\"team\":\"bugs\",\n\"note\":\"```go x```\"\n}\n```": "{\"team\":\"bugs\",\"note\":\"```go x```\"}",
		`{"team":"bugs", "id":9007199254740992}`:                        `{"team":"bugs","id":9007199254740992}`,
		`{"team":"bugs","note":"\ud83d\ude00 \\ud800 <"}`:               `{"team":"bugs","note":"\ud83d\ude00 \\ud800 <"}`,
	} {
		if got, err := compiled.Parse(answer); err != nil || string(got) != want {
			t.Errorf("%q gave %s, %v", answer, got, err)
		}
	}
}

func TestAnswersThatDoNotFit(t *testing.T) {
	compiled := compile(t, ticket)
	for answer, want := range map[string]string{
		" ":                                     "empty",
		"It is a bug.":                          "not JSON",
		`{"team":"bugs"} {}`:                    "not JSON",
		`[]`:                                    "got array, want object",
		`{}`:                                    "missing property 'team'",
		`{"team":"x"}`:                          `at "/team": value must be one of 'billing', 'bugs'`,
		`{"team":"bugs","b":1,"a":1}`:           "'a', 'b' not allowed",
		`{"team":"bugs","due":"soon"}`:          `at "/due": not a valid date`,
		`{"team":"bugs","code":"abc"}`:          `at "/code": "abc" does not match`,
		`{"team":"bugs","id":9007199254740993}`: `at "/id": maximum`,
		`{"team":"bugs","id":1e999999999}`:      "exponent",
		`{"team":"x","te\u0061m":"bugs"}`:       `"team" is there twice`,
		`{"team":"bugs","note":"\ud800"}`:       "surrogate",
		"{\"team\":\"bugs\",\"note\":\"\xff\"}": "UTF-8",

		`{"team":"bugs","related":[{"team":"bugs","note":1}]}`:                   `at "/related/0/note": got number, want string`,
		`{"team":"bugs","related":[1,2,3,4,5,6,7]}`:                              "and 2 more",
		strings.Repeat("[", 65) + strings.Repeat("]", 65):                        "nested",
		`{"team":"bugs","note":"` + strings.Repeat("a", schema.MaxOutput) + `"}`: "may have 1048576",
	} {
		_, err := compiled.Parse(answer)
		wantError(t, answer, err, want)
	}
}

func TestBadSchemas(t *testing.T) {
	var doubling strings.Builder
	for i := range 40 {
		fmt.Fprintf(&doubling, `,"%d":{"anyOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1)
	}
	for text, want := range map[string]string{
		``:                                        "not JSON",
		`"{}"`:                                    "JSON object",
		`{"type":"text"}`:                         `at "/type"`,
		`{"type":"object","type":"string"}`:       "twice",
		`{"$ref":"#/$defs/none"}`:                 "not found",
		`{"$ref":"other.json"}`:                   `refers to "other.json"`,
		`{"$ref":"#"}`:                            "never end",
		`{"pattern":"(?=a)"}`:                     "lookaround",
		`{"pattern":"^(?=a)b|c"}`:                 "lookaround",
		`{"pattern":"^a(?=b)"}`:                   "lookaround",
		`{"pattern":"^(?=a)?b"}`:                  "not a valid regex",
		`{"pattern":"^(?=a)b)(c"}`:                "not a valid regex",
		`{"team":"string"}`:                       `every answer would fit it, since it has ["team"]`,
		`{"name":"a","schema":{"type":"object"}}`: "give the schema itself",
		`{"items":[{}]}`:                          `write "prefixItems"`,
		`{"minimum":0,"exclusiveMinimum":true}`:   "write the bound itself",
		"{\"required\": [\"a\"],\r\n  }":          `at the end of "{\"required\": [\"a\"], }"`,
		`{"minimum":1e99999999}`:                  "exponent",
		`{"$ref":"#/$defs/0","$defs":{"40":{}` + doubling.String() + "}}": "written out",

		`{"$ref":"http://json-schema.org/draft-07/schema"}`:                                                          "only to its own parts",
		`{"items":{"allOf":[{"not":{"$ref":"#/items"}}]}}`:                                                           "never end",
		`{"$dynamicAnchor":"a","items":{"$dynamicRef":"#a"}}`:                                                        "not supported",
		`{"title":"` + strings.Repeat("a", schema.MaxSize) + `"}`:                                                    "may have 32768",
		`{"anyOf":[{}` + strings.Repeat(",{}", 4000) + `]}`:                                                          "may have 4000",
		`{"properties":{"` + strings.Repeat("a", 2000) + `":{}}}`:                                                    "over 1024",
		`{"pattern":"` + strings.Repeat("a{1000}", 140) + `"}`:                                                       "too large",
		`{"pattern":"(?i)` + strings.Repeat("[B-\U0001E942]", 100) + `"}`:                                            "too large",
		strings.Repeat(`{"not":`, 55) + `{"anyOf":[{}` + strings.Repeat(",{}", 1200) + "]" + strings.Repeat("}", 56): "add up",
		strings.Repeat(`{"not":`, 64) + "{}" + strings.Repeat("}", 64) + "\n":                                        "nested",
	} {
		_, err := schema.Compile([]byte(text))
		wantError(t, text, err, want)
	}
}

func TestNothingIsLoaded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was asked") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, url := range []string{server.URL, "file://" + file} {
		for _, form := range []string{`{"$ref":%q}`, `{"$schema":%q}`} {
			_, err := schema.Compile(fmt.Appendf(nil, form, url))
			wantError(t, form+url, err, "only to its own parts")
		}
	}
}

func TestEarlierDraftsAndOwnIDs(t *testing.T) {
	compiled := compile(t, `{"$schema":"http://json-schema.org/draft-07/schema#","$id":"https://example.com/pair",
		"items":[{"$ref":"#/definitions/name"}],"additionalItems":false,"definitions":{"name":{"type":"string"}}}`)
	if _, err := compiled.Parse(`["a"]`); err != nil {
		t.Error(err)
	}
	_, err := compiled.Parse(`[1]`)
	wantError(t, "a number", err, "want string")
}

func TestWorkIsBounded(t *testing.T) {
	deep := strings.Repeat("[", 60) + "1" + strings.Repeat("]", 60)
	const twice = `{"type":"array","anyOf":[{"items":{"$ref":"#/$defs/a"}},{"items":{"$ref":"#/$defs/a"}}]}`
	for text, answer := range map[string]string{
		`{"$ref":"#/$defs/a","$defs":{"a":` + twice + `}}`:                              deep,
		`{"not":{"$ref":"#/$defs/a"},"$defs":{"a":` + twice + `}}`:                      deep,
		`{"unevaluatedItems":true,"allOf":[true` + strings.Repeat(",true", 1000) + `]}`: "[2" + strings.Repeat(",2", 90_000) + "]",
		`{"not":{"pattern":"(a|b){1000}c"}}`:                                            `"` + strings.Repeat("a", 500_000) + `"`,
		`{"items":{"enum":[` + strings.Repeat("1,", 3000) + `2]}}`:                      "[2" + strings.Repeat(",2", 9000) + "]",
	} {
		_, err := compile(t, text).Parse(answer)
		wantError(t, text, err, "too much work")
	}
}

func TestTheLargestOrdinaryAnswerIsWithinTheBound(t *testing.T) {
	const item = `{"team":"bugs","id":1,"code":"AB"}`
	answer := `{"team":"bugs","related":[` + item + strings.Repeat(","+item, schema.MaxOutput/(len(item)+1)-2) + `]}`
	if _, err := compile(t, ticket).Parse(answer); err != nil {
		t.Error(err)
	}
}

func TestStored(t *testing.T) {
	for text, want := range map[string]string{"": "", " null\n": "", "\uFEFF{ \"type\":\r\n\"object\" }": `{"type":"object"}`} {
		if got, err := schema.Stored([]byte(text)); got != want || err != nil {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}

func TestPatternsAsGeneratorsWriteThem(t *testing.T) {
	for _, test := range []struct{ pattern, fit, misfit string }{
		{`^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$`, "a.b@example.com", ".a@example.com a..b@example.com a@b"},
		{`^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$`, "1.50 -.5", "+ . 1x"},
		{`^(?=.*(\d|[)|]))(?=.*\()(a|b).{2}$`, "a(1 b|(", "a(b a11 c(1 xa(1"},
		{`^[\u4e00-\u9FA5\uD83D\uDE00\u{1F680}]+\\u0041$`, `中😀🚀\u0041`, `a\u0041 中A`},
		{`^[(?=]\(?=$`, "?= =(=", "a="},
	} {
		pattern, _ := json.Marshal(test.pattern)
		compiled := compile(t, fmt.Sprintf(`{"pattern":%s,"patternProperties":{%[1]s:{}}}`, pattern))
		for text := range strings.FieldsSeq(test.fit + " " + test.misfit) {
			if _, err := compiled.Parse(strconv.Quote(text)); !slices.Contains(strings.Fields(test.fit), text) {
				wantError(t, text, err, "does not match the pattern "+test.pattern)
			} else if err != nil {
				t.Error(err)
			}
		}
	}
}

func TestReasonsSayWhatToChange(t *testing.T) {
	compiled := compile(t, `{"$defs":{"line":{"type":"object","properties":{"n":{"type":"number"}}}},"properties":{
		"line":{"anyOf":[{"$ref":"#/$defs/line"},{"type":"null"}]},"opens":{"format":"time"},"tags":{"uniqueItems":true}}}`)
	for answer, want := range map[string]string{
		`{"line":{"n":"1"}}`:   `at "/line/n": got string, want number`,
		`{"line":1}`:           `at "/line": got number, want null; at "/line": got number, want object`,
		`{"opens":"10:30:00"}`: `at "/opens": not a valid time, such as 09:30:00Z, with its seconds and offset`,
		`{"tags":[0,{"a":1,"b":[]},{"b":[],"a":10e-1}]}`: `at "/tags": items at 1 and 2 are equal`,
	} {
		if _, err := compiled.Parse(answer); err == nil || err.Error() != want {
			t.Errorf("%s gave %v", answer, err)
		}
	}
	if _, err := schema.Compile([]byte(`{"type":"Object"}`)); err == nil || strings.Contains(err.Error(), "want array") {
		t.Errorf("got %v", err)
	}
}

func TestManyDistinctItemsAreUnique(t *testing.T) {
	items := strings.Fields(`1 "1" true "true" null [] {} [[]] [[],[]] [[[]]] [1] [[1],2] [[1,2]] ["a","b"] ["ab"] {"a":"b"} {"a":{},"b":1} {"a":{"b":1}}`)
	for i := range 40_000 {
		items = append(items, fmt.Sprintf(`{"id":%d,"tag":"a"}`, i))
	}
	if _, err := compile(t, `{"uniqueItems":true}`).Parse("[" + strings.Join(items, ",") + "]"); err != nil {
		t.Error(err)
	}
}
