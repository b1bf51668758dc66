package provider_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/houston/houston/services/runner/internal/provider"
)

func TestWindowAsServersTellIt(t *testing.T) {
	t.Parallel()
	type routes = map[string]string
	const trained = `{"parameters":"stop \"x\"","model_info":{"llama.context_length":8192}}`
	for name, c := range map[string]struct {
		routes routes
		want   int
	}{
		"llama.cpp":            {routes{"GET /props": `{"default_generation_settings":{"params":{},"n_ctx":512}}`}, 512},
		"llama.cpp's list":     {routes{"GET /v1/models": `{"models":[{"name":"m","parameters":""}],"data":[{"id":"m","meta":{"n_ctx":512,"n_ctx_train":8192}}]}`}, 512},
		"Ollama, loaded":       {routes{"GET /api/ps": `{"models":[{"name":"other","context_length":9},{"name":"m:latest","context_length":4096}]}`, "POST /api/show": trained}, 4096},
		"Ollama, not loaded":   {routes{"GET /api/ps": `{"models":[]}`, "POST /api/show": trained}, 0},
		"Ollama, with num_ctx": {routes{"POST /api/show": `{"parameters":"stop \"x\"\nnum_ctx       16384"}`}, 16384},
		"LM Studio":            {routes{"GET /api/v0/models": `{"data":[{"id":"m","state":"loaded","max_context_length":32768,"loaded_context_length":4096}]}`}, 4096},
		"LM Studio, idle":      {routes{"GET /api/v0/models": `{"data":[{"id":"m","state":"not-loaded","max_context_length":32768}]}`}, 0},
		"vLLM":                 {routes{"GET /v1/models": `{"data":[{"id":"m","max_model_len":32768}]}`}, 32768},
		"OpenRouter":           {routes{"GET /v1/models": `{"data":[{"id":"m","name":"Model","context_length":262144}]}`}, 262144},
		"Groq":                 {routes{"GET /v1/models": `{"data":[{"id":"m","context_window":131072}]}`}, 131072},
		"another model's":      {routes{"GET /v1/models": `{"data":[{"id":"n","max_model_len":32768}]}`}, 0},
		"nonsense":             {routes{"/": `<html>`, "GET /v1/models": `{"data":[{"id":"m","context_length":-1}]}`}, 0},
	} {
		mux := http.NewServeMux()
		for route, body := range c.routes {
			mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") == "Bearer key" {
					fmt.Fprint(w, body)
				}
			})
		}
		server := httptest.NewServer(mux)
		t.Cleanup(server.Close)
		for _, path := range []string{"", "/v1", "/v1/"} {
			endpoint := provider.Endpoint{BaseURL: server.URL + path, APIKey: "key", HTTP: provider.NewHTTPClient(time.Minute)}
			if got, _ := endpoint.Ask(t.Context(), "m"); got != c.want {
				t.Errorf("%s at %q: got %d, want %d", name, path, got, c.want)
			}
		}
	}
}

func TestFilesAsServersTellOfThem(t *testing.T) {
	t.Parallel()
	const either = provider.NoImages | provider.NoPDFs
	for body, want := range map[string]provider.Dialect{
		`{"modalities":{"vision":false,"audio":false}}`:                 either,
		`{"modalities":{"vision":true}}`:                                provider.NoPDFs,
		`{"capabilities":["completion"]}`:                               either,
		`{"capabilities":["completion","vision"]}`:                      provider.NoPDFs,
		`{"data":[{"id":"m","capabilities":{"completion_chat":true}}]}`: 0,
	} {
		endpoint := provider.Endpoint{BaseURL: respond(t, http.StatusOK, nil, body), HTTP: provider.NewHTTPClient(time.Minute)}
		if _, got := endpoint.Ask(t.Context(), "m"); got&either != want {
			t.Errorf("%s: got %b, want %b", body, got, want)
		}
	}
}
