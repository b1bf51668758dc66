package mcp

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/internal/domain/refusal"
)

func TestARefusalThatWillPassSaysWhatToDoMeanwhile(t *testing.T) {
	t.Parallel()
	for want, refused := range map[string]error{
		"nothing was started or queued":                               refusal.ErrAgentBusy,
		"has 7 queued. This mission was not queued. Keep polling get": refusal.QueueFull("the agent has %d queued", 7),
		"too many. Try again in a few seconds.":                       refusal.RateLimited("too many", time.Second),
	} {
		result, err := refuse(exchange{Request: httptest.NewRequest(http.MethodPost, "/mcp", nil)}, refused)
		if err != nil || !result.IsError {
			t.Fatalf("%v gave %+v, %v", refused, result, err)
		}
		if text := result.Content[0].(*sdk.TextContent).Text; !strings.Contains(text, want) {
			t.Errorf("got %q, want %q in it", text, want)
		}
	}
}
