package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
)

func TestConsoleSessionsWorkAcrossGateways(t *testing.T) {
	t.Parallel()
	deployment := harness.Deploy(t, 1, "")
	a, b := deployment.Gateway(), deployment.Gateway("--public-url", "https://houston.example")
	signIn := func(gateway *harness.Server, secret, next string) harness.Response {
		return gateway.Do(http.MethodPost, "/console/sign-in", url.Values{"secret": {secret}, "next": {next}}.Encode())
	}

	link := harness.Command[map[string]string](a.Client, "console")["url"]
	first := signIn(b, " "+link+"\r\n", "/console/../elsewhere")
	cookie, err := http.ParseSetCookie(first.Header.Get("Set-Cookie"))
	if location := harness.Decode[map[string]string](first, http.StatusOK)["location"]; err != nil || !cookie.Secure || location != "/console/" {
		t.Fatalf("got the cookie %v (%v), and the location %s", cookie, err, location)
	}
	if again := signIn(a, link, ""); again.Status != http.StatusUnauthorized {
		t.Errorf("a used link got %d %s", again.Status, again.Body)
	}

	signedIn := func(gateway *harness.Server) bool {
		return strings.Contains(gateway.Do(http.MethodGet, "/", "", "Cookie", cookie.Name+"="+cookie.Value).Body, "Sign out")
	}
	if !signedIn(a) || !signedIn(b) {
		t.Fatal("the session does not work on both gateways")
	}
	a.Do(http.MethodPost, "/console/sign-out", "", "Cookie", cookie.Name+"="+cookie.Value)
	harness.Eventually(t, "the session ends on the other gateway", func() bool { return !signedIn(b) })
}
