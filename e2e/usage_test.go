package e2e

import (
	"slices"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

func TestUsageOfCallsThatDoNotFinish(t *testing.T) {
	t.Parallel()
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		a.Text("Some words.")
		switch r.Input() {
		case "cancel":
			a.Wait(nil)
		case "fail":
			a.Fail(400, "no good")
		case "uncounted":
			a.Usage = mockmodel.Usage{}
		}
	})
	loopEachFormat(t, harness.Serve(t, loopConfig(model, loopCRM(t))), func(t *testing.T, c *harness.Client, format string) {
		agent := loopAgent(c, format)
		if got := c.Finish(c.Start(agent, "counted")).Usage; got != (api.Usage{ContextTokens: 100, OutputTokens: 10}) {
			t.Errorf("a call that the server counted gave %+v", got)
		}
		for input, status := range map[string]api.Status{"cancel": api.Canceled, "fail": api.Failed, "uncounted": api.Completed} {
			mission := c.Start(agent, input)
			stream := c.Events(mission, 0)
			if stream.Until(api.FrameText); input == "cancel" {
				c.Cancel(mission)
			}
			frames := stream.Rest()
			mission = c.Get(mission)
			if usage := mission.Usage; mission.Status != status || !usage.Estimated || usage.ContextTokens < 100 || usage.OutputTokens == 0 {
				t.Errorf("%s: got %s", input, harness.JSON(mission))
			}
			if i := slices.IndexFunc(frames, func(f api.Frame) bool { return f.Type == api.FrameUsage }); i < 0 || string(frames[i].Data) != harness.JSON(mission.Usage) {
				t.Errorf("%s: got frames %s", input, harness.JSON(frames))
			}
		}
	})
}
