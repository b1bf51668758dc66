package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/pkg/api"
)

func TestNoSecretIsStoredOrPrinted(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, webhookAllow+"  retrySchedule: [10ms]\nprograms: {environment: {command: [env], orgs: all}}")
	user, receiver := onboard(server.Client, "user@example.com"), newWebhookReceiver(t)
	recovered := strings.TrimSpace(harness.Run(t, nil, "", "token", "recover", "--data", server.Dir).Stdout)
	unknown := "hst_" + strings.Repeat("5a", 32)
	secrets := []string{server.Key, server.AccountToken, user.Key, user.AccountToken, recovered, unknown}

	agent := user.CreateAgent("A", "--program", "environment")
	body := harness.JSON(api.StartRequest{Input: "go", Webhook: &api.Webhook{URL: receiver.url, Secret: webhookSecret}})
	mission := harness.Decode[api.Mission](user.Do(http.MethodPost, harness.Missions(agent), body, "Idempotency-Key", "once"), http.StatusAccepted)
	receiver.answer(http.StatusInternalServerError)
	receiver.answer(http.StatusOK)
	user.Reply(mission, "again")
	receiver.answer(http.StatusOK)
	events := harness.Path(mission) + "/events?token="
	replies(t, withToken(user.Client, "").Do(http.MethodGet, events+user.Key, ""), http.StatusOK, "PATH=")
	for _, secret := range secrets {
		withToken(user.Client, "").Do(http.MethodGet, events+secret, "")
		for _, path := range []string{"/agents", "/v1/keys", "/missing?token=" + secret} {
			withToken(user.Client, secret).Do(http.MethodGet, path, "")
		}
		withToken(user.Client, secret).Do(http.MethodPost, "/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_agents"}}`)
		withToken(user.Client, secret).Do(http.MethodPost, "/a2a/"+user.PersonalOrg+"/"+agent, "{")
	}
	prints(user.Client, "Revoked", "key", "revoke", user.keyID)

	streams := openStorage(t, server.NATSURL()).dump()
	server.Stop()
	places := map[string][]byte{"the streams": streams, "the output": []byte(server.Output())}
	err := filepath.WalkDir(server.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != string(datadir.Credentials) {
			places[strings.TrimPrefix(path, server.Dir+"/")], err = os.ReadFile(path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	// What is no secret is found, so these are the right places.
	for place, text := range map[string]string{"the streams": user.Key[:12], "the output": "is ready", "index.db": mission.ID} {
		if !secretIn(places[place], text) {
			t.Errorf("%s lacks %q", place, text)
		}
	}
	for place, content := range places {
		for _, secret := range append(secrets, webhookSecret) {
			if secretIn(content, strings.TrimPrefix(strings.TrimPrefix(secret, "hst_"), "hsa_")) {
				t.Errorf("%s holds %s", place, secret)
			}
		}
	}
}

// secretIn looks for a text, and for the bytes that it spells if it is hex: plain, in hex and in base64.
func secretIn(content []byte, text string) bool {
	forms := [][]byte{[]byte(text)}
	if spelled, err := hex.DecodeString(text); err == nil {
		forms = append(forms, spelled)
	}
	for _, form := range forms {
		needles := []string{string(form), hex.EncodeToString(form), strings.ToUpper(hex.EncodeToString(form))}
		// Within a longer value, base64 takes it in threes from one of its first three bytes.
		for skip := range 3 {
			whole := form[skip : skip+(len(form)-skip)/3*3]
			needles = append(needles, base64.StdEncoding.EncodeToString(whole), base64.URLEncoding.EncodeToString(whole))
		}
		for _, needle := range needles {
			if bytes.Contains(content, []byte(needle)) {
				return true
			}
		}
	}
	return false
}
