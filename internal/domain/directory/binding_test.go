package directory_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/approvals"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func settingsOf(text string) *eventsv1.Settings {
	parsed := &eventsv1.Settings{}
	if err := protojson.Unmarshal([]byte(text), parsed); err != nil {
		panic(err)
	}
	return parsed
}

func TestSettingThatCannotBindIsRefused(t *testing.T) {
	w := single(t)
	tenant := w.user()
	theirs := config.Orgs{IDs: []string{tenant.OrgID}}
	offer := directory.Offer{MCPServers: map[string]config.Orgs{"crm": {}, "down": {}, "shop": theirs}}
	w.ok(directory.PublishOffer(w.ctx, w.log, offer, allLapsed))
	// Another runner has a server of the same name, which is not the tenant's.
	for name, open := range map[string]config.Orgs{"shop__order": theirs, "shop__secret": {}} {
		w.ok(approvals.Answer(w.ctx, w.log.Conn, "shop", open, func(context.Context) ([]approvals.Tool, error) { return []approvals.Tool{{Name: name}}, nil }))
	}
	var asked atomic.Int32
	w.ok(approvals.Answer(w.ctx, w.log.Conn, "crm", config.Orgs{}, func(context.Context) ([]approvals.Tool, error) {
		asked.Add(1)
		return []approvals.Tool{{Name: "crm__charge", Group: "crm"}}, nil
	}))
	w.ok(approvals.Answer(w.ctx, w.log.Conn, "down", config.Orgs{All: true}, func(context.Context) ([]approvals.Tool, error) { return nil, errors.New("refused") }))
	w.ok(w.log.Conn.Flush())
	create := func(caller directory.Caller, text string) error {
		return errOf(w.a.CreateAgent(w.ctx, caller, "", directory.Definition{Name: "A", Settings: settingsOf(text)}, false))
	}

	for range 10 {
		w.refused(create(tenant.Caller, `{"tools": ["none"], "mcpServers": ["shop"], "approvals": ["secret"]}`), `400 invalid "secret"`)
	}
	w.refused(create(tenant.Caller, `{"approvals": ["write_file["]}`), "a [ is not closed")
	w.refused(create(tenant.Caller, `{"mcpServers": ["crm"], "approvals": ["x"]}`), `400 no MCP server named "crm"`)
	w.ok(create(w.operator.Caller, `{"mcpServers": ["crm"], "approvals": ["CRM", "crm__*", "Files", "web_*"]}`))
	if asked.Load() != 0 {
		t.Error("a server was asked for a caller who may not use it, or with no need")
	}
	for text, want := range map[string]string{
		`{"program": "echo", "instructions": "x", "limits": {"seconds": 1}}`:          "",
		`{"program": "echo", "approvals": ["charge"], "limits": {"tokens": 1}}`:       "400 'approvals', 'limits.tokens' cannot bind a program",
		`{"program": "echo", "effort": "low", "tools": ["none"]}`:                     "400 'effort', 'tools' cannot bind a program",
		`{"program": "echo", "mcpServers": ["crm"], "limits": {"steps": 1}}`:          "400 'mcpServers', 'limits.steps' cannot bind a program",
		`{"tools": ["fetch"], "approvals": ["write_file"]}`:                           `400 invalid "write_file" in 'approvals': it names none of the agent's tools (want one of the groups fetch; or of the tools web_fetch)`,
		`{"approvals": ["ask_user"]}`:                                                 `400 invalid "ask_user"`,
		`{"tools": ["none"], "approvals": ["*"]}`:                                     `400 invalid "*" in 'approvals': it names none of the agent's tools (it has none)`,
		`{"mcpServers": ["crm"], "approvals": ["charge", "crm__ch*"]}`:                "",
		`{"tools": ["none"], "mcpServers": ["crm"], "approvals": ["crm__chrage*"]}`:   `400 invalid "crm__chrage*" in 'approvals': it names none of the agent's tools (want one of the groups crm; or of the tools crm__charge)`,
		`{"mcpServers": ["crm", "down"], "approvals": ["down__any", "unverifiable"]}`: "",
		`{"mcpServers": ["crm", "down"], "approvals": ["crm__refund"]}`:               `400 invalid "crm__refund"`,
	} {
		if err := create(w.operator.Caller, text); want == "" {
			w.ok(err)
		} else {
			w.refused(err, want)
		}
	}

	guarded := must(w.a.CreateAgent(w.ctx, w.operator.Caller, "", directory.Definition{Name: "A", Settings: settingsOf(`{"approvals": ["notes"]}`)}, false))
	change := func(edit func(*eventsv1.Settings)) error {
		return errOf(w.a.ChangeAgent(w.ctx, w.operator.Caller, guarded.Log.ID, func(d *directory.Definition) { edit(d.Settings) }, false))
	}
	w.refused(change(func(s *eventsv1.Settings) { s.Program = "echo" }), "400 'approvals' cannot bind a program")
	w.refused(change(func(s *eventsv1.Settings) { s.Tools = []string{"files"} }), `400 invalid "notes"`)
}

func TestAgentStoredWithIdleSettingsStaysEditable(t *testing.T) {
	w := single(t)
	for _, text := range []string{
		`{"program": "echo", "effort": "low", "tools": ["files"], "approvals": ["charge", "refund"], "limits": {"tokens": 9}}`,
		`{"approvals": ["charge", "refund"]}`,
	} {
		stored := &controlv1.Agent{OrgId: w.operator.OrgID, Id: ids.New(ids.Short), Name: "Old", Settings: settingsOf(text)}
		must(w.log.Control.Append(w.ctx, stream.Write{
			Subject: "houston.control.agent." + stored.GetOrgId() + "." + stored.GetId(), Guard: everything, Head: w.head(), OperationID: ids.New(ids.Long),
			Data: must(protojson.Marshal(&controlv1.Event{Action: "agent.create", Agents: []*controlv1.Agent{stored}})),
		}))
		change := func(edit func(*directory.Definition)) error {
			return errOf(w.a.ChangeAgent(w.ctx, w.operator.Caller, stored.GetId(), edit, false))
		}
		w.ok(change(func(d *directory.Definition) { d.Name = "Renamed" }))
		w.ok(change(func(d *directory.Definition) {
			d.Settings.Approvals, d.Settings.Limits = []string{"charge"}, &eventsv1.Limits{Seconds: 5}
		}))
		w.refused(change(func(d *directory.Definition) { d.Settings.Approvals = []string{"charge", "other"} }), "400")
	}
}
