package e2e

import (
	"bytes"
	"net/http"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/internal/testkit/samples"
	"github.com/houston/houston/pkg/api"
)

func TestToolsImageLastsAsLongAsItsMission(t *testing.T) {
	t.Parallel()
	// It is more than one chunk.
	image := append(samples.PNG(8, 8), append(make([]byte, 600<<10), "PRIVATE"...)...)
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		switch files := r.Files(); {
		case r.Input() == "hello":
			a.Text("hi")
		case r.Steps() == 0:
			a.ToolCall("call", "crm__shoot", "{}")
		case len(files) == 1 && bytes.Equal(files[0].Data, image):
			a.Text("seen")
		default:
			a.Text("not seen")
		}
	})
	server := harness.Serve(t, loopConfig(model, loopCRM(t, mockmcp.Tool{Name: "shoot", Image: image})))
	agent := loopAgent(server.Client, mockmodel.Chat, "--workspace", api.WorkspaceShared)
	mission := server.Finish(server.Start(agent, "shoot"))
	loopWant(t, mission, "seen")

	// Another mission's delete sweeps the scope that they share.
	other := server.Finish(server.Start(agent, "hello"))
	prints(server.Client, "Deleted "+other.ID, "mission", "delete", other.ID)
	openStorage(t, server.NATSURL()).awaitErasers()
	server.Kill()
	server.Restart()
	loopWant(t, server.Finish(server.Reply(mission, "again")), "seen")

	stored := openStorage(t, server.NATSURL())
	if stored.requireIn("PRIVATE", "."+mission.ID); len(stored.holding("PRIVATE")) != 1 {
		t.Errorf("the image is on %v", stored.holding("PRIVATE"))
	}
	prints(server.Client, "Deleted "+mission.ID, "mission", "delete", mission.ID)
	stored.awaitOnly("PRIVATE")
}

func TestAttachmentsAndTypedResultsThroughAModel(t *testing.T) {
	t.Parallel()
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		switch files := r.Files(); {
		case len(files) > 1:
			a.Fail(http.StatusBadRequest, "unsupported content[].type")
		case len(files) == 0 || files[0].Width != 2000 || !bytes.Contains(r.Body, []byte("The total is 42.")):
			a.Text("The files did not come.")
		case len(r.Messages) == 1:
			a.Text("It is 42.")
		default:
			a.Text(`{"total": 42}`)
		}
	})
	request := harness.JSON(api.StartRequest{
		Input: "What is the total?", OutputSchema: []byte(`{"type":"object","properties":{"total":{"type":"integer"}}}`),
		Attachments: []api.Attachment{{Name: "photo.png", Data: samples.PNG(3000, 30)}, {Name: "invoice.pdf", Data: samples.PDF("The total is 42.")}},
	})
	loopEachFormat(t, harness.Serve(t, loopConfig(model, loopCRM(t))), func(t *testing.T, c *harness.Client, format string) {
		mission := harness.Decode[api.Mission](c.Do(http.MethodPost, harness.Missions(loopAgent(c, format)), request), http.StatusAccepted)
		frames, warnings := c.Events(mission, 0).Rest(), 0
		for _, frame := range frames {
			if frame.Type == api.FrameWarning {
				warnings++
			}
		}
		if mission = c.Get(mission); string(mission.Output) != `{"total":42}` || harness.Fold(t, frames) != mission.Result || warnings != 1 || len(mission.Warnings) != 1 {
			t.Errorf("got %s after %s", harness.JSON(mission), harness.JSON(frames))
		}
	})
}
