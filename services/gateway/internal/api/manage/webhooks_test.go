package manage

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/redeliver"
)

// The documented sizes of a page of attempts, and of resends.
const defaultPage, resendPage = 100, 100

// team is an organization whose owner sees two agents, and whose member sees only the first.
type team struct {
	t      *testing.T
	log    *store.Log
	router *web.Router

	org, shared, private, memberID string
	// Account tokens, and an API key.
	owner, member, ownerKey string
}

func newTeam(t *testing.T) *team {
	t.Parallel()
	ctx, log, credentials := t.Context(), natstest.Start(t, 1).Log(), directory.NewCredentials()
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(directory.Bootstrap(ctx, log, credentials))
	dir, err := directory.Open(ctx, log)
	check(dir, err)
	owner, err := dir.Authenticate(ctx, credentials.AccountToken, "")
	check(owner, err)
	user, member, err := dir.CreateUser(ctx, owner, "member@example.com")
	check(user, err)
	tm := &team{
		t: t, log: log, router: web.NewRouter(dir), org: ids.New(ids.Short), shared: ids.New(ids.Short), private: ids.New(ids.Short),
		owner: credentials.AccountToken, ownerKey: credentials.APIKey, member: member, memberID: user.ID,
	}
	check(dir.CreateOrg(ctx, owner, tm.org, "Team"))
	owner.OrgID = tm.org
	check(dir.AddMember(ctx, owner, tm.org, user.ID, "user"))
	for _, id := range []string{tm.shared, tm.private} {
		check(dir.CreateAgent(ctx, owner, id, directory.Definition{Name: id, Settings: &eventsv1.Settings{}}, false))
	}
	check(dir.Assign(ctx, owner, tm.shared, user.ID))
	Mount(tm.router, dir, redeliver.NewDesk(dir, log), nil, nil)
	return tm
}

// fail stores a delivery whose one attempt failed at a time, and returns its key.
func (tm *team) fail(agent string, at time.Time, schedule ...time.Duration) deliveries.Key {
	tm.t.Helper()
	opened := &webhooksv1.Record{Delivery: &webhooksv1.Delivery{Id: ids.New(ids.Long), OrgId: tm.org, AgentId: agent, MissionId: ids.New(ids.Long), Turn: 1}}
	failed := deliveries.Attempted(opened, &webhooksv1.Attempt{Time: timestamppb.New(at), Status: 500, Error: "failed"}, schedule, at)
	if err := deliveries.Append(tm.t.Context(), tm.log, 0, failed); err != nil {
		tm.t.Fatal(err)
	}
	return deliveries.KeyOf(opened.GetDelivery())
}

func (tm *team) post(token, procedure, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, "/houston.webhooks.v1.WebhookService/"+procedure, strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "X-Houston-Org": {tm.org}, "Content-Type": {"application/json"}}
	reply := httptest.NewRecorder()
	tm.router.ServeHTTP(reply, request)
	return reply
}

func (tm *team) call(token, procedure, body string, into proto.Message) {
	tm.t.Helper()
	reply := tm.post(token, procedure, body)
	if err := protojson.Unmarshal(reply.Body.Bytes(), into); err != nil || reply.Code != http.StatusOK {
		tm.t.Fatalf("%s %s: got %d %s", procedure, body, reply.Code, reply.Body)
	}
}

func (tm *team) head(key deliveries.Key) deliveries.Entry {
	tm.t.Helper()
	head, err := deliveries.Head(tm.t.Context(), tm.log, key)
	if err != nil {
		tm.t.Fatal(err)
	}
	return head
}

func TestAMemberReachesOnlyTheAgentsThatTheySee(t *testing.T) {
	tm := newTeam(t)
	shared, private := tm.fail(tm.shared, time.Now()), tm.fail(tm.private, time.Now())
	var listed webhooksv1.ListAttemptsResponse
	if tm.call(tm.member, "ListAttempts", "{}", &listed); len(listed.GetAttempts()) != 1 || deliveries.KeyOf(listed.GetAttempts()[0].GetDelivery()) != shared {
		t.Errorf("the member got %v", &listed)
	}
	if tm.call(tm.owner, "ListAttempts", "{}", &listed); len(listed.GetAttempts()) != 2 {
		t.Errorf("the owner got %v", &listed)
	}
	hidden, missing := tm.post(tm.member, "Resend", `{"missionId":"`+private.Mission+`"}`), tm.post(tm.member, "Resend", `{"missionId":"`+ids.New(ids.Long)+`"}`)
	if hidden.Code != http.StatusNotFound || hidden.Body.String() != missing.Body.String() {
		t.Errorf("a hidden mission gives %d %s, and a missing one %s", hidden.Code, hidden.Body, missing.Body)
	}
	tm.call(tm.member, "ResendFailed", `{"since":"2020-01-01T00:00:00Z"}`, &webhooksv1.ResendFailedResponse{})
	if head := tm.head(shared); head.GetDelivery().GetDueAt() == nil || head.GetActor().GetUserId() != tm.memberID {
		t.Errorf("the member's resend is stored as %v", head)
	}
	if head := tm.head(private); head.GetDelivery().GetDueAt() != nil {
		t.Errorf("the member resent a hidden delivery: %v", head)
	}
}

