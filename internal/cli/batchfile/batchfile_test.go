package batchfile_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/houston/houston/internal/cli/batchfile"
	"github.com/houston/houston/pkg/api"
)

func parse(t *testing.T, text string) []batchfile.Row {
	t.Helper()
	rows, err := batchfile.Parse([]byte(text), api.StartRequest{})
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return rows
}

func keys(t *testing.T, text string) (keys []string) {
	t.Helper()
	for _, row := range parse(t, text) {
		keys = append(keys, row.Key(""))
	}
	return keys
}

func TestAFileGivesTheSameRowsHoweverItWasSaved(t *testing.T) {
	const clean = "input,scope,mode\n\"Say \"\"é\"\", twice;\nthen stop\",7,plan\nHello,,\n"
	const lines = `{"input": "Say \"é\", twice;\nthen stop", "scope": "7", "mode": "plan"}` + "\n" + `{"input": "Hello"}`
	want := []batchfile.Fields{{Input: "Say \"é\", twice;\nthen stop", Scope: "7", Mode: "plan"}, {Input: "Hello"}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	const cell = "\"Say \"\"é\"\", twice;\nthen stop\""
	for name, text := range map[string]string{
		"clean":          clean,
		"mark":           "\ufeff" + clean,
		"UTF-16":         utf16,
		"CRLF":           strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":             strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":     "input;scope;mode\n" + cell + ";7;plan\nHello;;",
		"Excel's hint":   "sep=;\ninput;scope;mode\n" + cell + ";7;plan\nHello;;",
		"tabs":           "scope\tmode\tinput\n7\tplan\t" + cell + "\n\t\tHello\n",
		"typed":          " Scope , INPUT, Mode\n7 , " + cell + ", Plan\n, Hello ,\n",
		"empty rows":     "\n,,\n" + clean + " \n,,\n\n",
		"empty columns":  ",input,scope,mode,,\n," + cell + ",7,plan,,\n,Hello,,\n",
		"JSON lines":     lines,
		"JSON, joined":   "\ufeff" + strings.ReplaceAll(lines, "\n", "\r\n\r\n\ufeff"),
		"JSON, exported": `{"Scope":7,"mode":"PLAN","input":"Say \"\u00e9\", twice;\nthen stop"}` + "\n" + `{"input":"Hello","scope":null,"id":""}`,
	} {
		var got []batchfile.Fields
		for _, row := range parse(t, text) {
			got = append(got, row.Fields)
		}
		if !slices.Equal(got, want) || !slices.Equal(keys(t, text), keys(t, clean)) {
			t.Errorf("%s gave %q, with the keys %q", name, got, keys(t, text))
		}
	}
}

func TestABadFileNamesTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                            "there are no rows",
		"input\n":                                     "there are no rows",
		"prompt,scope\na,b":                           `line 1: the header has no column "input", unknown column "prompt"`,
		"\ninput,user\na,b":                           `line 2: the header has unknown column "user"`,
		"input,id,Key\na,b,c":                         `two columns that mean the same, "id" and "Key"`,
		"input\nHello, world":                         `line 2: cell 2, "world", is under no column's name`,
		"input,scope\nfirst\nhalf,a":                  `line 2: the row ends before the column "scope"`,
		"input\na\n\"open\nb\n":                       `line 3: extraneous or missing "`,
		"input\na\ninput\nb":                          "line 3: this is the header again",
		"input,mode\n\"a\nb\",\nc,dream":              `line 4: invalid mode "dream"`,
		"input,startAt\na,2027-07-12 09:30":           `line 2: invalid startAt: "2027-07-12 09:30" is not a time with its offset`,
		"input,effort\na,hard":                        `line 2: invalid effort "hard"`,
		"input,scope\n,a\nb,\n ,c":                    "line 2: the input is empty\nline 4: the input is empty",
		"id,input\n1,a\n1,b":                          `line 3: the id "1" already names another row, on line 2`,
		"input\ncaf\xe9":                              "line 2 is not UTF-8",
		"i\x00n\x00":                                  "line 1 is not UTF-8",
		`[{"input": "a"}]`:                            "JSON array",
		"{\n\"input\": \"a\"\n}":                      "line 1: want one whole JSON object",
		`{"input": "a"} {"input": "b"}`:               "line 1: want one whole JSON object",
		"{\"input\": \"a\"}\n\n\"b\"":                 "line 3: want a JSON object",
		`{"input": "a", "input": "b"}`:                "two fields that mean the same",
		`{"input": "a", "user": "b"}`:                 `line 1: unknown field "user"`,
		`{"input": ["a"]}`:                            `the field "input" must be text`,
		`{"input": "\ud83d"}`:                         "half of a surrogate pair",
		"input,id\n" + strings.Repeat(",a\n", 13):     "line 11: the input is empty\nand 3 more",
		"input,scope\na," + strings.Repeat("é", 129):  "the scope is over 256 bytes",
		"input,title\na," + strings.Repeat("é", 1001): "the title is over 1000 characters",
		"input\na" + strings.Repeat(`\`, 1<<19):       "line 2: the row is over 1 MiB",
	} {
		if rows, err := batchfile.Parse([]byte(text), api.StartRequest{}); rows != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q gave %d rows and %v, want %q", text, len(rows), err, want)
		}
	}
}

func TestARowKeepsItsKeyAmongOtherRows(t *testing.T) {
	first, second := keys(t, "input\na\nb\na"), keys(t, "input\nc\na\na\na")
	if first[0] != second[1] || first[2] != second[2] {
		t.Errorf("the keys were %q, and then %q", first, second)
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(slices.Concat(first, second)))); len(distinct) != 5 {
		t.Errorf("b, c and three of a have the keys %q", distinct)
	}
	if moved := keys(t, "input,title,scope\na,b,\na,,b"); moved[0] == moved[1] {
		t.Error("the same text in another column has the same key")
	}
	if !slices.Equal(keys(t, "id,input\n1,a"), keys(t, `{"key": 1, "input": "edited"}`)) {
		t.Error("an edit changed the key of a row with an id")
	}
	if row := parse(t, "input\na")[0]; row.Key("again") == row.Key("") {
		t.Error("a batch's name is not in the key")
	}
}

// A batch that one release began is finished by the next.
func TestKeysNeverChange(t *testing.T) {
	got := keys(t, "id,input,title,scope,mode,model,effort\n,a,b,c,plan,d,low\n7,a,,,,,")
	if want := []string{"batch-437b9891b8c46206e40148cc5fc8fd45-0", "batch-87176cc2156093049d27e4a4fa151192-0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDefaultsFillWhatARowLeavesEmpty(t *testing.T) {
	got := parse(t, "input,scope,model\na,,own")[0].Request(api.StartRequest{Scope: "all", Model: "usual", WhenBusy: api.Queue})
	if want := (api.StartRequest{Input: "a", Scope: "all", Model: "own", WhenBusy: api.Queue}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestARowHasAStartTime(t *testing.T) {
	const clean = "input,startAt\na,2027-07-12T09:30:00Z\na,90m\na,"
	rows, flag := parse(t, clean), api.StartRequest{StartAt: api.Time{Time: time.Unix(1, 0)}}
	if got := rows[0].Request(flag).StartAt; !got.Equal(time.Date(2027, 7, 12, 9, 30, 0, 0, time.UTC)) {
		t.Errorf("a time gave %v", got)
	}
	if got := time.Until(rows[1].Request(flag).StartAt.Time); got.Round(time.Minute) != 90*time.Minute {
		t.Errorf("90m is in %v", got)
	}
	if got := rows[2].Request(flag).StartAt; got != flag.StartAt {
		t.Errorf("an empty cell gave %v", got)
	}
	got := keys(t, "input;Start At\na;2027-07-12 11:30+02:00\na;1H 30m\na;")
	if !slices.Equal(got, keys(t, clean)) || got[0] == got[1] || got[2] != keys(t, "input\na")[0] {
		t.Errorf("the keys are %q, and for the clean file %q", got, keys(t, clean))
	}
}

func TestARowsMetadataAddsToTheFlags(t *testing.T) {
	defaults := api.StartRequest{Metadata: api.Metadata{"batch": "night", "team": "ops"}}
	want, key := api.Metadata{"batch": "night", "team": "billing", "Ticket": "7"}, keys(t, "input,metadata.Ticket,metadata.team\ngo,7,billing")[0]
	for _, text := range []string{
		"Metadata.team; input; METADATA.Ticket; metadata.vip\r\nbilling;go;7;\r\n",
		`{"input": "go", "metadata": {"team": "billing", "Ticket": 7}}`,
		`{"input": "go", "metadata.Ticket": 7, "metadata": {"team": "billing"}}`,
	} {
		row := parse(t, text)[0]
		if got := row.Request(defaults).Metadata; !maps.Equal(got, want) || row.Key("") != key || len(defaults.Metadata) != 2 {
			t.Errorf("%q has the metadata %v", text, got)
		}
	}
	if key == keys(t, "input,metadata.Ticket,metadata.team\ngo,8,billing")[0] || keys(t, "input,metadata.a\ngo,")[0] != keys(t, "input\ngo")[0] {
		t.Error("a row's key must change with its metadata, and only then")
	}
	for text, cause := range map[string]string{
		"input,metadata.a,Metadata.a\ngo,1,2":              "two columns",
		"input,metadata\ngo,a=1":                           "must be an object",
		"input,metadata.a\ngo," + strings.Repeat("x", 513): "over 512 bytes",
	} {
		if _, err := batchfile.Parse([]byte(text), defaults); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40q got %v", text, err)
		}
	}
}
