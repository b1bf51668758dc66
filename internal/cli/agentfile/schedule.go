package agentfile

import (
	"cmp"
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/timetable"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/internal/text/yamlfile"
	"github.com/houston/houston/pkg/api"
)

// Schedule is one of an agent's schedules, whole: what it leaves out is cleared, except paused, which is kept.
type Schedule struct {
	Name     string  `yaml:"name" required:"true" example:"Morning report"`
	Cron     string  `yaml:"cron"`
	TimeZone string  `yaml:"timeZone"`
	Every    string  `yaml:"every"`
	CatchUp  string  `yaml:"catchUp" oneof:"latest all none"`
	Overlap  string  `yaml:"overlap" oneof:"skip queue"`
	Paused   string  `yaml:"paused" oneof:"true false"`
	Input    string  `yaml:"input" required:"true" example:"Write the report"`
	Mode     string  `yaml:"mode" oneof:"execute plan auto"`
	Model    string  `yaml:"model"`
	Effort   string  `yaml:"effort" oneof:"minimal low medium high xhigh max"`
	Title    string  `yaml:"title"`
	Scope    string  `yaml:"scope" verbatim:"true"`
	Webhook  Webhook `yaml:"webhook"`

	Metadata     map[string]yamlfile.Scalar `yaml:"metadata" example:"{team: billing}"`
	OutputSchema Schema                     `yaml:"outputSchema"`
}

// metadata is what the same values give in a request's JSON. It is never null, which in a change would clear nothing.
func (s Schedule) metadata() *api.Metadata {
	metadata := api.Metadata{}
	for key, value := range s.Metadata {
		if value.Text != nil {
			metadata[key] = *value.Text
		}
	}
	return &metadata
}

// Webhook names its secret by a variable, since the file is for version control.
type Webhook struct {
	URL       string `yaml:"url"`
	SecretEnv string `yaml:"secretEnv"`
}

// checkSchedules finds what it can before anything is applied, since the server has no dry run of a schedule.
func checkSchedules(list *yamlfile.Place, schedules []Schedule) {
	seen := map[string]bool{}
	for i, s := range schedules {
		at := list.Item(i)
		refuse := func(key string, err error) {
			if err != nil {
				at.Key(key).Refuse("%v", err)
			}
		}
		if seen[nameKey(s.Name)] {
			at.Refuse("an earlier schedule of this agent is named %q too; give each a name of its own", s.Name)
		}
		seen[nameKey(s.Name)] = true
		switch {
		case (s.Cron == "") == (s.Every == ""):
			at.Refuse("give either cron or every, such as cron: '0 9 * * MON-FRI' or every: 90m")
		case s.Cron != "":
			_, err := timetable.ParseCron(s.Cron, time.UTC)
			refuse("cron", err)
		default:
			_, err := timetable.ParseEvery(s.Every)
			refuse("every", err)
		}
		_, err := timetable.Zone(s.TimeZone)
		refuse("timeZone", err)
		refuse("scope", directory.CheckScope(s.Scope))
		refuse("metadata", s.metadata().Check())
		if variable := s.Webhook.SecretEnv; variable != "" && s.Webhook.URL == "" {
			at.Key("webhook").Refuse("it has a secretEnv and no url; add one")
		} else if variable != "" && os.Getenv(variable) == "" {
			at.Key("webhook").Refuse("the variable %q is not set; put the webhook's secret in it", variable)
		}
	}
}

func (s Schedule) request() api.ScheduleRequest {
	request := api.ScheduleRequest{
		Name: s.Name, Cron: s.Cron, TimeZone: s.TimeZone, Every: s.Every, CatchUp: api.CatchUp(s.CatchUp), Overlap: api.Overlap(s.Overlap),
		Paused: s.Paused == "true", Input: s.Input, Mode: s.Mode, Model: s.Model, Effort: s.Effort, Title: s.Title, Scope: s.Scope,
		Metadata: *s.metadata(), OutputSchema: json.RawMessage(s.OutputSchema),
	}
	if s.Webhook.URL != "" {
		request.Webhook = &api.Webhook{URL: s.Webhook.URL, Secret: os.Getenv(s.Webhook.SecretEnv)}
	}
	return request
}

