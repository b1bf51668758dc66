//go:build interop

package webhooker

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/houston/houston/internal/testkit/natstest"
)

// The verifier is the one that the docs give to users.
func TestInteropNodeAcceptsTheSignature(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/guides/webhooks.md")
	if err != nil {
		t.Fatal(err)
	}
	_, script, _ := strings.Cut(string(page), "```js\n")
	script, _, _ = strings.Cut(script, "```")
	script += `import { readFileSync } from "node:fs"; console.log(verify(process.env.SECRET, process.env.SIGNATURE, readFileSync(0)));`

	r := newRig(t, natstest.Start(t, 1), "")
	url, requests := receiver(t)
	r.start()
	for _, secret := range []string{" clé secrète ", standardSecret} {
		r.mission(url, secret).complete("naïve <b>\u2028 🚀")
		got := answer(t, requests, http.StatusOK)
		for want, body := range map[string][]byte{"true": got.body, "false": bytes.ToUpper(got.body)} {
			node := exec.CommandContext(t.Context(), "node", "--input-type=module", "--eval", script)
			node.Env = append(os.Environ(), "SECRET="+secret, "SIGNATURE="+got.header.Get("X-Houston-Signature"))
			node.Stdin = bytes.NewReader(body)
			if output, err := node.CombinedOutput(); err != nil || strings.TrimSpace(string(output)) != want {
				t.Errorf("secret %q: got %s, %v; want %s", secret, output, err, want)
			}
		}
	}
}