func TestRefusals(t *testing.T) {
	tm := newTeam(t)
	for _, c := range []struct {
		token, procedure, body string
		status                 int
		cause                  string
	}{
		{tm.ownerKey, "ListAttempts", `{}`, 403, "api_key_scope"},
		{tm.ownerKey, "Resend", `{}`, 403, "api_key_scope"},
		{tm.ownerKey, "ResendFailed", `{}`, 403, "api_key_scope"},
		{tm.member, "ListAttempts", `{"agentId":"` + tm.private + `"}`, 404, "agent not found"},
		{tm.owner, "ListAttempts", `{"agentId":"*"}`, 404, "agent not found"},
		{tm.owner, "Resend", `{"missionId":">"}`, 404, "mission not found"},
		{tm.owner, "Resend", `{}`, 400, "missing 'missionId'"},
		{tm.owner, "ResendFailed", "\uFEFF{}", 400, "missing 'since'"},
		{tm.owner, "ListAttempts", `{"pageToken":"1-2x"}`, 400, "invalid 'pageToken'"},
		{tm.owner, "ListAttempts", `{"pageToken":"1-99999"}`, 400, "invalid 'pageToken'"},
		{tm.owner, "ListAttempts", strings.Repeat(" ", 1<<20) + "{}", 413, "over 1 MiB"},
	} {
		if got := tm.post(c.token, c.procedure, c.body); got.Code != c.status || !strings.Contains(got.Body.String(), c.cause) {
			t.Errorf("%s %.40q: got %d %s, want %d %s", c.procedure, c.body, got.Code, got.Body, c.status, c.cause)
		}
	}
}

func TestPagesCoverAllSinceATimeOnce(t *testing.T) {
	tm, now := newTeam(t), time.Now()
	const failures = resendPage + 20
	old := tm.fail(tm.shared, now.Add(-2*time.Hour))
	waiting := tm.fail(tm.shared, now, time.Hour)
	for range failures {
		tm.fail(tm.shared, now)
	}
	request := func(token string) string {
		return fmt.Sprintf(`{"since":%q,"pageToken":%q}`, now.Add(-time.Hour).Format(time.RFC3339), token)
	}

	var first, second webhooksv1.ListAttemptsResponse
	tm.call(tm.owner, "ListAttempts", request(""), &first)
	tm.call(tm.owner, "ListAttempts", request(first.GetNextPageToken()), &second)
	if len(first.GetAttempts()) != defaultPage || len(second.GetAttempts()) != failures+1-defaultPage || second.GetNextPageToken() != "" ||
		deliveries.KeyOf(first.GetAttempts()[0].GetDelivery()) != waiting {
		t.Errorf("listed %d and %d, from %v", len(first.GetAttempts()), len(second.GetAttempts()), first.GetAttempts()[0])
	}

	// The second round finds nothing: all are due again.
	for _, want := range [][]int{{resendPage, 20}, {0, 0}} {
		var page webhooksv1.ResendFailedResponse
		for _, size := range want {
			if tm.call(tm.owner, "ResendFailed", request(page.GetNextPageToken()), &page); len(page.GetDeliveries()) != size {
				t.Errorf("resent %d, want %d", len(page.GetDeliveries()), size)
			}
		}
		if page.GetNextPageToken() != "" {
			t.Error("the last page names another")
		}
	}
	if tm.head(old).GetAttempt() == nil || tm.head(waiting).GetAttempt() == nil {
		t.Error("an older failure, or a delivery that is still being tried, was resent")
	}
}

func TestAResendTakesTheWebhookAndThePushesOfOneTurn(t *testing.T) {
	tm := newTeam(t)
	webhook := tm.fail(tm.shared, time.Now())
	for _, push := range []struct {
		turn   uint32
		config uint64
	}{{3, 9}, {3, 7}, {1, 7}} {
		record := tm.head(webhook).Record
		record.Delivery.Turn, record.Delivery.PushConfig = push.turn, push.config
		if err := deliveries.Append(t.Context(), tm.log, 0, record); err != nil {
			t.Fatal(err)
		}
	}
	for turn, want := range map[int]string{0: "3p7 3p9", 1: "1p0 1p7"} {
		var reply webhooksv1.ResendResponse
		tm.call(tm.member, "Resend", fmt.Sprintf(`{"missionId":%q,"turn":%d}`, webhook.Mission, turn), &reply)
		var due []string
		for _, delivery := range append([]*webhooksv1.Delivery{reply.GetDelivery()}, reply.GetOthers()...) {
			if tm.head(deliveries.KeyOf(delivery)).GetDelivery().GetDueAt() != nil {
				due = append(due, fmt.Sprintf("%dp%d", delivery.GetTurn(), delivery.GetPushConfig()))
			}
		}
		if got := strings.Join(due, " "); got != want {
			t.Errorf("turn %d: resent %q, want %q", turn, got, want)
		}
	}
}

func TestResendingAWaitingDeliveryOnlyBringsItForward(t *testing.T) {
	tm := newTeam(t)
	key := tm.fail(tm.shared, time.Now(), time.Hour)
	resend := func() deliveries.Entry {
		tm.call(tm.owner, "Resend", `{"missionId":"`+key.Mission+`"}`, &webhooksv1.ResendResponse{})
		return tm.head(key)
	}
	first := resend()
	if first.GetDelivery().GetDueAt().AsTime().After(time.Now()) || first.GetFailures() != 1 {
		t.Errorf("stored %v", first)
	}
	if second := resend(); second.Position != first.Position {
		t.Errorf("a delivery that was due already was resent: %v", second)
	}
}
