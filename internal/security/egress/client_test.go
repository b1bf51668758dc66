package egress

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
)

// listen starts a server on loopback, and counts the connections that reach it.
func listen(t *testing.T, handler http.Handler) (url string, connections *atomic.Int32) {
	t.Helper()
	connections = new(atomic.Int32)
	server := httptest.NewUnstartedServer(handler)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server.URL, connections
}

func get(client *http.Client, url string) (int, error) {
	reply, err := client.Get(url)
	if err != nil {
		return 0, err
	}
	return reply.StatusCode, reply.Body.Close()
}

func TestTheAddressIsJudgedAsItIsDialled(t *testing.T) {
	t.Parallel()
	plain, connections := listen(t, http.NotFoundHandler())
	byName := strings.Replace(plain, "127.0.0.1", "localhost", 1)
	secure := func(url string) string { return strings.Replace(url, "http:", "https:", 1) }
	for url, want := range map[string]error{plain: ErrNotHTTPS, byName: ErrNotHTTPS, secure(plain): ErrNotPublic, secure(byName): ErrNotPublic} {
		if _, err := get(stubbed(t).Client(), url); !errors.Is(err, want) || connections.Load() != 0 {
			t.Errorf("%s: got %v and %d connections, want %v and none", url, err, connections.Load(), want)
		}
	}
	// The name is not listed, so only the address that it resolves to at the dial can admit it.
	if status, err := get(stubbed(t, "127.0.0.1").Client(), byName); status != http.StatusNotFound {
		t.Errorf("a listed address: got %d, %v", status, err)
	}
}

func TestANameThatTurnsPrivateIsRefusedAtTheDial(t *testing.T) {
	t.Parallel()
	guard := stubbed(t)
	if err := guard.Check(t.Context(), "https://public.example"); err != nil {
		t.Fatal(err)
	}
	if err := guard.control("https", "public.example")("tcp4", "127.0.0.1:443", nil); !errors.Is(err, ErrNotPublic) {
		t.Errorf("got %v", err)
	}
}

func TestRedirectsAreNotFollowedOrElseJudged(t *testing.T) {
	t.Parallel()
	unlisted, connections := listen(t, http.NotFoundHandler())
	listed, _ := listen(t, http.RedirectHandler(unlisted, http.StatusTemporaryRedirect))
	listed = strings.Replace(listed, "127.0.0.1", "localhost", 1)
	client := stubbed(t, "localhost").Client()
	if status, err := get(client, listed); status != http.StatusTemporaryRedirect {
		t.Errorf("got %d, %v", status, err)
	}
	client.CheckRedirect = nil
	if _, err := get(client, listed); !errors.Is(err, ErrNotHTTPS) || connections.Load() != 0 {
		t.Errorf("following: got %v and %d connections", err, connections.Load())
	}
}

// net/http reads the proxy variables once, so the request is made by a process of its own. It never
// uses a proxy for a loopback address or for "localhost" as spelled, hence the capitals.
func TestProxyVariablesAreIgnored(t *testing.T) {
	t.Parallel()
	if target := os.Getenv("EGRESS_TEST_TARGET"); target != "" {
		if status, err := get(&http.Client{}, target); status != http.StatusNoContent {
			t.Fatalf("an ordinary client did not use the proxy: %d, %v", status, err)
		}
		if status, err := get(stubbed(t, "127.0.0.1").Client(), target); status != http.StatusNotFound {
			t.Fatalf("the guard's client did not go direct: %d, %v", status, err)
		}
		return
	}
	target, _ := listen(t, http.NotFoundHandler())
	proxy, proxied := listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = []string{"HTTP_PROXY=" + proxy, "HTTPS_PROXY=" + proxy, "EGRESS_TEST_TARGET=" + strings.Replace(target, "127.0.0.1", "LOCALHOST", 1)}
	if output, err := child.CombinedOutput(); err != nil || proxied.Load() != 1 {
		t.Errorf("%v, with %d connections to the proxy:\n%s", err, proxied.Load(), output)
	}
}
