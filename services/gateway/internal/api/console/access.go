package console

import (
	"cmp"
	"strings"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/directory"
)

// snippet is a command to paste into a shell.
type snippet struct{ title, about, command string }

func snippets(baseURL string, agent directory.Agent) []snippet {
	fill := strings.NewReplacer(
		"{headers}", `-H "Authorization: Bearer $HOUSTON_API_KEY" \`+"\n"+`  -H "x-houston-org: `+agent.Log.Org+`"`,
		"{url}", baseURL, "{org}", agent.Log.Org, "{agent}", agent.Log.ID).Replace
	return []snippet{
		{"Start a mission", "The reply is the mission, with its id.", fill(`curl {url}/v1/agents/{agent}/missions \
  {headers} \
  -H "Content-Type: application/json" \
  -d '{"input": "Hello"}'`)},
		{"Follow a mission", "Set MISSION to that id. Without /events, it gives the mission as it now is.", fill(`curl -N {url}/v1/agents/{agent}/missions/$MISSION/events \
  {headers}`)},
		{"A2A", "An A2A client needs only this URL and the two headers.", fill(`curl {url}/a2a/{org}/{agent} \
  {headers} \
  -H "Content-Type: application/json" \
  -d '{"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message":
       {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "Hello"}]}}}'`)},
		{"MCP", fill("This adds the server to Claude Code. In its start_mission tool, this agent is {agent}."), fill(`claude mcp add --transport http houston {url}/mcp \
  {headers}`)},
	}
}

func (c *console) accessPage(s *shell) (templ.Component, error) {
	return accessPage(s, snippets(cmp.Or(c.PublicURL, "http://"+s.r.Host), s.agent)), nil
}
