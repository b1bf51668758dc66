package schedules_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/erase"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// hook's address is only checked: these tests run no webhooker.
var hook = api.Webhook{URL: "https://hooks.invalid/private-path", Secret: "signing-secret"}

// stored reports whether the control stream holds a text.
func (s *scene) stored(text string) bool {
	ctx := s.t.Context()
	for message, err := range s.Log.Control.Range(ctx, layout.ControlSubjects, 0, rig.Must(s.Log.Control.Last(ctx, layout.ControlSubjects)).Position) {
		if bytes.Contains(rig.Must(message, err).Data, []byte(text)) {
			return true
		}
	}
	return false
}

func TestAScheduleShowsItsDefaultsAndNeverItsSecret(t *testing.T) {
	s := newScene(t)
	created := s.create(s.member, api.ScheduleRequest{
		Name: " Digest ", Cron: " 30  2 * * *\r\n", TimeZone: "america/new_york", Overlap: " Queue", Input: "go", Webhook: &hook,
	})
	want := api.ScheduleRequest{
		Name: "Digest", Cron: "30 2 * * *", TimeZone: "America/New_York", CatchUp: api.CatchUpLatest, Overlap: api.OverlapQueue,
		Input: "go", Mode: "auto", Webhook: &api.Webhook{URL: hook.URL},
	}
	if !reflect.DeepEqual(created.ScheduleRequest, want) || created.CreatedBy != s.member.UserID || created.AgentSlug != s.agent.ID || len(created.Next) != 5 {
		t.Errorf("got %+v", created)
	}
	if s.stored(hook.Secret) || s.stored("private-path") {
		t.Error("the webhook is stored in the clear")
	}
	second := s.create(s.Owner, daily)
	if got := rig.Must(s.Another().Schedules.List(t.Context(), s.member, s.agent.ID)).Schedules; !reflect.DeepEqual(got, []api.Schedule{created, second}) {
		t.Errorf("another gateway lists %+v", got)
	}
	preview := rig.Must(s.Schedules.Get(t.Context(), s.member, s.agent.ID, strings.ToUpper(created.ID), time.Date(2027, 3, 14, 0, 0, 0, 0, time.UTC)))
	if got := preview.Next[0].Format(time.RFC3339); got != "2027-03-14T07:00:00Z" {
		t.Errorf("in the gap, it ticks at %s", got)
	}
}

func TestBadSchedulesAreRefusedByName(t *testing.T) {
	s := newScene(t)
	kept := s.create(s.Owner, daily)
	for want, change := range map[string]api.ScheduleChange{
		"exactly one of": {Cron: new("@daily"), Every: new("1h")}, "'cron', such as": {Cron: new("")},
		`"0 0 30 2 *" never fires`: {Cron: new("0 0 30 2 *")}, "Mars/Olympus": {TimeZone: new("Mars/Olympus")}, "500ms": {Cron: new(""), Every: new("500ms")},
		"'catchUp'": {CatchUp: new(api.CatchUp("some"))}, "'overlap'": {Overlap: new(api.Overlap("allow"))}, "'name'": {Name: new("a\nb")},
		"missing 'input'": {Input: new("")}, "'input' is over": {Input: new(strings.Repeat("x", directory.MaxScheduleInput+1))},
		"'mode'": {Mode: new("fast")}, "webhook.url": {Webhook: &api.Webhook{Secret: "alone"}},
	} {
		_, err := s.Schedules.Change(t.Context(), s.Owner, s.agent.ID, kept.ID, change)
		if rig.Refused(t, want, err, http.StatusBadRequest); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want it to name %s", err, want)
		}
	}
	for _, request := range []api.ScheduleRequest{{}, {Input: "go"}, {Cron: "@daily"}} {
		_, err := s.Schedules.Create(t.Context(), s.Owner, s.agent.ID, request, "")
		rig.Refused(t, fmt.Sprintf("%+v", request), err, http.StatusBadRequest)
	}
	if got := rig.Must(s.Schedules.List(t.Context(), s.Owner, s.agent.ID)).Schedules; !reflect.DeepEqual(got, []api.Schedule{kept}) {
		t.Errorf("got %+v", got)
	}
}

