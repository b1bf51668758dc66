package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

func TestModes(t *testing.T) {
	t.Parallel()
	// This model tries to act whatever it is told, and once more when told to carry out its plan.
	// Its answer says whether it was told to act directly.
	act := []mockmodel.ToolCall{{Name: "crm__look"}, {Name: "crm__send"}, {Name: "write_file", Args: `{"path":"a.md","content":"A"}`}}
	crm := loopCRM(t)
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if r.Steps() > 0 && strings.Contains(r.Input(), "Act directly") {
			a.Text("As told: ")
		}
		if strings.Contains(r.Input(), "Carry out your plan") {
			mockmodel.Script(act, act[1:])(r, a)
		} else {
			mockmodel.Script(act)(r, a)
		}
	})
	loopEachFormat(t, harness.Serve(t, loopConfig(model, crm)), func(t *testing.T, c *harness.Client, format string) {
		agent := loopAgent(c, format)
		start := func(mode string) api.Mission {
			body := harness.JSON(api.StartRequest{Input: "go", Mode: mode})
			return c.Finish(harness.Decode[api.Mission](c.Do(http.MethodPost, harness.Missions(agent), body), http.StatusAccepted))
		}
		const refused = "Not started: in plan mode"
		planned := start("plan")
		loopWant(t, planned, "look done", refused, refused)
		if step := approvalPending(t, planned, "plan_ready"); step.Text != planned.Result || planned.Files != nil || len(loopCalls(crm, "send", planned)) != 0 {
			t.Fatalf("plan mode gave %s", harness.JSON(planned))
		}
		done := c.Finish(c.Reply(planned, "Go ahead."))
		loopWant(t, done, "look done", refused, refused, "send done", "")
		if done.PendingInteraction != nil || harness.JSON(done.Files) != `{"created":["a.md"],"modified":[]}` {
			t.Errorf("carrying out gave %s", harness.JSON(done))
		}

		for mode, told := range map[string]string{"execute": "As told: ", "auto": ""} {
			mission := start(mode)
			loopWant(t, mission, told+"look done", "send done", "")
			if mission.PendingInteraction != nil {
				t.Errorf("%s gave %s", mode, harness.JSON(mission))
			}
		}
	})
}

// modesAsker looks, asks, and then repeats the answer.
func modesAsker(r *mockmodel.Request, a *mockmodel.Answer) {
	steps := [][]mockmodel.ToolCall{{{Name: "crm__look"}}, {{Name: "ask_user", Args: `{"question":"Which quarter?"}`}}}
	if r.Steps() < len(steps) {
		mockmodel.Script(steps...)(r, a)
	} else {
		a.Text("You said: ", r.Input())
	}
}

func TestModesQuestion(t *testing.T) {
	t.Parallel()
	loopEachFormat(t, harness.Serve(t, loopConfig(mockmodel.Start(t, modesAsker), loopCRM(t))), func(t *testing.T, c *harness.Client, format string) {
		mission := c.Finish(c.Start(loopAgent(c, format), "go"))
		if step := approvalPending(t, mission, "question"); step.Text != "Which quarter?" || !strings.HasSuffix(mission.Result, step.Text) {
			t.Fatalf("got %s", harness.JSON(mission))
		}
		loopWant(t, c.Finish(c.Reply(mission, "The third.")), "You said: The third.")
	})
}

func TestModesToolGroups(t *testing.T) {
	t.Parallel()
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		for _, tool := range r.Tools {
			a.Text(tool.Name, " ")
		}
	})
	server := harness.Serve(t, loopConfig(model, loopCRM(t)))
	for groups, want := range map[string]string{
		"":             "ask_user web_fetch list_files read_file search_files write_file edit_file delete_file add_note replace_notes load_skill ",
		"skills,fetch": "ask_user web_fetch load_skill ",
		"none":         "",
	} {
		agent := server.CreateAgent("Agent", "--model", "openai/m", "--tools", groups)
		if got := server.Finish(server.Start(agent, "go")); got.Status != api.Completed || got.Result != want {
			t.Errorf("the groups %q gave %s", groups, harness.JSON(got))
		}
	}
}
