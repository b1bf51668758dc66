package console

import (
	"cmp"
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/a-h/templ"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/survey"
)

const versionsPerPage = 20

// settingNames are by the settings' names in JSON. One that is missing here goes by that name.
var settingNames = map[string]string{
	"mcpServers": "MCP servers", "approvalTimeout": "Approval timeout", "outputSchema": "Output schema", "worker": "Worker pool",
	"limits.steps": "Limit on steps", "limits.seconds": "Limit on seconds", "limits.tokens": "Limit on tokens", "limits.usd": "Limit in US dollars",
}

func settingName(name string) string { return cmp.Or(settingNames[name], capital(name)) }

// settingChange is one setting that differs. A long one has lines in place of its two values.
type settingChange struct {
	name, before, after string
	lines               []diffLine
}

// settingChanges goes by the settings' descriptor, so that no field can be forgotten. The agents give delegates their names.
func settingChanges(before, after *eventsv1.Settings, agents []survey.Activity) []settingChange {
	return changesWithin("", before.ProtoReflect(), after.ProtoReflect(), agents)
}

func changesWithin(prefix string, before, after protoreflect.Message, agents []survey.Activity) (changes []settingChange) {
	fields := before.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		name, was, is := prefix+field.JSONName(), before.Get(field), after.Get(field)
		change := settingChange{name: name}
		switch {
		case was.Equal(is):
			continue
		case field.Message() != nil:
			changes = append(changes, changesWithin(name+".", was.Message(), is.Message(), agents)...)
			continue
		case name == "instructions":
			change.lines = diffOf(asLines(was.String()), asLines(is.String()))
		case name == "outputSchema":
			change.lines = diffOf(indented(was.String()), indented(is.String()))
		default:
			change.before, change.after = settingText(name, before, field, agents), settingText(name, after, field, agents)
		}
		if change.before == "" && change.lines == nil {
			change.lines = []diffLine{{class: "gap", text: "Only white space differs."}}
		}
		changes = append(changes, change)
	}
	return changes
}

// asLines ends a text's last line. In instructions, unlike in a file, it does not matter whether that was ended.
func asLines(text string) string {
	if text == "" {
		return ""
	}
	return strings.TrimSuffix(text, "\n") + "\n"
}

func settingText(name string, in protoreflect.Message, field protoreflect.FieldDescriptor, agents []survey.Activity) string {
	if !in.Has(field) {
		switch name {
		case "provider", "model", "effort", "tools", "limits.steps", "limits.seconds", "limits.tokens":
			return "the default"
		}
		return "none"
	} else if !field.IsList() {
		return in.Get(field).String()
	}
	list := in.Get(field).List()
	items := make([]string, list.Len())
	for i := range items {
		items[i] = list.Get(i).String()
		if agent, found := activityOf(agents, items[i]); found && name == "delegates" {
			items[i] = agent.Name
		}
	}
	return strings.Join(items, ", ")
}

func settingList(names []string) string {
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = settingName(name)
	}
	return strings.Join(shown, ", ")
}

// versionHistory is a page of an agent's versions, and two that are compared.
type versionHistory struct {
	path     string
	versions []directory.Version
	names    map[string]string
	// before is the version below which the page begins, and older that for the next page. Either may be 0.
	before, older int
	// from has no number where the first version is shown by itself.
	from, to directory.Version
	changes  []settingChange
	// unknown says why what was asked for cannot be compared.
	unknown string
}

func (h *versionHistory) link(before, to int) string {
	query := url.Values{}
	if before != 0 {
		query.Set("before", strconv.Itoa(before))
	}
	if to != 0 {
		query.Set("to", strconv.Itoa(to))
	}
	return strings.TrimSuffix(h.path+"?"+query.Encode(), "?")
}

func (h *versionHistory) pageLink(before int, exists bool) string {
	if !exists {
		return ""
	}
	return h.link(before, 0)
}

// userNames are those of the organization's members, by their ids.
func (c *console) userNames(v *visit) (map[string]string, error) {
	members, err := c.Directory.Members(v.ctx, v.caller, "")
	names := make(map[string]string, len(members))
	for _, member := range members {
		names[member.UserID] = nameOf(member.Email)
	}
	return names, err
}

const formerMember = "A former member"

func (h *versionHistory) authorOf(version directory.Version) string {
	return cmp.Or(version.Email, h.names[version.UserID], formerMember)
}

func (c *console) mountVersions() {
	c.framed(agentRoute+"/versions", "", c.versionsPage)
	c.form(agentRoute+"/versions/restore", c.restoreVersion)
}

func (c *console) versionsPage(s *shell) (_ templ.Component, err error) {
	h, asked := &versionHistory{path: agentPath(s.agent) + "/versions"}, map[string]int{}
	for _, name := range []string{"before", "from", "to"} {
		number, valid := wholeNumber(s.r.URL.Query().Get(name))
		if asked[name] = int(number); !valid {
			return nil, refusal.Invalid("a version is a whole number")
		}
	}
	if h.names, err = c.userNames(s.visit); err != nil {
		return nil, err
	}
	h.before = asked["before"]
	if h.versions, err = c.Directory.Versions(s.ctx, s.caller, s.agent.Log.ID, cmp.Or(h.before, s.agent.Version+1), versionsPerPage+1); err != nil {
		return nil, err
	} else if len(h.versions) > versionsPerPage {
		h.versions, h.older = h.versions[:versionsPerPage], h.versions[versionsPerPage-1].Number
	} else if len(h.versions) == 0 {
		return nil, refusal.Invalid("there is no version before %d", h.before)
	}
	to := cmp.Or(asked["to"], h.versions[0].Number)
	h.to, err = c.Directory.Version(s.ctx, s.agent, to)
	if from := cmp.Or(asked["from"], to-1); err == nil && from > 0 {
		h.from, err = c.Directory.Version(s.ctx, s.agent, from)
	}
	if _, unknown := errors.AsType[directory.UnknownVersionError](err); unknown {
		h.unknown, err = capital(refusal.Of(err).Message)+".", nil
	}
	h.changes = settingChanges(h.from.Settings, h.to.Settings, s.agents)
	return versionsPage(s, h), err
}

func (c *console) restoreVersion(v *visit) (answer, error) {
	number, _ := wholeNumber(v.form.Get("number"))
	latest, _ := wholeNumber(v.form.Get("latest"))
	if number == 0 || latest == 0 {
		return answer{}, refusal.Invalid("choose a version to roll back to")
	}
	agent, err := c.Missions.RollBack(v.ctx, v.caller, v.agentID(), int(number), int(latest))
	notice := "Rolled back, as version " + strconv.Itoa(agent.Version) + "."
	if agent.Version == int(latest) {
		notice = "The agent already has those settings."
	}
	return answer{Location: v.agentPath() + "/versions", Notice: notice}, err
}
