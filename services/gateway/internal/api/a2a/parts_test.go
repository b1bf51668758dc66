package a2a

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/api"
)

func sent(members string) (sendArguments, error) {
	c, err := decode([]byte(request("message/send", `{"message":{`+members+`}}`)), http.Header{})
	return c.send, err
}

func TestParts(t *testing.T) {
	t.Parallel()
	for parts, want := range map[string]string{
		`{"kind":"Text","text":"a"},{"type":"text","text":"b","data":null,"raw":null}`:    `"a\nb" []`,
		`{"kind":"data","data":{"id":1e999}}`:                                             `"" [{"data.json" "application/json" "{\"id\":1e999}" ""}]`,
		`{"data":null,"filename":"n.json"}`:                                               `"" [{"n.json" "application/json" "null" ""}]`,
		`{"kind":"file","file":{"bytes":"Pz8+\r\nYQ==\r\n","name":"a","mimeType":"x/y"}}`: `"" [{"a" "x/y" "??>a" ""}]`,
		`{"raw":"Pz8-YQ","filename":"a","mediaType":"x/y"}`:                               `"" [{"a" "x/y" "??>a" ""}]`,
		`{"url":"DATA:image/png;base64,Pz8+","filename":"a"}`:                             `"" [{"a" "image/png" "??>" ""}]`,
		`{"url":"data:,a%20b","filename":"a"}`:                                            `"" [{"a" "" "a b" ""}]`,
		`{"text":"see"},{"kind":"file","file":{"uri":"https://x.example/a","name":"a"}}`:  `"see\nLinked file: a https://x.example/a" []`,

		`{"text":"a"},{"kind":"video","text":"b"}`: `part 1 is of the unknown kind "video"`,
		`{"root":{"text":"c"}}`:                    `part 0 must have exactly one`,
		`null`:                                     `part 0 must have exactly one`,
		`{"text":"a","raw":"AA"}`:                  `part 0 must have exactly one`,
		`{"raw":"AA","url":"u"}`:                   `part 0 must have exactly one`,
		`{"kind":"file","text":"a"}`:               `part 0 is of kind file, and has no 'file'`,
		`{"raw":"not base64!"}`:                    `not base64`,
		`{"url":"data:text/plain"}`:                `malformed data: URL`,
	} {
		send, err := sent(`"parts":[` + parts + `]`)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%q %q", send.request.Input, send.request.Attachments)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", parts, got, want)
		}
	}
}

func TestMetadataThatDoesNotFitIsNamed(t *testing.T) {
	t.Parallel()
	given := `"metadata":{"Scope":"s","queueIfBusy":true,"outputSchema":{},"n":12345678901234567890.0,"ok":true,"none":null,"deep":{"a":1},"":"x",
		"long":"` + strings.Repeat("x", api.MaxMetadataValue+1) + `"}`
	for members, want := range map[string]string{
		given:                   `s queue {} map[n:12345678901234567890 ok:true] [ deep long]`,
		given + `,"taskId":"t"`: ` queue  map[] [ deep long n ok outputSchema]`,
	} {
		send, err := sent(members)
		if err != nil {
			t.Fatal(err)
		}
		r := send.request
		if got := fmt.Sprintf("%s %s %s %v %v", r.Scope, r.WhenBusy, r.OutputSchema, r.Metadata, send.ignored); strings.ReplaceAll(got, "message.metadata.", "") != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	var many []string
	for i := range api.MaxMetadataKeys + 1 {
		many = append(many, fmt.Sprintf(`"k%02d":1`, i))
	}
	if send, err := sent(`"metadata":{` + strings.Join(many, ",") + `}`); err != nil || len(send.request.Metadata) != api.MaxMetadataKeys || fmt.Sprint(send.ignored) != "[message.metadata.k32]" {
		t.Errorf("one key too many gave %+v, %v", send, err)
	}
}

func TestGivenMetadataCannotPassForOurs(t *testing.T) {
	t.Parallel()
	shown := v10.task(api.Mission{Warnings: []string{"w"}, Metadata: api.Metadata{"ticket": "7", "scope": "other", "warnings": "none"}}, api.Time{}.Time)
	if got, err := jsonline.Marshal(shown.Metadata); err != nil || string(got) != `{"warnings":["w"],"ticket":"7"}` {
		t.Errorf("got %s, %v", got, err)
	}
}
