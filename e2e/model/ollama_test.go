//go:build model

package model

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// Half of Ollama's default window takes a third of the time to fill.
const ollamaWindow = 2048

// The model is greedy, and stops at the end of a sentence.
const modelfile = `FROM %s
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
I think"""
PARAMETER num_thread 1
PARAMETER top_k 1
PARAMETER stop .
`

func startOllama(t *testing.T) (url string) {
	file := prepare(t, small)
	program, recipe := filepath.Join(filepath.Dir(file), "ollama", "bin", "ollama"), filepath.Join(t.TempDir(), "Modelfile")
	if err := os.WriteFile(recipe, fmt.Appendf(nil, modelfile, file), 0o600); err != nil {
		t.Fatal(err)
	}
	env := []string{"OLLAMA_HOST=127.0.0.1:0", "OLLAMA_NO_CLOUD=1", "OLLAMA_CONTEXT_LENGTH=" + strconv.Itoa(ollamaWindow)}
	server := harness.StartProgram(t, program, env, "serve")
	t.Cleanup(server.Stop) // A kill would leave the process that runs the model.
	url = "http://" + server.Await(`Listening on (\S+) `)
	if harness.StartProgram(t, program, []string{"OLLAMA_HOST=" + url}, "create", "smollm2", "-f", recipe).Wait() != 0 {
		t.Fatal("Ollama did not take the model")
	}
	return url
}

// Ollama never refuses a long prompt. It drops the oldest messages, and then cuts the last one.
func TestOllamaNeverAnswersFromATruncatedPrompt(t *testing.T) {
	t.Parallel()
	tap := startTap(t, startOllama(t))
	tap.watch(t)
	server := harness.Serve(t, fmt.Sprintf("providers: {ollama: {kind: openai-chat, baseUrl: %q}}", tap.URL+"/v1"))
	server.Timeout = turnTimeout
	agent := server.CreateAgent("Agent", "--model", "ollama/smollm2", "--tools", "none")
	firstHalf, secondHalf := halves(ollamaWindow)

	// This comes first, since Ollama tells the window only of a model that it has loaded.
	if got := server.Finish(server.Start(agent, firstHalf+secondHalf)); got.Status != api.Failed || !strings.Contains(got.Error, "window") {
		t.Errorf("one message that is too long: got %s", harness.JSON(got))
	}

	mission, _ := answered(server.Client, server.Start(agent, firstHalf))
	before := len(tap.calls())
	answered(server.Client, server.Reply(mission, secondHalf))
	calls := tap.calls()[before:]
	if !strings.Contains(calls[0].request, firstHalf) || !strings.Contains(calls[len(calls)-1].request, secondHalf) {
		t.Error("the model was not sent both messages")
	}
	for _, call := range calls {
		if sent, read := wordsSent(t, call), tokensRead(t, call); read < sent {
			t.Errorf("Ollama read %d tokens of %d words", read, sent)
		}
	}

	// It would drop an image as silently.
	mission, _ = answered(server.Client, startWith(server.Client, agent, imageAndPDF))
	requireWarnedOfBoth(t, mission)
}

func wordsSent(t *testing.T, c call) (words int) {
	var request struct{ Messages []struct{ Content string } }
	decode(t, []byte(c.request), &request)
	for _, message := range request.Messages {
		words += len(strings.Fields(message.Content))
	}
	return words
}

func tokensRead(t *testing.T, c call) int {
	match := regexp.MustCompile(`"prompt_tokens":(\d+)`).FindStringSubmatch(c.response)
	if match == nil {
		t.Fatal("Ollama gave no usage")
	}
	tokens, _ := strconv.Atoi(match[1])
	return tokens
}