func TestLimitsAndNames(t *testing.T) {
	s := newScene(t)
	// Each of these bytes takes six in JSON.
	largest := api.ScheduleRequest{Name: "Digest", Cron: "@daily", Input: "x" + strings.Repeat("\x01", directory.MaxScheduleInput-1)}
	if id := s.create(s.Owner, largest).ID; rig.Must(s.Another().Schedules.Get(t.Context(), s.Owner, s.agent.ID, id, time.Time{})).Input != largest.Input {
		t.Error("the largest input is not read back")
	}
	_, err := s.Schedules.Create(t.Context(), s.Owner, s.agent.ID, api.ScheduleRequest{Name: "digest", Cron: "@daily", Input: "go"}, "")
	rig.Refused(t, "a name that is taken", err, http.StatusConflict)
	for range directory.MaxSchedules - 1 {
		s.create(s.Owner, daily)
	}
	_, err = s.Schedules.Create(t.Context(), s.Owner, s.agent.ID, daily, "")
	rig.Refused(t, "one too many", err, http.StatusConflict)
}

func TestAnIdempotencyKeyCreatesOneSchedule(t *testing.T) {
	s := newScene(t)
	ctx, gateways, created := t.Context(), []*rig.Rig{s.Rig, s.Another()}, make([]string, 4)
	var racing sync.WaitGroup
	for i := range created {
		racing.Go(func() {
			created[i] = rig.Must(gateways[i%2].Schedules.Create(ctx, s.Owner, s.agent.ID, daily, "key")).ID
		})
	}
	racing.Wait()
	listed := rig.Must(s.Schedules.List(ctx, s.Owner, s.agent.ID)).Schedules
	if len(listed) != 1 || strings.Join(created, "") != strings.Repeat(listed[0].ID, len(created)) {
		t.Fatalf("got %v and %+v", created, listed)
	}
	if rig.Must(s.Schedules.Create(ctx, s.member, s.agent.ID, daily, "key")).ID == created[0] {
		t.Error("two users share a key")
	}
	_, err := s.Schedules.Create(ctx, s.Owner, s.agent.ID, everySecond, "key")
	rig.Refused(t, "another request", err, http.StatusUnprocessableEntity)
	rig.Check(s.Schedules.Delete(ctx, s.Owner, s.agent.ID, created[0]))
	_, err = s.Schedules.Create(ctx, s.Owner, s.agent.ID, daily, "key")
	rig.Refused(t, "a retry after the delete", err, http.StatusNotFound)
}

func TestAChangeTouchesOnlyWhatItNames(t *testing.T) {
	s := newScene(t)
	created := s.create(s.member, api.ScheduleRequest{Every: "90m", Input: "go", Title: "Title", Webhook: &hook})
	same := s.change(s.Owner, created.ID, api.ScheduleChange{
		Cron: new(""), Every: new("1h30m"), TimeZone: new(""), Input: new("go"), Mode: new(""), Title: new(" Title"), Webhook: &hook,
	})
	if same.Every = created.Every; !reflect.DeepEqual(same, created) {
		t.Errorf("another spelling gave %+v, want %+v", same, created)
	}
	if got := s.change(s.Owner, created.ID, api.ScheduleChange{Cron: new("@daily")}); got.Every != "" || got.Title != "Title" || got.Webhook == nil {
		t.Errorf("got %+v", got)
	}
	if got := s.change(s.Owner, created.ID, api.ScheduleChange{Every: new("2h"), Title: new(""), Webhook: &api.Webhook{}}); got.Cron+got.Title != "" || got.Webhook != nil {
		t.Errorf("got %+v", got)
	}

	other := s.Another()
	var racing sync.WaitGroup
	racing.Go(func() { s.change(s.Owner, created.ID, api.ScheduleChange{Name: new("one")}) })
	racing.Go(func() {
		rig.Must(other.Schedules.Change(t.Context(), s.Owner, s.agent.ID, created.ID, api.ScheduleChange{Input: new("two")}))
	})
	racing.Wait()
	if got := s.get(created.ID); got.Name != "one" || got.Input != "two" {
		t.Errorf("one change undid another: %+v", got)
	}
}

