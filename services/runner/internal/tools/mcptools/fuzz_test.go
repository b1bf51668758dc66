package mcptools

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// An answer is found among whatever a server prints beside it, and the rest is kept.
func FuzzSift(f *testing.F) {
	f.Add("starting… ", "a result", " done")
	f.Add("[", `"jsonrpc"}`, "]")
	f.Add("", "", `{"jsonrpc":`)
	f.Fuzz(func(t *testing.T, before, result, after string) {
		before = strings.ReplaceAll(before, "{", "") // It would begin other JSON, of which the answer may be a part.
		encoded, _ := json.Marshal(result)
		messages, rest := new(noise).sift([]byte(before + `{"jsonrpc":"2.0","id":1,"result":` + string(encoded) + "}" + after))
		if len(messages) == 0 {
			t.Fatal("the answer was not found")
		} else if answer, is := messages[0].(*jsonrpc.Response); !is || string(answer.Result) != string(encoded) {
			t.Fatalf("got %+v", messages[0])
		} else if len(messages) == 1 && string(rest) != before+after && strings.Trim(before+after, "[], \r\n") != "" {
			t.Fatalf("the rest is %q", rest)
		}
	})
}

func FuzzSameNumber(f *testing.F) {
	f.Add("1.50", "15e-1")
	f.Add("-0", "0.0E+5")
	f.Add("100", "0.01e4")
	f.Add("10", "1")
	modest := regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,3})?$`)
	f.Fuzz(func(t *testing.T, a, b string) {
		if !modest.MatchString(a) || !modest.MatchString(b) {
			return
		}
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		if same := sameValue(json.Number(a), json.Number(b)); same != (x.Cmp(y) == 0) {
			t.Fatalf("they are spelled %s and %s", normalNumber(json.Number(a)), normalNumber(json.Number(b)))
		}
	})
}
