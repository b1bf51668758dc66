//go:build model

package model

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/samples"
	"github.com/houston/houston/pkg/api"
)

func startWith(c *harness.Client, agent string, request api.StartRequest) api.Mission {
	c.T.Helper()
	return harness.Decode[api.Mission](c.Do(http.MethodPost, harness.Missions(agent), harness.JSON(request)), http.StatusAccepted)
}

// llama.cpp holds an answer to a schema only in Chat Completions, and this model is too small to follow one unaided.
func TestTypedResult(t *testing.T) {
	t.Parallel()
	r := startRig(t, small, "")
	r.llama.T = t
	r.tap.watch(t)
	mission, _ := answered(r.Client, startWith(r.Client, r.CreateAgent("Agent", "--model", "openai-chat/smollm2", "--tools", "none"), api.StartRequest{
		Input:        "Triage this ticket: I was charged twice.",
		OutputSchema: []byte(`{"type":"object","properties":{"team":{"enum":["billing","support"]},"urgent":{"type":"boolean"}},"required":["team","urgent"]}`),
	}))
	r.requireRead("charged twice", "JSON Schema", "billing")
	var output struct {
		Team   string
		Urgent *bool
	}
	if decode(t, mission.Output, &output); !slices.Contains([]string{"billing", "support"}, output.Team) || output.Urgent == nil || len(r.tap.calls()) != 1 {
		t.Errorf("got %s in %d calls", mission.Output, len(r.tap.calls()))
	}
}

var imageAndPDF = api.StartRequest{Input: question, Attachments: []api.Attachment{
	{Name: "moon.png", Data: samples.PNG(8, 8)}, {Name: "moon.pdf", Data: samples.PDF("The Moon is grey.")},
}}

func requireWarnedOfBoth(t *testing.T, mission api.Mission) {
	t.Helper()
	if !slices.EqualFunc(mission.Warnings, []string{"takes no images", "takes no PDFs"}, strings.Contains) {
		t.Errorf("got the warnings %q", mission.Warnings)
	}
}

func doWithoutImages(t *testing.T, r *rig, agent string) {
	mission, _ := answered(r.Client, startWith(r.Client, agent, imageAndPDF))
	r.requireRead("moon.png", "You cannot see this file", "moon.pdf", "The Moon is grey.", question)
	requireWarnedOfBoth(t, mission)
}

// Behind a proxy, a server may not be asked what it takes. Then it refuses, each format in its own words.
func refuseImages(t *testing.T, r *rig) {
	r.tap.onlyCalls.Store(true)
	for _, kind := range []string{"anthropic", "openai", "openai-chat"} {
		request := imageAndPDF
		request.Attachments = request.Attachments[:1]
		mission, _ := answered(r.Client, startWith(r.Client, r.CreateAgent("Agent", "--model", kind+"/unasked", "--tools", "none"), request))
		r.requireRead("moon.png", "You cannot see this file", question)
		if len(mission.Warnings) != 1 || !strings.Contains(mission.Warnings[0], "mmproj") {
			t.Errorf("%s: got the warnings %q", kind, mission.Warnings)
		}
	}
}
