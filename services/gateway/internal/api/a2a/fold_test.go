package a2a

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/api"
)

// play feeds a fold a script of frames, each flushed: "tool", "=text" for a sync, or text.
// A frame that begins with "+" shares its batch with the next.
func play(script []string, ended api.Mission) (chunks []chunk) {
	f := fold{emit: func(c chunk) { chunks = append(chunks, c) }}
	for _, step := range script {
		step, batched := strings.CutPrefix(step, "+")
		frame := api.Frame{Type: api.FrameText}
		frame.Data, _ = json.Marshal(step)
		if partial, isSync := strings.CutPrefix(step, "="); isSync {
			frame.Type = api.FrameSync
			frame.Data, _ = json.Marshal(api.SyncData{Partial: partial})
		} else if step == "tool" {
			frame.Type = api.FrameToolStart
		}
		if f.take(frame); !batched {
			f.flush()
		}
	}
	f.finish(ended)
	return chunks
}

func completed(result string) api.Mission { return api.Mission{Status: api.Completed, Result: result} }

func TestFoldSendsNoMoreThanItMust(t *testing.T) {
	t.Parallel()
	end := chunk{adds: true, last: true}
	for name, test := range map[string]struct {
		script []string
		ended  api.Mission
		want   []chunk
	}{
		"all streamed":      {[]string{"a", "+b", "c"}, completed("abc"), []chunk{{text: "a"}, {text: "bc", adds: true}, end}},
		"the rest":          {[]string{"a", "+b"}, completed("ab"), []chunk{{text: "a"}, {text: "b", adds: true, last: true}}},
		"a retry":           {[]string{"a", "=", "b"}, completed("b"), []chunk{{text: "a"}, {}, {text: "b", adds: true}, end}},
		"text, then a tool": {[]string{"a", "tool", "b"}, completed("b"), []chunk{{text: "a"}, {text: "b"}, end}},
		"a question":        {[]string{"a", "tool"}, completed("why?"), []chunk{{text: "a"}, {text: "why?", last: true}}},
		"an empty result":   {nil, completed(""), []chunk{{last: true}}},
		"canceled":          {[]string{"a"}, api.Mission{Status: api.Canceled}, []chunk{{text: "a"}, {last: true}}},
		"failed at once":    {nil, api.Mission{Status: api.Failed}, nil},
	} {
		if got := play(test.script, test.ended); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func checkFold(t *testing.T, script []string, result string) {
	t.Helper()
	text, chunks := "", play(script, completed(result))
	for i, c := range chunks {
		if (i == 0 && c.adds) || c.last != (i == len(chunks)-1) || len(c.text) > jsonline.MaxText || !utf8.ValidString(c.text) {
			t.Fatalf("%.20q: chunk %d of %d is %.20v", script, i, len(chunks), c)
		}
		if !c.adds {
			text = ""
		}
		text += c.text
	}
	if text != result || len(chunks) == 0 {
		t.Fatalf("%.20q: folded to %.20q, want %.20q", script, text, result)
	}
}

func TestFoldAlwaysGivesTheResult(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	steps, results := []string{"a", "é", "+a", "+é", "tool", "+tool", "=", "+=", "=a"}, []string{"", "a", "é", "aa", "aé", "éa", "aaé"}
	for range 5000 {
		script := make([]string, random.IntN(6))
		for i := range script {
			script[i] = steps[random.IntN(len(steps))]
		}
		checkFold(t, script, results[random.IntN(len(results))])
	}
	large := strings.Repeat("€", jsonline.MaxText)
	checkFold(t, []string{large}, large+large)
	checkFold(t, []string{"a"}, large)
}
