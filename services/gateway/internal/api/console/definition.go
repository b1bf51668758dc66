package console

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/a-h/templ"
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/survey"
)

var toolPurposes = map[string]string{
	"files": "Read and write its workspace", "notes": "Remember between missions", "skills": "Load skills from its workspace",
	"fetch": "Read pages on the web", "time": "Sleep, and wait for signals", "shell": "Run commands in a sandbox",
}

var (
	whenBusyWords = []labelled{
		{string(api.Reject), "Reject the request"}, {string(api.Queue), "Queue it"},
		{string(api.Interrupt), "Interrupt the turn"}, {string(api.Steer), "Steer the turn"},
	}
	workspaceWords = []labelled{{api.WorkspacePrivate, "Private to each scope"}, {api.WorkspaceShared, "Shared by all missions"}}
)

var errStaleForm = refusal.New(http.StatusConflict, "", "this agent was changed since you began, and saving would undo that: copy what you typed, and press Discard changes to see it as it is now")

// agentForm is an agent's definition, and what it may be changed to.
type agentForm struct {
	directory.Agent
	choices directory.Choices
	// delegates are those whom it may be given.
	delegates []delegateChoice
}

type delegateChoice struct{ value, name, about string }

// newAgentForm also offers what the agent names and the operator has withdrawn, or saving would drop it.
func newAgentForm(agent directory.Agent, choices directory.Choices, others []survey.Activity) agentForm {
	with := func(open []string, named ...string) []string {
		for _, name := range named {
			if name != "" && name != "none" && !slices.Contains(open, name) {
				open = append(open, name)
			}
		}
		return open
	}
	choices.Providers = with(choices.Providers, agent.Settings.GetProvider())
	choices.Programs = with(choices.Programs, agent.Settings.GetProgram())
	choices.MCPServers = with(choices.MCPServers, agent.Settings.GetMcpServers()...)
	choices.ToolGroups = with(choices.ToolGroups, agent.Settings.GetTools()...)
	f := agentForm{Agent: agent, choices: choices}
	for _, other := range others {
		f.delegates = append(f.delegates, delegateChoice{other.Log.ID, other.Name, other.Role})
	}
	for _, name := range with(slices.Clone(choices.RemoteAgents), agent.Settings.GetDelegates()...) {
		if slices.Contains(choices.RemoteAgents, name) {
			f.delegates = append(f.delegates, delegateChoice{name, name, "A remote agent"})
		} else if _, seen := activityOf(others, name); !seen {
			f.delegates = append(f.delegates, delegateChoice{name, name, "Gone, or not yours to see"})
		}
	}
	return f
}

// offersDefault says that there is a default provider, or that the agent relies on there being one.
func (f agentForm) offersDefault() bool {
	return f.choices.DefaultProvider != "" || (f.Log.ID != "" && f.Settings.GetProvider() == "" && directory.OnModel(f.Settings))
}

func (f agentForm) hasTools(group string) bool {
	return slices.Contains(directory.GroupsOf(f.Settings), group)
}

func (f agentForm) version() string {
	return versionOf(directory.Definition{Name: f.Name, Role: f.Role, Description: f.Description, Settings: f.Settings})
}

func limitText(limit uint32) string {
	if limit == 0 {
		return ""
	}
	return strconv.FormatUint(uint64(limit), 10)
}

func dollarsText(limit float64) string {
	if limit == 0 {
		return ""
	}
	return strconv.FormatFloat(limit, 'f', -1, 64)
}

func approvalsText(settings *eventsv1.Settings) string {
	return strings.Join(settings.GetApprovals(), ", ")
}

// schemaText is the output schema, on lines.
func schemaText(settings *eventsv1.Settings) string {
	var lines bytes.Buffer
	_ = json.Indent(&lines, []byte(settings.GetOutputSchema()), "", "  ") // Fails only for none.
	return lines.String()
}

// versionOf tells whether a form still shows what is stored, since saving it replaces every field.
func versionOf(d directory.Definition) string {
	settings, _ := proto.MarshalOptions{Deterministic: true}.Marshal(d.Settings) // It was stored, so it is valid.
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q%q%q%s", d.Name, d.Role, d.Description, settings)))
}

