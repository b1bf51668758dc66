package e2e

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/testkit/natstest"
)

const (
	hooksToLoopback = "webhooks: {allow: [127.0.0.1]}"
	newSecretKey    = "ffeeddccbbaa99887766554433221100ffeeddccbbaa99887766554433221100"
)

func savedKeys(t *testing.T, dir string) datadir.SecretKey {
	t.Helper()
	saved, err := datadir.Read[datadir.SecretKey](datadir.Dir(dir), datadir.Secret)
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

func TestRotatingTheKeyOfADataFolder(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Serve(t, hooksToLoopback), newWebhookReceiver(t)
	owed := receiver.start(server.Client, server.Echo(), "owed", "Idempotency-Key", "once")
	harness.Receive(t, receiver.arrived)
	file, old := filepath.Join(t.TempDir(), "old.zip"), savedKeys(t, server.Dir).SecretKey
	operate[struct{}](t, nil, "backup", "--data", server.Dir, file)
	requireRefused(t, "stop that one", nil, "secret", "rotate", "--data", server.Dir)
	server.Kill()
	operate[struct{}](t, nil, "secret", "rotate", "--data", server.Dir)
	rotated := savedKeys(t, server.Dir)
	requireRefused(t, "is not the key", []string{"HOUSTON_SECRET_KEY=" + old}, "serve", "--data", server.Dir, "--listen", "127.0.0.1:0")

	// This is the file as a rotation leaves it that is killed just after its write to the streams.
	if err := datadir.Write(datadir.Dir(server.Dir), datadir.Secret, datadir.SecretKey{SecretKey: old, OtherKeys: []string{rotated.SecretKey}}); err != nil {
		t.Fatal(err)
	}
	server.Restart()
	receiver.answer(http.StatusOK)
	if got := savedKeys(t, server.Dir); got.All() != rotated.All() || got.SecretKey == old {
		t.Errorf("the folder has %+v, after %+v", got, rotated)
	}
	if again := receiver.start(server.Client, server.Echo(), "owed", "Idempotency-Key", "once"); again.ID != owed.ID || awaitWebhook(server.Client, owed).URL != receiver.url {
		t.Errorf("a repeated request gave %+v", again)
	}
	server.Stop()
	_ = filepath.WalkDir(server.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("s3cret-token")) {
			t.Errorf("%s holds the webhook's URL", path)
		}
		return nil
	})

	requireRefused(t, "is not the key", []string{"HOUSTON_SECRET_KEY=" + rotated.SecretKey}, "restore", "--check", file)
	if err := os.RemoveAll(filepath.Join(server.Dir, "nats")); err != nil {
		t.Fatal(err)
	}
	operate[struct{}](t, nil, "restore", "--data", server.Dir, file)
	server.Env = []string{"HOUSTON_SECRET_KEY=" + old}
	server.Restart()
	receiver.answer(http.StatusOK)
}

func TestRotatingTheKeyOfARunningCluster(t *testing.T) {
	t.Parallel()
	d, receiver := harness.Deploy(t, 1, hooksToLoopback), newWebhookReceiver(t)
	untold := d.Gateway()
	d.Runner()
	before := receiver.start(untold.Client, untold.Echo(), "before")
	requireRefused(t, "the new key, a comma and the old key", d.Env, "secret", "rotate")
	d.Env = append(d.Env, "HOUSTON_SECRET_KEY="+newSecretKey+","+natstest.SecretKey)
	gateway := d.Gateway()
	d.Webhooker()
	receiver.answer(http.StatusOK)

	// It is killed before each of its two changes, and then left to finish.
	for _, change := range []string{"houston.write.", "$JS.API.STREAM."} {
		held := make(chan struct{})
		hold := sync.OnceFunc(func() { close(held) })
		rotation := harness.Start(t, d.Env, "secret", "rotate", "--nats", filterNATS(t, d.NATS.URLs(), func(msg *nats.Msg) bool {
			caught := changesNATS(msg) && strings.HasPrefix(msg.Subject, change)
			if caught {
				hold()
			}
			return !caught
		}))
		harness.Receive(t, held)
		rotation.Kill()
		awaitWebhook(gateway.Client, before)
	}
	operate[struct{}](t, d.Env, "secret", "rotate")
	if rings := openStorage(t, d.NATS.URLs()).holding("wrapped"); rings["houston.keyring"] != 1 {
		t.Errorf("key rings: %v", rings)
	}
	if untold.Wait() != 1 || !strings.Contains(untold.Output(), "houston secret rotate") {
		t.Errorf("the gateway with only the old key printed %s", untold.Output())
	}

	d.Env = append(d.Env, "HOUSTON_SECRET_KEY="+newSecretKey)
	restarted := d.Gateway()
	after := receiver.start(restarted.Client, restarted.Echo(), "after")
	receiver.answer(http.StatusOK)
	if awaitWebhook(gateway.Client, after).URL != receiver.url || awaitWebhook(restarted.Client, before).URL != receiver.url {
		t.Error("a URL did not open")
	}
}
