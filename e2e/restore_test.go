package e2e

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
)

func requireRefused(t *testing.T, want string, env []string, args ...string) {
	t.Helper()
	if result := harness.Run(t, env, "", args...); result.Code != 1 || result.Stdout != "" || !strings.Contains(result.Stderr, want) {
		t.Errorf("%s: got %+v, want a refusal with %q", args, result, want)
	}
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestRestoreRefusesAndLosesNothing(t *testing.T) {
	t.Parallel()
	server, file := harness.Serve(t, ""), filepath.Join(t.TempDir(), "my backup.zip")
	first := server.Finish(server.Start(server.Echo(), "first"))
	if saved := harness.Run(t, nil, "", "backup", "--data", server.Dir, file); saved.Code != 0 || !strings.Contains(saved.Stderr, filepath.Join(server.Dir, "secret.json")) {
		t.Fatalf("backup: %+v", saved)
	}
	second := server.Finish(server.Start(server.Echo(), "second"))
	whole := readFile(t, file)
	secret, err := datadir.Read[datadir.SecretKey](datadir.Dir(server.Dir), datadir.Secret)
	if err != nil {
		t.Fatal(err)
	}
	key := []string{"HOUSTON_SECRET_KEY=" + secret.SecretKey}

	requireRefused(t, "a backup replaces nothing", nil, "backup", "--data", server.Dir, file)
	requireRefused(t, "no such file or directory", nil, "backup", "--data", server.Dir, filepath.Join(t.TempDir(), "absent", "b.zip"))
	requireRefused(t, "standard output", nil, "backup", "--data", server.Dir, "-")
	requireRefused(t, "has never run", nil, "backup", "--data", t.TempDir(), file+".2")
	if left, _ := filepath.Glob(filepath.Join(filepath.Dir(file), "*")); len(left) != 1 || !bytes.Equal(readFile(t, file), whole) {
		t.Errorf("refused backups left %s", left)
	}

	target, damaged := filepath.Join(t.TempDir(), "data"), slices.Clone(whole)
	damaged[200] ^= 1
	for want, content := range map[string][]byte{"cut short": whole[:len(whole)-1], "damaged": damaged, "not a houston backup": nil} {
		requireRefused(t, want, key, "restore", "--data", target, saveFile(t, "bad.zip", content))
	}
	requireRefused(t, "damaged", key, "restore", "--check", saveFile(t, "bad.zip", damaged))
	requireRefused(t, "set HOUSTON_SECRET_KEY", nil, "restore", "--data", target, file)
	requireRefused(t, "is not the key", []string{"HOUSTON_SECRET_KEY=" + natstest.SecretKey}, "restore", "--data", target, file)
	if checked := harness.Run(t, key, "", "restore", "--data", target, "--check", file); checked.Code != 0 || !strings.Contains(checked.Stdout, "is whole") {
		t.Errorf("restore --check: %+v", checked)
	}
	if _, err := os.Stat(target); err == nil {
		t.Error("a refusal or a check made the data folder")
	}

	requireRefused(t, "is using this NATS", key, "restore", "--nats", server.NATSURL(), file)
	requireRefused(t, "another houston process is using it", nil, "restore", "--data", server.Dir, file)
	server.Stop()
	requireRefused(t, "already holds houston's streams", nil, "restore", "--data", server.Dir, file)
	server.Restart()
	if got := server.Get(second); !reflect.DeepEqual(got, second) {
		t.Errorf("after the refusals: %+v", got)
	}

	// Going back in place, as docs/operating/backup.md has it. The server is down for this second backup.
	server.Stop()
	operate[struct{}](t, nil, "backup", "--data", server.Dir, file+".2")
	rollBack := func(file string) {
		t.Helper()
		server.Kill()
		if err := os.Rename(filepath.Join(server.Dir, "nats"), filepath.Join(t.TempDir(), "nats.old")); err != nil {
			t.Fatal(err)
		}
		requireRefused(t, "replicas", nil, "restore", "--data", server.Dir, "--replicas", "3", file)
		operate[struct{}](t, nil, "restore", "--data", server.Dir, file)
		server.Restart()
	}
	rollBack(file)
	replies(t, server.Do(http.MethodGet, harness.Path(second), ""), http.StatusNotFound, "")

	// The index now ends at a position which the later backup has too, with another event at it.
	server.Finish(server.Start(server.Echo(), "another second"))
	rollBack(file + ".2")
	server.Await("rebuilding the index")
	if got := missionList(server.Client, server.Echo(), "").Missions; !reflect.DeepEqual(got, []api.Mission{second, first}) {
		t.Errorf("got %s", harness.JSON(got))
	}
}

func TestSecondRestoreIsRefusedWhileTheFirstRuns(t *testing.T) {
	t.Parallel()
	env := []string{"HOUSTON_SECRET_KEY=" + natstest.SecretKey}
	source, target, file := natstest.Start(t, 1), natstest.Start(t, 1), filepath.Join(t.TempDir(), "backup.zip")
	env = append(env, "HOUSTON_NATS_MONITOR="+target.Monitors())
	source.Log()
	operate[struct{}](t, env, "backup", "--nats", source.URLs(), file)

	held := make(chan struct{})
	hold := sync.OnceFunc(func() { close(held) })
	harness.Start(t, env, "restore", file, "--replicas", "1", "--nats", filterNATS(t, target.URLs(), func(msg *nats.Msg) bool {
		if msg.Subject != "$JS.API.STREAM.RESTORE.HOUSTON_BLOBS" {
			return true
		}
		hold()
		return false
	}))
	harness.Receive(t, held)
	requireRefused(t, "another restore", env, "restore", "--nats", target.URLs(), file)
	if got := openStorage(t, target.URLs()).streams(); len(got) != 4 {
		t.Errorf("%d streams are left of the first restore's four", len(got))
	}
}

func TestBackupDoesNotPointToAWrongKey(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "", "HOUSTON_SECRET_KEY="+natstest.SecretKey)
	// A start that lacked the variable leaves such a file.
	if err := datadir.Write(datadir.Dir(server.Dir), datadir.Secret, datadir.SecretKey{SecretKey: strings.Repeat("ab", 32)}); err != nil {
		t.Fatal(err)
	}
	saved := harness.Run(t, nil, "", "backup", "--data", server.Dir, filepath.Join(t.TempDir(), "backup.zip"))
	if saved.Code != 0 || strings.Contains(saved.Stderr, "keeps its key") || !strings.Contains(saved.Stderr, "is not that key") {
		t.Errorf("backup: %+v", saved)
	}
}
