package console

import (
	"cmp"
	"net/url"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/services/gateway/internal/files"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// scopeList is a page of an agent's named scopes, or the one that was looked for.
type scopeList struct {
	scopes []survey.Scope
	// files are by the scope's key, for those that have a name and some.
	files map[string]item
	// first and next are links to other pages, or empty.
	sought, first, next string
}

func (c *console) mountScopes() {
	c.framed(agentRoute+"/scopes", "", c.scopesPage)
	c.form(agentRoute+"/scopes/erase", c.eraseScope)
}

func (c *console) scopesPage(s *shell) (_ templ.Component, err error) {
	path, query := agentPath(s.agent)+"/scopes", s.r.URL.Query()
	list, next := scopeList{sought: query.Get("name"), files: map[string]item{}}, ""
	if list.sought == "" {
		list.scopes, next, err = c.Survey.Scopes(s.ctx, s.agent, query.Get("after"))
	} else if directory.CheckScope(list.sought) == nil {
		list.scopes, err = c.Survey.FindScope(s.ctx, s.agent, list.sought)
	}
	if err != nil {
		return nil, err
	}
	if list.sought != "" || query.Has("after") {
		list.first = path
	}
	if next != "" {
		list.next = path + "?after=" + next
	}
	for _, scope := range list.scopes {
		if !scope.HasFiles || scope.Name == "" {
			continue
		}
		found, err := c.Files.List(s.ctx, s.caller, files.Place{AgentID: s.agent.Log.ID, Scope: scope.Name})
		if err != nil {
			return nil, err
		}
		all := item{files: len(found.Files)}
		for _, file := range found.Files {
			all.size += file.Size
		}
		list.files[scope.Key] = all
	}
	return scopesPage(s, list), nil
}

func (c *console) eraseScope(v *visit) (answer, error) {
	// It comes escaped, since a form would change the ends of any lines in it.
	name, _ := url.QueryUnescape(v.form.Get("scope")) // With none, it is refused.
	return answer{Location: v.agentPath() + "/scopes", Notice: "Scope erased."}, c.Missions.DeleteScope(v.ctx, v.caller, v.agentID(), name)
}

// scopeName tells nameless scopes apart by the start of their keys.
func scopeName(scope survey.Scope) string { return cmp.Or(revealed(scope.Name), clip(scope.Key, 14)) }

func scopeMissionsPath(agent directory.Agent, scope survey.Scope) string {
	return agentPath(agent) + "?" + url.Values{"scope": {scope.Name}}.Encode()
}

// scopeCount shows a count that stopped as a lower bound.
func scopeCount(count int) string {
	if count == survey.MaxCounted {
		return grouped(count) + "+"
	}
	return grouped(count)
}