func definitionOf(form url.Values) (_ directory.Definition, err error) {
	limit := func(name string) uint32 {
		number, valid := wholeNumber(form.Get(name))
		if !valid {
			err = refusal.Invalid("the limit on %s must be a whole number, such as 15 or 1,500, or empty for the default", name)
		}
		return number
	}
	settings := &eventsv1.Settings{Instructions: form.Get("instructions"), Limits: &eventsv1.Limits{Seconds: limit("seconds")}}
	// The page hides the fields that do not apply. A browser sends them all the same, and they are not read.
	switch kind, name, _ := strings.Cut(form.Get("runs"), ":"); kind {
	case "program":
		settings.Program = name
	case "worker":
		if settings.Worker = strings.TrimSpace(form.Get("pool")); settings.GetWorker() == "" {
			err = refusal.Invalid("name the pool of workers, such as refunds")
		}
	default:
		settings.Provider, settings.Model, settings.Effort = name, form.Get("model"), form.Get("effort")
		settings.Tools, settings.McpServers = toolsOf(form["tools"]), form["mcp"]
		settings.Approvals = strings.FieldsFunc(form.Get("approvals"), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		settings.Limits.Steps, settings.Limits.Tokens = limit("steps"), limit("tokens")
		var valid bool
		if settings.Limits.Usd, valid = dollars(form.Get("usd")); !valid {
			err = refusal.Invalid("the limit in US dollars must be a number such as 0.50, or empty for none")
		}
	}
	if typed := strings.TrimSpace(form.Get("concurrency")); typed != "" {
		number, valid := wholeNumber(typed)
		if settings.Concurrency = number; !valid || number < 1 || number > directory.MaxConcurrency {
			err = refusal.Invalid("the turns at once must be a whole number from 1 to %d", directory.MaxConcurrency)
		}
	}
	settings.Delegates, settings.ApprovalTimeout = form["delegates"], form.Get("approvalTimeout")
	settings.WhenBusy, settings.Workspace = form.Get("whenBusy"), form.Get("workspace")
	settings.OutputSchema = form.Get("outputSchema")
	return directory.Definition{Name: form.Get("name"), Role: form.Get("role"), Description: form.Get("description"), Settings: settings}, err
}

func toolsOf(ticked []string) []string {
	if len(ticked) == 0 {
		return []string{"none"}
	} else if slices.Equal(ticked, directory.DefaultTools) {
		return nil
	}
	return ticked
}

// keepUntouched gives the form's settings, with each list that the person left alone as it is stored. The form
// cannot say all that a list does, and a list in another order would make a version.
func keepUntouched(given, stored *eventsv1.Settings, form url.Values) *eventsv1.Settings {
	same := func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	settings := proto.CloneOf(given)
	if same(given.GetDelegates(), stored.GetDelegates()) {
		settings.Delegates = stored.GetDelegates()
	}
	if !directory.OnModel(given) {
		return settings
	}
	if same(directory.GroupsOf(given), directory.GroupsOf(stored)) {
		settings.Tools = stored.GetTools()
	}
	if same(given.GetMcpServers(), stored.GetMcpServers()) {
		settings.McpServers = stored.GetMcpServers()
	}
	// A tool's name may have a space or a comma, at which the field is split.
	if form.Get("approvals") == approvalsText(stored) {
		settings.Approvals = stored.GetApprovals()
	}
	return settings
}

func (c *console) mountDefinition() {
	c.framed(orgRoute+"/agents/new", "Agents", c.newAgentPage)
	c.form(orgRoute+"/agents", c.createAgent)
	c.framed(agentRoute+"/settings", "", c.agentSettingsPage)
	c.form(agentRoute+"/settings", c.changeAgent)
}

func (c *console) newAgentPage(s *shell) (templ.Component, error) {
	choices, err := c.Directory.Choices(s.ctx, s.caller)
	return newAgentPage(s, newAgentForm(directory.Agent{}, choices, s.agents)), err
}

func (c *console) agentSettingsPage(s *shell) (templ.Component, error) {
	choices, choicesErr := c.Directory.Choices(s.ctx, s.caller)
	members, membersErr := c.Directory.Members(s.ctx, s.caller, "")
	return agentSettingsPage(s, newAgentForm(s.agent, choices, s.agents), members), cmp.Or(choicesErr, membersErr)
}

func (c *console) createAgent(v *visit) (answer, error) {
	definition, err := definitionOf(v.form)
	if err != nil {
		return answer{}, err
	}
	agent, err := c.createAgentOnce(v, definition)
	return answer{Location: agentPath(agent)}, err
}

func (c *console) changeAgent(v *visit) (answer, error) {
	definition, err := definitionOf(v.form)
	if err != nil {
		return answer{}, err
	}
	replace := func(old *directory.Definition) {
		old.Name, old.Role, old.Description = definition.Name, definition.Role, definition.Description
		old.Settings = keepUntouched(definition.Settings, old.Settings, v.form)
	}
	var stale bool
	agent, err := c.Missions.ChangeAgent(v.ctx, v.caller, v.agentID(), func(old *directory.Definition) {
		if stale = v.form.Has("version") && v.form.Get("version") != versionOf(*old); !stale {
			replace(old)
		}
	}, false)
	if err == nil && stale {
		// One that is already as wanted is no conflict: the answer to an earlier press may have been lost.
		wanted, refused := c.Directory.ChangeAgent(v.ctx, v.caller, v.agentID(), replace, true)
		if refused != nil || (agentForm{Agent: wanted}).version() != (agentForm{Agent: agent}).version() {
			err = errStaleForm
		}
	}
	saved := fragmentOf("version", versionField(agentForm{Agent: agent}))
	return answer{Location: agentPath(agent), Fragments: []fragment{saved}, Notice: fmt.Sprintf("Saved as version %d.", agent.Version)}, err
}
