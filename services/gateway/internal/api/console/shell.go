package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// rosterLength is how many agents the sidebar names.
const rosterLength = 20

// shell is what surrounds every page of an organization.
type shell struct {
	*visit
	user   directory.User
	orgs   []directory.Org
	inOrg  directory.Org
	agents []survey.Activity
	// agent is the one that the path names, if it names one.
	agent directory.Agent
	// section is the entry of the menu that is marked, and live the URL of the page's stream.
	section, live string
}

// framed adds a page that draw gives within its shell.
func (c *console) framed(path, section string, draw func(*shell) (templ.Component, error)) {
	c.page(path, func(v *visit) error {
		s, err := c.shell(v, section)
		if err != nil {
			return err
		}
		content, err := draw(s)
		if err != nil {
			return err
		}
		return writePage(v.w, v.r, http.StatusOK, content)
	})
}

func (c *console) shell(v *visit, section string) (*shell, error) {
	s := &shell{visit: v, section: section, live: v.org() + "/frame/live?" + url.Values{"agent": {v.agentID()}}.Encode()}
	var errs [4]error
	s.user, errs[0] = c.Directory.User(v.ctx, v.caller, "")
	s.orgs, errs[1] = c.Directory.Orgs(v.ctx, v.caller, false)
	s.agents, errs[2] = c.Survey.Activities(v.ctx, v.caller)
	if v.agentID() != "" {
		s.agent, errs[3] = c.Directory.Agent(v.ctx, v.caller, v.agentID())
	}
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	at := slices.IndexFunc(s.orgs, func(org directory.Org) bool { return org.ID == v.caller.OrgID })
	if at < 0 {
		return nil, refusal.ErrNotMember
	}
	s.inOrg = s.orgs[at]
	return s, nil
}

// follow gives the page the stream that [console.followed] added for it, with the page's own query.
func (s *shell) follow() { s.live = s.r.URL.EscapedPath() + "/live?" + s.r.URL.RawQuery }

// readFrame gives the agents that the reader sees, and what changes in the frame of any page. agentID may be empty.
func (c *console) readFrame(v *visit, agentID string) ([]survey.Activity, []fragment, error) {
	agents, err := c.Survey.Activities(v.ctx, v.caller)
	fragments := []fragment{fragmentOf("roster", roster(v.org(), agents, agentID)), fragmentOf("asks", askCount(asksOf(agents)))}
	if agent, found := activityOf(agents, agentID); found {
		fragments = append(fragments, fragmentOf("work", agentWork(agent)))
	}
	return agents, fragments, err
}

// mayCreateAgents chooses what a page offers. The directory decides what is done.
func (s *shell) mayCreateAgents() bool { return s.inOrg.Role != directory.RoleUser }