func TestWhoMayDoWhat(t *testing.T) {
	s := newScene(t)
	ctx, owners, members := t.Context(), s.create(s.Owner, daily), s.create(s.member, daily)
	scoped, outsider := s.Owner, s.Stranger()
	scoped.Grant = directory.Grant{AgentID: s.agent.ID, Scope: "ann"}
	for status, caller := range map[int]directory.Caller{http.StatusForbidden: scoped, http.StatusNotFound: outsider} {
		_, err := s.Schedules.Create(ctx, caller, s.agent.ID, daily, "")
		rig.Refused(t, "create", err, status)
		_, err = s.Schedules.List(ctx, caller, s.agent.ID)
		rig.Refused(t, "list", err, status)
		rig.Refused(t, "delete", s.Schedules.Delete(ctx, caller, s.agent.ID, owners.ID), status)
	}
	_, err := s.Schedules.Change(ctx, s.member, s.agent.ID, owners.ID, api.ScheduleChange{Input: new("mine")})
	rig.Refused(t, "changing another's", err, http.StatusForbidden)
	rig.Refused(t, "deleting another's", s.Schedules.Delete(ctx, s.member, s.agent.ID, owners.ID), http.StatusForbidden)
	rig.Refused(t, "by another agent", s.Schedules.Delete(ctx, s.Owner, s.NewAgent().ID, owners.ID), http.StatusNotFound)

	s.change(s.Owner, members.ID, api.ScheduleChange{Paused: new(true), Name: new("theirs"), Cron: new("@weekly")})
	if got := s.change(s.Owner, members.ID, api.ScheduleChange{Paused: new(false)}); got.CreatedBy != s.member.UserID {
		t.Error("a manager who changed only its times became its creator")
	}
	for _, change := range []api.ScheduleChange{{Input: new("mine")}, {Scope: new("mine")}, {Webhook: &hook}} {
		if got := s.change(s.Owner, s.create(s.member, daily).ID, change); got.CreatedBy != s.Owner.UserID {
			t.Errorf("it runs the manager's change as the member: %+v", got)
		}
	}
}

func TestAnUnreadableRecordPausesItsSchedule(t *testing.T) {
	s := newScene(t)
	ctx, id := t.Context(), s.create(s.member, daily).ID
	last := rig.Must(s.Log.Control.Last(ctx, layout.ControlSubjects))
	rig.Must(s.Log.Control.Append(ctx, stream.Write{
		Subject: last.Subject, Guard: layout.ControlSubjects, Head: last.Position, OperationID: ids.New(ids.Long), Data: []byte("{"),
	}))
	if got := s.get(id); !got.Paused || !strings.Contains(got.PausedReason, "unreadable") || len(s.Directory.Ticking()) != 0 {
		t.Errorf("got %+v", got)
	}
	if got := s.change(s.Owner, id, api.ScheduleChange{Paused: new(false)}); got.Paused || got.PausedReason != "" || got.CreatedBy != s.Owner.UserID {
		t.Errorf("once resumed: %+v", got)
	}
}

func TestASchedulesTextIsErasedWithItOrItsAgentOrItsOrganization(t *testing.T) {
	s := newScene(t)
	ctx, cancel := context.WithCancel(t.Context())
	var erasing sync.WaitGroup
	defer erasing.Wait()
	defer cancel()
	erasing.Go(func() { erase.New(s.Log, s.Index, s.Desk).Run(ctx, s.Directory, 0) })
	add := func(agent rig.Agent, text string) string {
		return rig.Must(s.Schedules.Create(ctx, s.Owner, agent.ID, api.ScheduleRequest{Name: text, Cron: "@daily", Input: text}, "")).ID
	}
	kept, deleted, removed, team := add(s.agent, "kept"), add(s.agent, "gone-first"), s.NewAgent(), s.Owner
	add(removed, "gone-with-agent")
	s.change(s.Owner, deleted, api.ScheduleChange{Input: new("gone-later")})
	rig.Check(s.Schedules.Delete(ctx, s.Owner, s.agent.ID, deleted))
	rig.Must(s.Directory.RemoveAgent(ctx, s.Owner, removed.ID))
	doomed, _ := s.Team()
	add(doomed, "gone-with-org")
	rig.Must(s.Directory.RemoveOrg(ctx, s.Owner, s.Owner.OrgID))

	s.await("the erasures", func() bool { return !s.stored("gone-") })
	if got := rig.Must(s.Another().Schedules.List(ctx, team, s.agent.ID)).Schedules; len(got) != 1 || got[0].ID != kept || got[0].Input != "kept" {
		t.Errorf("a new gateway lists %+v", got)
	}
}
