package agentfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
)

// A file is refused with its place, or else can be sent, with every number as it was written.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		"agents: [{name: A, model: default, concurrency: 4, limits: {steps: 9, seconds: 60, tokens: 100, usd: 0.5}}]",
		"agents:\n- name: A\n  program: echo\n  budget: {usd: 5, per: day}\n  outputSchema: {type: object}\n  schedules: [{name: S, cron: '@daily', input: Go}]",
		"agents: [&a {name: A, worker: w, tools: [files]}, *a]", "agents: [{name: A, model: default, concurrency: 4294967297}]", "agents: [{name: !!binary /w==, model: a/b}]",
	} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "agents.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := Load(path)
		if err != nil {
			if !strings.HasPrefix(err.Error(), path+":") {
				t.Fatalf("the mistake has no place: %v", err)
			}
			return
		}
		for _, entry := range file.Agents {
			agent := entry.agent()
			limits := agent.GetSettings().GetLimits()
			sent := Limits{Steps: int(limits.GetSteps()), Seconds: int(limits.GetSeconds()), Tokens: int(limits.GetTokens()), USD: Dollars(limits.GetUsd())}
			if _, err := proto.Marshal(agent); err != nil || sent != entry.Limits || int(agent.GetSettings().GetConcurrency()) != entry.Concurrency || len(Compare(agent, agent)) > 0 {
				t.Fatalf("%+v is sent as %v, %v", entry, agent, err)
			}
		}
	})
}
