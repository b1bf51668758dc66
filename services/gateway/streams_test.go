package gateway

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/services/gateway/internal/throttle"
)

func TestEveryKindOfStreamSharesOneLimit(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.router.Throttle = throttle.New(config.Limits{RequestsPerSecond: 1000, OpenStreams: 1})
	const blocking = `{"message": {"role": "user", "parts": [{"kind": "text", "text": "go"}]}, "configuration": {"blocking": true}}`
	for method, params := range map[string]string{"message/send": blocking, "message/stream": oldMessage, "tasks/resubscribe": aTask} {
		s := g.newScene()
		open := func(method, path, body string) io.ReadCloser {
			response, err := s.server.Client().Do(s.request(method, s.fill(path, owner), s.fill(body, owner), s.people[owner].key, s.manager.OrgID))
			check(err)
			t.Cleanup(func() { _ = response.Body.Close() })
			return response.Body
		}
		s.startMission()
		open(http.MethodGet, missionPath+"/events", "")
		if params != aTask {
			s.agent = must(s.directory.CreateAgent(t.Context(), s.manager, "", echoAgent, false)).Log.ID
		}
		if got := must(io.ReadAll(open(http.MethodPost, a2aEndpoint, a2aBody(method, params)))); !strings.Contains(string(got), `"code":"rate_limited"`) {
			t.Errorf("%s beside an SSE stream got %s", method, got)
		}
	}
}
