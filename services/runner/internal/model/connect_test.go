package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
)

func credentials(r *mockmodel.Request) string {
	return strings.Join(slices.Concat(r.Header.Values("Authorization"), r.Header.Values("X-Api-Key")), ",")
}

func TestWhichProvidersConnect(t *testing.T) {
	t.Parallel()
	type providers = map[string]config.Provider
	local := config.Provider{Kind: config.KindOpenAIChat, BaseURL: "http://127.0.0.1:1/v1"}
	named := config.Provider{Kind: config.KindOpenAIChat, BaseURL: "http://127.0.0.1:1/v1", DefaultModel: "m"}
	both := map[string]string{"ANTHROPIC_API_KEY": "a", "OPENAI_API_KEY": "o"}
	for name, c := range map[string]struct {
		configured           providers
		variables            map[string]string
		connected, byDefault string
	}{
		"nothing":            {nil, map[string]string{"OPENAI_API_KEY": " \r"}, "", ""},
		"both keys":          {providers{"a": named}, both, "a anthropic openai", "anthropic"},
		"one key":            {providers{"a": named}, map[string]string{"OPENAI_API_KEY": "o"}, "a openai", "openai"},
		"first with a model": {providers{"a": local, "b": named, "c": named}, nil, "a b c", "b"},
		"no default model":   {providers{"a": local}, nil, "a", ""},
		"the file wins":      {providers{"anthropic": {Kind: config.KindAnthropic, APIKeyEnv: "UNSET"}}, both, "openai", "openai"},
		"the usual variable": {providers{"c": {Kind: config.KindAnthropic}}, both, "anthropic c openai", "anthropic"},
		"no key for vendor":  {providers{"c": {Kind: config.KindAnthropic}}, nil, "", ""},
	} {
		runtime := connect(t, c.configured, c.variables)
		if got := strings.Join(slices.Sorted(maps.Keys(runtime.Providers())), " "); got != c.connected || runtime.Default() != c.byDefault {
			t.Errorf("%s: got %q with default %q, want %q with %q", name, got, runtime.Default(), c.connected, c.byDefault)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	_, err := Connect(map[string]config.Provider{"p": {Kind: "gemini"}}, environment(nil), box{})
	wantError(t, err, `provider "p"`, `unknown kind "gemini"`)
	_, err = Connect(nil, environment(map[string]string{"OPENAI_API_KEY": "o", "OPENAI_BASE_URL": "localhost:8000"}), box{})
	wantError(t, err, "OPENAI_BASE_URL must be a URL")

	runtime, _ := serve(t, nil, func(p *config.Provider) { p.DefaultModel = "" })
	_, err = runtime.Run(t.Context(), runtimetest.New(command("gone", "hi")))
	wantError(t, err, `"gone" is not connected`)
	_, err = runtime.Run(t.Context(), runtimetest.New(command(mockmodel.Chat, "hi")))
	wantError(t, err, "defaultModel")
}

func TestUsualVariablesAreEnough(t *testing.T) {
	t.Parallel()
	server := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) { a.Text(r.Model, " ", credentials(r)) })
	runtime := connect(t, nil, map[string]string{
		"ANTHROPIC_API_KEY": "first\r", "ANTHROPIC_BASE_URL": server.BaseURL(mockmodel.Anthropic),
		"OPENAI_API_KEY": " second", "OPENAI_BASE_URL": server.BaseURL(mockmodel.Responses) + "/",
	})
	complete(t, runtime, runtimetest.New(command("anthropic", "hi")), "claude-sonnet-5-5 Bearer first")
	complete(t, runtime, runtimetest.New(command("openai", "hi")), "gpt-6.2-sol Bearer second")
}

func TestKeylessProviderGetsNoCredential(t *testing.T) {
	variables := map[string]string{"ANTHROPIC_CUSTOM_HEADERS": "X-Proxy: secret", "OPENAI_CUSTOM_HEADERS": "X-Proxy: secret"}
	for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"} {
		variables[name] = "secret"
	}
	for name, value := range variables {
		t.Setenv(name, value) // Where the SDKs would look.
	}
	server := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if credentials(r) != "" || strings.Contains(fmt.Sprint(r.Header), "secret") {
			t.Errorf("%s was sent %v", r.Format, r.Header)
		}
		a.Text("ok")
	})
	for _, format := range mockmodel.Formats {
		runtime := connect(t, map[string]config.Provider{"local": {Kind: format, BaseURL: server.BaseURL(format), DefaultModel: "m"}}, variables)
		complete(t, runtime, runtimetest.New(command("local", "hi")), "ok")
	}
}
