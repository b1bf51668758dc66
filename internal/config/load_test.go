package config_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/houston/houston/internal/config"
)

const sample = `providers:
  local:
    kind: openai-chat
    baseUrl: http://127.0.0.1:11434/v1
    aliases: {fast: 4.10}
    orgs: all
programs:
  shout: {command: [tr, " ", 007, ~]}
  research:
    command: [./bin/agent, ./notes]
    onCrash: restart
    env: [API_KEY]
    dir: café
    timeout: 90s
    user: 1000
    orgs: [0000000000000012, 12345678901234e5]
mcpServers:
  crm: {url: "http://127.0.0.1:9100/mcp"}
webhooks:
  allow: [hooks.internal, 10.0.0.0/8, "::1"]
  retrySchedule: []
limits:
  openStreams: 5
cors:
  origins: [https://app.example.com]
fetch: {allow: [Wiki.Internal]}
shell: {enabled: true}
remoteAgents:
  legal: {url: "https://legal.example/a2a", apiKeyEnv: LEGAL_KEY, description: Contracts}
`

func sampleFile(folder string) *config.File {
	return &config.File{
		Providers: map[string]config.Provider{"local": {
			Kind: config.KindOpenAIChat, BaseURL: "http://127.0.0.1:11434/v1", Aliases: map[string]string{"fast": "4.10"},
			StallTimeout: 5 * time.Minute, Orgs: config.Orgs{All: true},
		}},
		Programs: map[string]config.Program{
			"shout": {Command: []string{"tr", " ", "007", "~"}, OnCrash: config.OnCrashFail, Output: config.OutputText, Timeout: time.Hour},
			"research": {
				Command: []string{filepath.Join(folder, "bin/agent"), "./notes"}, OnCrash: config.OnCrashRestart, Output: config.OutputText,
				Env: []string{"API_KEY"}, Dir: filepath.Join(folder, "café"), Timeout: 90 * time.Second, User: "1000",
				Orgs: config.Orgs{IDs: []string{"0000000000000012", "12345678901234e5"}},
			},
		},
		MCPServers:   map[string]config.MCPServer{"crm": {URL: "http://127.0.0.1:9100/mcp", Timeout: 30 * time.Minute}},
		RemoteAgents: map[string]config.RemoteAgent{"legal": {URL: "https://legal.example/a2a", APIKeyEnv: "LEGAL_KEY", Description: "Contracts"}},
		Fetch:        config.Fetch{Allow: []string{"wiki.internal"}},
		Shell:        config.Shell{Enabled: true, Timeout: 10 * time.Minute},
		Webhooks:     config.Webhooks{Allow: []string{"hooks.internal", "10.0.0.0/8", "::1"}, RetrySchedule: []time.Duration{}},
		Limits:       config.Limits{RequestsPerSecond: 1000, OpenStreams: 5, ScopeRequestsPerSecond: 100, ScopeOpenStreams: 20},
		CORS:         config.CORS{Origins: []string{"https://app.example.com"}},
	}
}

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "houston.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantLoaded(t *testing.T, path string, want *config.File) {
	t.Helper()
	if got, err := config.Load(path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestDefaults(t *testing.T) {
	t.Parallel()
	want := &config.File{
		Shell: config.Shell{Timeout: 10 * time.Minute},
		Webhooks: config.Webhooks{RetrySchedule: []time.Duration{
			30 * time.Second, time.Minute, 2 * time.Minute, 4 * time.Minute, 8 * time.Minute,
		}},
		Limits: config.Limits{RequestsPerSecond: 1000, OpenStreams: 10_000, ScopeRequestsPerSecond: 100, ScopeOpenStreams: 20},
	}
	wantLoaded(t, "", want)
	for _, text := range []string{"", "# nothing yet\n", "---\n", "\uFEFF", "programs:\nlimits:\n  openStreams:\n"} {
		wantLoaded(t, save(t, text), want)
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	windows := "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n")
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows)))
	for name, text := range map[string]string{
		"clean":   sample,
		"windows": windows,
		"utf-16":  string(wide),
		"markers": "---\n" + sample + "---\n",
		"loosely typed": strings.NewReplacer(
			"openai-chat", `" OpenAI-Chat "`, "restart", "RESTART", "orgs: all", "orgs: [All]", "90s", "1m 30S", "34e5", "34E5",
			"hooks.internal", "Hooks.Internal.", "10.0.0.0/8", "10.1.2.3/8", "https://app.example.com", "HTTPS://App.Example.com:443/",
		).Replace(sample),
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, text)
			wantLoaded(t, path, sampleFile(filepath.Dir(path)))
		})
	}
}

