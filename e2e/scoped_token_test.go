package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

func TestAScopedTokenOutlastsARotationOfTheSecretKey(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "")
	c, echo := server.Client, server.Echo()
	token := strings.TrimSpace(c.CLI("agent", "token", "Echo", "--scope", "ann").Stdout)
	server.Stop()
	operate[struct{}](t, nil, "secret", "rotate", "--data", server.Dir)
	server.Restart()
	browser := withToken(server.Client, token)
	if mission := browser.Finish(browser.Start(echo, "Hello")); mission.Result != "Hello" {
		t.Errorf("got %+v", mission)
	}
}

func TestAScopedTokenWorksOnEveryGateway(t *testing.T) {
	t.Parallel()
	deployment := harness.Deploy(t, 1, "")
	first, second := deployment.Gateway().Client, deployment.Gateway().Client
	minted := harness.Command[api.ScopedToken](first, "agent", "token", "--agent", "Echo", "--scope", "ann", "--expires-in", "600", "--approve")
	if left := time.Until(minted.ExpiresAt.Time); left > 10*time.Minute || left < 9*time.Minute {
		t.Errorf("it expires at %v", minted.ExpiresAt)
	}
	replies(t, withToken(second, minted.Token).Do(http.MethodGet, harness.Missions(first.Echo()), ""), http.StatusOK, `"missions":[]`)

	shared := first.CreateAgent("Shared", "--program", "echo", "--workspace", "shared")
	complains(first, "all its missions share files and notes", "agent", "token", shared, "--scope", "ann")
	complains(first, "invalid 'expiresIn'", "agent", "token", "Echo", "--scope", "ann", "--expires-in", "0")
	if result := first.CLI("agent", "token", "--scope", "ann"); result.Code == 0 || !strings.Contains(result.Stderr, "name one agent") {
		t.Errorf("with no agent: %+v", result)
	}
}