// compareSchedules lists the keys whose meaning differs, and makes the change that sets only those.
func compareSchedules(have, want api.ScheduleRequest) (differences []Difference, change api.ScheduleChange) {
	compare := func(key, from, to string, meaning func(string) string) *string {
		if meaning(from) == meaning(to) {
			return nil
		}
		differences = append(differences, Difference{Key: key, From: from, To: to})
		return &to
	}
	exactly := func(text string) string { return text }
	orElse := func(usual string) func(string) string {
		return func(text string) string { return cmp.Or(text, usual) }
	}
	change = api.ScheduleChange{
		Name:     compare("name", have.Name, want.Name, plainName),
		Cron:     compare("cron", have.Cron, want.Cron, func(text string) string { return strings.ToLower(timetable.Tidy(text)) }),
		TimeZone: compare("timeZone", have.TimeZone, want.TimeZone, zoneOf),
		Every:    compare("every", have.Every, want.Every, lengthOf),
		CatchUp:  (*api.CatchUp)(compare("catchUp", string(have.CatchUp), string(want.CatchUp), orElse(string(api.CatchUpLatest)))),
		Overlap:  (*api.Overlap)(compare("overlap", string(have.Overlap), string(want.Overlap), orElse(string(api.OverlapSkip)))),
		Input:    compare("input", have.Input, want.Input, strings.TrimSpace),
		Mode:     compare("mode", have.Mode, want.Mode, orElse("auto")),
		Model:    compare("model", have.Model, want.Model, exactly),
		Effort:   compare("effort", have.Effort, want.Effort, strings.NewReplacer("max", "xhigh").Replace),
		Title:    compare("title", have.Title, want.Title, exactly),
		Scope:    compare("scope", have.Scope, want.Scope, exactly),
	}
	if compare("paused", strconv.FormatBool(have.Paused), strconv.FormatBool(want.Paused), exactly) != nil {
		change.Paused = &want.Paused
	}
	if compare("metadata", MetadataText(have.Metadata), MetadataText(want.Metadata), exactly) != nil {
		change.Metadata = &want.Metadata
	}
	if compare("outputSchema", string(have.OutputSchema), string(want.OutputSchema), escaped) != nil {
		change.OutputSchema = new(json.RawMessage(cmp.Or(string(want.OutputSchema), api.NoSchema)))
	}
	// A secret cannot be read back, so it is always sent. The server ignores the one that it has.
	none := &api.Webhook{}
	if webhook := cmp.Or(want.Webhook, none); compare("webhook", cmp.Or(have.Webhook, none).URL, webhook.URL, exactly) != nil || webhook.Secret != "" {
		change.Webhook = webhook
	}
	return differences, change
}

// MetadataText is JSON with the keys in order, or "" for none.
func MetadataText(metadata api.Metadata) string {
	if len(metadata) == 0 {
		return ""
	}
	text, _ := jsonline.Marshal(metadata) // It has only strings.
	return string(text)
}

// escaped is JSON as an encoder may have left it on its way to the server and back.
func escaped(text string) string {
	encoded, _ := json.Marshal(json.RawMessage(text)) // Fails only for none.
	return string(jsonline.Escape(encoded))
}

// plainName drops the differences that an editor makes and nobody sees, by which a schedule would be created twice.
func plainName(name string) string { return norm.NFC.String(strings.Join(strings.Fields(name), " ")) }

func nameKey(name string) string { return strings.ToLower(plainName(name)) }

func zoneOf(name string) string {
	if zone, err := timetable.Zone(name); err == nil {
		return zone.String()
	}
	return name
}

func lengthOf(every string) string {
	length, _ := timetable.ParseEvery(every) // None is 0.
	return length.String()
}