func TestMistakesNameTheLineAndTheFix(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, new, want string }{
		{"cors:", "core:", ":24: core: unknown key; the keys here are providers, programs, mcpServers, remoteAgents, fetch, shell, webhooks, limits, cors"},
		{"legal:", "0123456789ABCDEF:", ":29: remoteAgents.0123456789ABCDEF: reads as the id of a local agent"},
		{"https://legal", "https://me:SECRET@legal", ":29: remoteAgents.legal.url: has a user or a password in it"},
		{"https://legal", "legal", ":29: remoteAgents.legal.url: not a web address"},
		{"LEGAL_KEY", "sk-SECRET", ":29: remoteAgents.legal.apiKeyEnv: not a variable's name"},
		{"Contracts", strings.Repeat("é", 2001), ":29: remoteAgents.legal.description: over 2000 characters"},
		{"baseUrl", "base_url", ":4: providers.local.base_url: unknown key; write it as baseUrl;"},
		{"    command: [./", "    comand: [./", ":10: programs.research.comand: unknown key; the keys here are command, onCrash,"},
		{"openai-chat", "ollama", `:3: providers.local.kind: "ollama" is not known; write one of anthropic, openai, openai-chat`},
		{"kind: openai-chat", "", ":2: providers.local.kind: missing; add it (one of anthropic,"},
		{"baseUrl: http://127.0.0.1:11434/v1", "", ":2: providers.local.baseUrl: missing; openai-chat needs"},
		{"http://127.0.0.1:11434", "SECRET@localhost:11434", ":4: providers.local.baseUrl: not a web address"},
		{"orgs: all", "apiKeyEnv: sk-SECRET", ":6: providers.local.apiKeyEnv: not a variable's name"},
		{"4.10", "", ":5: providers.local.aliases.fast: empty"},
		{"orgs: all", "orgs: acme", `:6: providers.local.orgs: "acme" is not an organization's id`},
		{"shout:", "sh/out:", ":8: programs.sh/out: not a simple name"},
		{"research:", "shout:", ":9: programs.shout: already given on line 8"},
		{"user: 1000", "dir: x", ":15: programs.research.dir: already given on line 13"},
		{"[./bin/agent, ./notes]", "[]", ":10: programs.research.command: the list is empty"},
		{"[./bin/agent, ./notes]", `[""]`, ":10: programs.research.command: the first item is empty"},
		{"[./bin/agent, ./notes]", "python3 agent.py", ":10: programs.research.command: expected a list"},
		{"[./bin/agent, ./notes]", "[python3 agent.py]", ":10: programs.research.command: no shell splits"},
		{"[API_KEY]", "[API_KEY=SECRET]", ":12: programs.research.env: not a variable's name"},
		{"[API_KEY]", "{API_KEY: SECRET}", ":12: programs.research.env: expected a list"},
		{"café", "~/agents", ":13: programs.research.dir: no shell expands"},
		{"90s", "90", `:14: programs.research.timeout: "90" is not a length of time above zero; write a number and a unit`},
		{"90s", "-1s", `:14: programs.research.timeout: "-1s" is not a length of time`},
		{"{url:", "{command: [x], url:", ":18: mcpServers.crm: give either url or command"},
		{"user: 1000", "workspace: true", ":13: programs.research.dir: the workspace is this program's folder"},
		{"{url:", "{env: [KEY], url:", ":18: mcpServers.crm: env goes with command"},
		{`url: "http://127.0.0.1:9100/mcp"`, "command: [x], bearerTokenEnv: KEY", ":18: mcpServers.crm: bearerTokenEnv and headerEnv go with url"},
		{"{url:", "{bearerTokenEnv: sk-SECRET, url:", ":18: mcpServers.crm.bearerTokenEnv: not a variable's name"},
		{"{url:", "{headerEnv: {X-Key: Bearer SECRET}, url:", ":18: mcpServers.crm.headerEnv.X-Key: not a variable's name"},
		{"{url:", "{headerEnv: {X Key: KEY}, url:", ":18: mcpServers.crm.headerEnv.X Key: not a header's name"},
		{"{url:", "{bearerTokenEnv: A, headerEnv: {authorization: B}, url:", ":18: mcpServers.crm.headerEnv.authorization: bearerTokenEnv sets"},
		{"10.0.0.0/8", "\n    10.0.0.0/33", `:21: webhooks.allow: "10.0.0.0/33" is not a host or a CIDR`},
		{"hooks.internal", "10.0.0.256", `:20: webhooks.allow: "10.0.0.256" is not a host or a CIDR`},
		{"Streams: 5", "Streams: 0", `:23: limits.openStreams: "0" is not a whole number from 1`},
		{"Streams: 5", "Streams: 1.000", `:23: limits.openStreams: "1.000" is not a whole number`},
		{"example.com", "example.com/app", `:25: cors.origins: "https://app.example.com/app" is not an origin`},
		{"    dir:", "\tdir:", ":13: not valid YAML"},
	} {
		path := save(t, strings.Replace(sample, c.old, c.new, 1))
		_, err := config.Load(path)
		if err == nil || !strings.HasPrefix(err.Error(), path+c.want) ||
			strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("with %q for %q:\n got %v\nwant one line, with no secret, beginning %s", c.new, c.old, err, c.want)
		}
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/reference/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	var walk func(reflect.Type)
	walk = func(kind reflect.Type) {
		if kind.Kind() == reflect.Map {
			kind = kind.Elem()
		}
		if kind.Kind() != reflect.Struct {
			return
		}
		for field := range kind.Fields() {
			if key := field.Tag.Get("yaml"); key != "" && !strings.Contains(string(page), "`"+key+"`") {
				t.Errorf("docs/reference/configuration.md does not mention `%s`", key)
			}
			walk(field.Type)
		}
	}
	walk(reflect.TypeFor[config.File]())
}

func TestRetentionIsOffUnlessGivenAndTakesDays(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{"": 0, "retention: 30d": 30 * day, "retention: 7 D": 7 * day, "retention: 36h": 36 * time.Hour} {
		if file, err := config.Load(save(t, text)); err != nil || file.Retention != want {
			t.Errorf("%q gave %+v, %v", text, file, err)
		}
	}
	for _, value := range []string{"30", "0d", "-1d", "1.5d", "d", "200000d", "never"} {
		if _, err := config.Load(save(t, "retention: "+value)); err == nil || !strings.Contains(err.Error(), "retention: \""+value+"\" is not a length of time") {
			t.Errorf("%s gave %v", value, err)
		}
	}
}
