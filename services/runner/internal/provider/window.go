package provider

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// askTimeout is short, since a turn waits for it and can do without the answer.
	askTimeout = 3 * time.Second
	// maxListing allows for a router's list of all its models.
	maxListing = 16 << 20
)

// windowSources are where servers tell the window that they run a model with, best first.
// The size that a model was trained for is not that, and is never read.
var windowSources = []struct {
	// path is below the server's root, which is its baseUrl without /v1. {model} is the model's name.
	path string
	// post sends the model's name in a body.
	post bool
}{
	{path: "/api/ps"},                             // Ollama, once it has loaded the model.
	{path: "/api/show", post: true},               // Ollama, if the model sets num_ctx.
	{path: "/props?autoload=false&model={model}"}, // llama.cpp.
	{path: "/api/v0/models"},                      // LM Studio.
	{path: "/v1/models"},                          // vLLM, SGLang, OpenRouter, Groq, Mistral and others.
}

// description is what any of the sources says of a model, or of a list of them.
type description struct {
	ID, Name     string
	Data, Models []description

	Settings struct {
		Window int `json:"n_ctx"`
	} `json:"default_generation_settings"`
	Meta struct {
		Window int `json:"n_ctx"`
	}
	Parameters          string
	State               string
	LoadedContextLength int `json:"loaded_context_length"`
	MaxModelLen         int `json:"max_model_len"`
	ContextLength       int `json:"context_length"`
	ContextWindow       int `json:"context_window"`
	MaxContextLength    int `json:"max_context_length"`
	MaxInputTokens      int `json:"max_input_tokens"`

	// llama.cpp has the first, and Ollama the second.
	Modalities   struct{ Vision *bool }
	Capabilities []string
}

// dialect is that of llama.cpp and Ollama. Neither reads a PDF, and both answer as if nothing
// were amiss when they drop one, or an image in some places.
func (d description) dialect() Dialect {
	switch vision := d.Modalities.Vision; {
	case vision == nil && len(d.Capabilities) == 0:
		return 0
	case (vision != nil && *vision) || slices.Contains(d.Capabilities, "vision"):
		return NoPDFs | filesAfterResults
	}
	return NoPDFs | NoImages
}

var numCtx = regexp.MustCompile(`(?m)^num_ctx\s+(\d+)`)

func (d description) window(model string) int {
	for _, listed := range slices.Concat(d.Data, d.Models) {
		if name := cmp.Or(listed.ID, listed.Name); strings.EqualFold(name, model) || strings.EqualFold(name, model+":latest") {
			if window := listed.window(model); window > 0 {
				return window
			}
		}
	}
	if d.State != "" { // LM Studio's max_context_length is the size in training.
		return d.LoadedContextLength
	}
	return cmp.Or(d.Settings.Window, d.Meta.Window, stated(numCtx, d.Parameters),
		d.MaxModelLen, d.ContextLength, d.ContextWindow, d.MaxContextLength, d.MaxInputTokens)
}

// Ask returns how many tokens the server lets a model read and write, and its quirks with files.
// Either is 0 if it does not tell.
func (e Endpoint) Ask(ctx context.Context, model string) (window int, quirks Dialect) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	root := strings.TrimSuffix(strings.TrimRight(e.BaseURL, "/"), "/v1")
	windows, dialects := make([]int, len(windowSources)), make([]Dialect, len(windowSources))
	var asking sync.WaitGroup
	for i, source := range windowSources {
		asking.Go(func() {
			method, body := http.MethodGet, []byte(nil)
			if source.post {
				method = http.MethodPost
				body, _ = json.Marshal(map[string]string{"model": model}) // Strings always encode.
			}
			address := root + strings.ReplaceAll(source.path, "{model}", url.QueryEscape(model))
			told := e.describe(ctx, method, address, body)
			windows[i], dialects[i] = max(told.window(model), 0), told.dialect()
		})
	}
	asking.Wait()
	return cmp.Or(windows...), cmp.Or(dialects...)
}

// describe returns nothing for any failure, since each server has few of the sources.
func (e Endpoint) describe(ctx context.Context, method, address string, body []byte) (d description) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return d
	}
	request.Header.Set("Content-Type", "application/json")
	if e.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+e.APIKey)
	}
	response, err := e.HTTP.Do(request)
	if err != nil {
		return d
	}
	defer response.Body.Close()
	listing, _ := io.ReadAll(io.LimitReader(response.Body, maxListing))
	_ = json.Unmarshal(listing, &d) // Fields of another shape are skipped.
	return d
}
