package mcptools_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/houston/houston/services/runner/internal/tools/tool"
)

func textBlocks(texts ...string) string {
	var blocks []string
	for _, text := range texts {
		quoted, _ := json.Marshal(text)
		blocks = append(blocks, `{"type":"text","text":`+string(quoted)+`}`)
	}
	return `"content":[` + strings.Join(blocks, ",") + `]`
}

func TestStructuredContentIsGivenUnlessTheTextRepeatsIt(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, box toolbox) {
		for _, c := range []struct {
			texts      []string
			structured string
			repeated   bool
		}{
			{nil, `{"id":9007199254740993,"small":0.10000000000000000001,"tag":"<b>","vast":1e400}`, false},
			{[]string{"Found 1 order."}, `{"order":"A-17"}`, false},
			{[]string{"A-17"}, `{"order":"A-17"}`, false},
			{[]string{""}, `[1,"two"]`, false},
			{[]string{"Count:"}, `0`, false},
			{[]string{"Open?"}, `false`, false},
			{nil, `"words"`, false},
			{nil, `{"result":[]}`, false},
			{[]string{`{"id":9007199254740992}`}, `{"id":9007199254740993}`, false},
			{[]string{`{"n":-15}`}, `{"n":15}`, false},
			{[]string{`{"n":150}`}, `{"n":15}`, false},
			{[]string{`{"a":1} is all`}, `{"a":1}`, false},
			{[]string{"ok"}, `{"next":2,"result":"ok"}`, false},
			{[]string{"a"}, `{"result":["a","b"]}`, false},
			{[]string{"{\n  \"b\": [1.0, 0.0150, 1e400],\n  \"a\": \"\\u00e9\"\n}"}, `{"a":"é","b":[1,15e-3,10E399]}`, true},
			{[]string{"Here:", `{"a":1}`}, `{"a":1}`, true},
			{[]string{"two\nlines"}, `{"result":"two\nlines"}`, true},
			{[]string{"a file"}, `{"content":"a file"}`, true},
			{[]string{"5"}, `{"result":5}`, true},
			{[]string{"a", "7", `{ "b": null }`}, `{"result":["a",7,{"b":null}]}`, true},
			{[]string{"a", "b"}, `["a","b"]`, true},
			{[]string{"nothing"}, `null`, true},
		} {
			want := c.texts
			if !c.repeated {
				want = append(want, c.structured)
			}
			for _, isError := range []bool{false, true} {
				got, err := box.say(t.Context(), answering(fmt.Sprintf(`"result":{%s,"structuredContent":%s,"isError":%v}`, textBlocks(c.texts...), c.structured, isError)))
				if err != nil || !reflect.DeepEqual(got, tool.Result{Content: strings.Join(want, "\n"), IsError: isError}) {
					t.Errorf("%q beside %s gave %+v, %v", c.texts, c.structured, got, err)
				}
			}
		}
	})
}

func TestNoBlockIsDroppedOrFailsTheCall(t *testing.T) {
	t.Parallel()
	unknown := func(text string) string { return "[Content of an unknown form: " + text + "]" }
	blob := func(mediaType, data string) string {
		return `{"type":"resource","resource":{"uri":"x:1","mimeType":"` + mediaType + `","blob":"` + data + `"}}`
	}
	onBothTransports(t, func(t *testing.T, box toolbox) {
		results := map[string]string{
			`{"content":"bare"}`:                     unknown(`"bare"`),
			`{"content":{"type":"text","text":"a"}}`: "a",
			`{"toolResult":{"n":1e400}}`:             unknown(`{"toolResult":{"n":1e400}}`),
			`"sent"`:                                 unknown(`"sent"`),
			`{"content":[],"_meta":{"n":1e400}}`:     "",
			`{"structuredContent":{"key":"s3cr3t\u002dother","pin":90071992547409931}}`: `{"key":"[$OTHER]","pin":[$PIN]}`,
		}
		for block, want := range map[string]string{
			`{"type":"chart","points":[9007199254740993]}`:                  unknown(`{"points":[9007199254740993],"type":"chart"}`),
			`{"type":"video","data":"` + strings.Repeat("AAAA", 500) + `"}`: unknown(`{"data":"(left out)","type":"video"}`),
			`{"type":"text","text":{"a":1}}`:                                unknown(`{"text":{"a":1},"type":"text"}`),
			`{"type":"image","data":"?"}`:                                   unknown(`{"data":"?","type":"image"}`),
			`{"type":"resource"}`:                                           unknown(`{"type":"resource"}`),
			`{"type":["text"]}`:                                             unknown(`{"type":["text"]}`),
			`null`:                                                          unknown(`null`),
			"{\"type\":\"text\",\"text\":\"caf\xe9\"}":                      "caf\uFFFD",
			`{"type":"resource_link","name":"q3","uri":"x:3","description":"Sales","size":9007199254740993}`: `[q3](x:3) {"description":"Sales","size":9007199254740993}`,
			`{"type":"resource","resource":{"uri":"x:2","text":"{\"n\":9007199254740993}"}}`:                 "x:2:\n" + `{"n":9007199254740993}`,
			blob("application/json", "WzFlNDAwXQ=="):                                                         "x:1:\n[1e400]",
			blob("Text/CSV", "//41AOkA"):                                                                     "x:1:\n5é",
			blob("text/plain; charset=latin1", "Y2Fm6Q"):                                                     "x:1:\ncafé",
			blob("text/plain", "czNjcjN0LW90aGVy"):                                                           "x:1:\n[$OTHER]",
			blob("application/pdf", "JVBERg=="):                                                              "x:1:\n[4 bytes of application/pdf, left out: it is not text, a PNG, JPEG, GIF or WebP image, or a PDF]",
		} {
			results[`{"content":[`+block+`,{"type":"text","text":"end"}]}`] = want + "\nend"
		}
		for result, want := range results {
			if got, err := box.say(t.Context(), answering(`"result":`+result)); err != nil || !reflect.DeepEqual(got, tool.Result{Content: want}) {
				t.Errorf("%.200s gave %+v, %v\nwant %s", result, got, err, want)
			}
		}
	})
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	t.Parallel()
	const numbers = `[9007199254740993,1e400,0.10000000000000000001]`
	onBothTransports(t, func(t *testing.T, box toolbox) {
		if got := string(box["say"].Schema); got != exactSchema {
			t.Errorf("the schema is %s", got)
		}
		echo, _ := json.Marshal(answering(`"result":{"content":[{"type":"text","text":$QUOTED}]}`).Output)
		got, err := box["say"].Run(t.Context(), tool.Call{Args: fmt.Appendf(nil, `{"Output":%s,"n":%s}`, echo, numbers)})
		if err != nil || !strings.Contains(got.Content, `"n":`+numbers) {
			t.Errorf("the server got %+v, %v", got, err)
		}
		// The SDK has a meaning of its own for the last code.
		for _, code := range []string{"-32602", "-32603", "-32004"} {
			got, err = box.say(t.Context(), answering(`"error":{"code":`+code+`,"message":"No.","data":{"ids":`+numbers+`,"key":"s3cr3t-other"}}`))
			if !strings.Contains(fmt.Sprint(got, err), `No. {"ids":`+numbers+`,"key":"[$OTHER]"}`) {
				t.Errorf("the error %s gave %+v, %v", code, got, err)
			}
		}
	})
}
