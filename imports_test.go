package houston

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/houston/houston/"

func TestImports(t *testing.T) {
	rules := []struct{ importer, except, imported, reason string }{
		{`^services/gateway`, `^$`, `^services/(runner|webhooker)`, "services talk only through the log"},
		{`^services/runner`, `^$`, `^services/(gateway|webhooker)`, "services talk only through the log"},
		{`^services/webhooker`, `^$`, `^services/(gateway|runner)`, "services talk only through the log"},
		{`^(internal|pkg)/`, `^internal/cli(/server)?$`, `^(services/|internal/cli(/server)?$)`, "what services share must not lead back to one"},
		{`^pkg/events$`, `^$`, `^(os|io|net|time|sync|log|internal|math/rand|crypto/rand|github\.com)(/|$)`, "the rules have no I/O, clock or randomness"},
		{`^pkg/`, `^$`, `^github\.com/nats-io`, "a client's build must not pull in NATS"},
		{``, `^services/runner/internal/provider/anthropic$`, `anthropic-sdk-go`, "the SDK is slow to build, so one leaf has it"},
		{``, `^services/runner/internal/provider/openai$`, `openai-go`, "the SDK is slow to build, so one leaf has it"},
		{``, `^internal/ops/tracing$`, `^go\.opentelemetry\.io`, "one package makes spans, and has no way to record an error's text"},
		{``, `^internal/(store/|backup$)`, `nats\.go/jetstream`, "only the store knows JetStream, so every append is guarded"},
		{`^internal/store/stream$`, `^$`, `^(internal/store|pkg/events)`, "a stream knows nothing of what its messages mean"},
		{`^internal/store`, `^$`, `^internal/(cli|backup|domain/(directory|deliveries|view|refusal|workspace))`, "the domain is built on the store"},
		{`^internal/(text|security)/`, `^$`, `^internal/(cli|store|domain)`, "plumbing knows nothing of the product"},
		{``, `/testkit/`, `/testkit/`, "test doubles stay out of the product"},
	}
	listed, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil || !strings.Contains(string(listed), module+"services/gateway ") {
		t.Fatalf("go list: %v", err)
	}
	for line := range strings.Lines(strings.ReplaceAll(string(listed), module, "")) {
		names := strings.Fields(line)
		for _, rule := range rules {
			if !regexp.MustCompile(rule.importer).MatchString(names[0]) || regexp.MustCompile(rule.except).MatchString(names[0]) {
				continue
			}
			for _, imported := range names[1:] {
				if regexp.MustCompile(rule.imported).MatchString(imported) {
					t.Errorf("%s imports %s: %s", names[0], imported, rule.reason)
				}
			}
		}
	}
}
