//go:build model

package model

import (
	"testing"

	"github.com/houston/houston/e2e/harness"
)

// killAFrameworksWorker kills a Python worker in LangGraph's answer. Pydantic AI then takes a follow-up.
func killAFrameworksWorker(t *testing.T, r *rig) {
	agent := r.CreateAgent("Frameworks", "--worker", "frameworks")
	token := harness.Command[struct{ Token string }](r.Client, "worker", "token", "--pool", "frameworks").Token
	startWorker := func() *harness.Process {
		return harness.StartProgram(t, "../../bin/sdk-python-venv/bin/python", []string{
			"PYTHONPATH=../../sdk/python/src", "PYTHONPYCACHEPREFIX=../../bin/sdk-python-cache/python",
			"HOUSTON_URL=" + r.URL, "HOUSTON_WORKER_TOKEN=" + token,
			"OPENAI_BASE_URL=" + r.tap.URL + "/v1", "OPENAI_API_KEY=none",
		}, "../../sdk/python/tests/frameworks/real_model.py")
	}
	doomed := startWorker()
	mission, _ := startHeld(r, agent)
	doomed.Kill()
	startWorker()

	first, frames := answered(r.Client, mission)
	if harness.Fold(t, frames) != first.Result || len(r.tap.calls()) != 2 || first.Usage.OutputTokens < 10 {
		t.Errorf("got %s in %d calls, after %s", harness.JSON(first), len(r.tap.calls()), harness.JSON(frames))
	}
	second, _ := answered(r.Client, r.Reply(first, followUp))
	r.requireRead(question, first.Result, followUp)
	if second.Usage.OutputTokens < first.Usage.OutputTokens+10 {
		t.Errorf("the usage went from %+v to %+v", first.Usage, second.Usage)
	}
}
