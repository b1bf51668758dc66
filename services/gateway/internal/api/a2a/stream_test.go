package a2a

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/api"
)

func TestEventsFitWithTheLongestID(t *testing.T) {
	t.Parallel()
	id := json.RawMessage(`"` + strings.Repeat("\u0085", maxID/2-1) + `"`)
	long, medium := strings.Repeat("\x01", 200_000), strings.Repeat("x", 40_000)
	waiting := func(result string, step api.Interaction) api.Mission {
		return api.Mission{Status: api.Completed, Result: result, PendingInteraction: &api.PendingInteraction{Steps: []api.Interaction{step}}}
	}
	approval := api.Interaction{Kind: "approval", ID: "a1", Tool: "send", Args: json.RawMessage(`["` + medium + medium + `"]`)}
	for _, v := range []version{v03, v10} {
		c := call{method: method{version: v}, id: id}
		x := exchange{call: c, reply: &reply{call: c}}
		for name, test := range map[string]struct {
			ended api.Mission
			want  string
		}{
			"a long error":       {api.Mission{Status: api.Failed, Error: long}, `\u0001… (shortened: get the task for all of it)"}]}}`},
			"an error that fits": {api.Mission{Status: api.Failed, Error: medium}, `"` + medium + `"`},
			"a question":         {waiting(medium, api.Interaction{Kind: "question", ID: "q1", Text: medium}), `"` + medium + `"`},
			"long arguments":     {waiting(long, approval), `{"steps":[{"kind":"approval","id":"a1","tool":"send"}]},"shortened":true}`},
		} {
			encoded := x.reply.encode(response{Result: x.finalUpdate(test.ended, metadata{})})
			if line := encoded.Short; !encoded.IsWhole() || len(line) > jsonline.MaxLine || !strings.Contains(string(line), test.want) {
				t.Errorf("%s gives %d bytes, ending %s", name, len(line), line[len(line)-200:])
			}
		}
		mission := api.Mission{ID: strings.Repeat("a", 32), ContextID: strings.Repeat("\x01", 256)}
		update := artifactUpdate{about: v.about(mission, "artifact-update"), Artifact: v.artifact(mission, v.parts(jsonline.Split(long)[0]))}
		if !x.reply.fits(v.event("artifactUpdate", update)) {
			t.Error("the largest piece of text does not fit")
		}
	}
}
