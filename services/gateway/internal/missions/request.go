package missions

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/schema"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/attachments"
)

const (
	// These are in characters: a title that is made from the input, and one that is given.
	titleLength, maxTitle = 80, 1000
	// These are in bytes. An event's outline keeps the webhook, so it must stay small.
	maxWebhookSecret = 4096
	maxModelName     = 256
)

// Request asks for a turn.
type Request struct {
	api.StartRequest
	// MissionID continues that mission, and then only Input, Attachments, Mode, WhenBusy, StartAt and AgentVersion count of the fields above.
	MissionID string `json:"missionId,omitempty"`
	// ConversationID, without MissionID, starts a new mission in a conversation. It is an id, or any name, which may be new.
	ConversationID string         `json:"conversationId,omitempty"`
	Approvals      []api.Approval `json:"approvals,omitempty"`
	// Push is set by the request's own event.
	Push *Push `json:"push,omitempty"`
	// Retry carries that mission on from where it failed, with no input.
	Retry bool `json:"retry,omitempty"`
	// Fork, without MissionID, has the new mission remember another up to a turn, or to its last that has ended for 0.
	Fork *api.Origin `json:"fork,omitempty"`
	// OnlyIfWaiting refuses to continue a mission unless it waits for a person's answer.
	OnlyIfWaiting bool `json:"-"`
	// KeepsPlanning puts a message in plan mode if its mission plans, or waits with a plan.
	KeepsPlanning bool `json:"-"`
	// SparesOthers queues an interrupt once its mission's turn is over, since what then runs in its scope is another's.
	SparesOthers bool `json:"-"`
	// FailedTurn, unless it is 0, refuses a retry of any other.
	FailedTurn uint32 `json:"-"`
	// Answers, if set, is the id of an interaction. The request is then refused unless the mission still waits for that,
	// and like an approval it is queued if the agent is busy.
	Answers string `json:"answers,omitempty"`
	// IdempotencyKey may be empty.
	IdempotencyKey string `json:"-"`
}

// ErrConversationNotFound refuses a ConversationID that the caller does not see.
var ErrConversationNotFound = refusal.New(http.StatusNotFound, "", "conversation not found")

// confine keeps a scoped token's request to its scope, and to what its agent would do anyway.
func confine(caller directory.Caller, r *Request) error {
	refuse := func(what string) error {
		return refusal.New(http.StatusForbidden, api.CodeAPIKeyScope, "a scoped token cannot "+what)
	}
	switch {
	case !caller.Scoped():
		return nil
	case strings.TrimSpace(r.Model+r.Effort) != "":
		return refuse("choose a model or an effort")
	case r.AgentVersion != "" && r.AgentVersion != api.Latest:
		return refuse("choose a version of the agent other than the latest")
	case r.Webhook != nil, r.Push != nil:
		return refuse("choose a webhook")
	case len(r.OutputSchema) > 0:
		return refuse("choose an output schema")
	case r.Scope != "" && r.Scope != caller.Grant.Scope:
		return refuse("choose another scope than its own")
	case !caller.Grant.Approve && slices.ContainsFunc(r.Approvals, func(given api.Approval) bool { return given.Approved }):
		return refuse("approve a tool's call, unless it was minted with 'approve'")
	case r.MissionID == "":
		r.Scope = caller.Grant.Scope
	}
	return nil
}

// CheckStart tidies the fields of a start that is to be made later, and refuses them as a start would be now.
func (s *Service) CheckStart(ctx context.Context, agent directory.Agent, start *api.StartRequest) error {
	request := Request{StartRequest: *start}
	if err := s.check(ctx, &request); err != nil {
		return err
	}
	*start = request.StartRequest
	_, err := s.directory.Resolve(ctx, agent, start.Model, start.Effort)
	return err
}

// check tidies a request, and refuses what is wrong with it whatever the agent is doing.
func (s *Service) check(ctx context.Context, r *Request) (err error) {
	if strings.TrimSpace(r.Input) == "" && len(r.Attachments) == 0 && (r.MissionID == "" || (len(r.Approvals) == 0 && !r.Retry)) {
		return refusal.ErrMissingInput
	}
	r.Mode = cmp.Or(strings.ToLower(strings.TrimSpace(r.Mode)), "auto")
	if !slices.Contains([]string{"execute", "plan", "auto"}, r.Mode) {
		return refusal.ErrInvalidMode
	}
	switch r.WhenBusy = api.WhenBusy(strings.ToLower(strings.TrimSpace(string(r.WhenBusy)))); {
	case !slices.Contains([]api.WhenBusy{"", api.Reject, api.Queue, api.Interrupt, api.Steer}, r.WhenBusy):
		return refusal.Invalid("invalid 'whenBusy' (want reject|queue|interrupt|steer)")
	case r.Retry && (r.WhenBusy == api.Interrupt || r.WhenBusy == api.Steer):
		return refusal.Invalid("a retry can neither interrupt nor steer (want a 'whenBusy' of reject|queue)")
	case r.WhenBusy == api.Steer && r.MissionID == "":
		return refusal.Invalid("'whenBusy' can be steer only on a message to a mission (want reject|queue|interrupt)")
	case r.WhenBusy == api.Steer && len(r.Attachments) > 0:
		return refusal.Invalid("a message with 'attachments' cannot steer: give a 'whenBusy' of queue or interrupt")
	case r.WhenBusy == api.Steer && r.AgentVersion != "":
		return refusal.Invalid("a message with 'agentVersion' cannot steer, since a turn keeps its version: give a 'whenBusy' of queue or interrupt")
	case !r.StartAt.IsZero() && (r.WhenBusy == api.Interrupt || r.WhenBusy == api.Steer || len(r.Approvals) > 0):
		return refusal.Invalid("'startAt' queues a request, and so cannot go with 'approvals', nor with a 'whenBusy' of interrupt or steer")
	case r.Fork != nil && r.Fork.Turn < 0:
		return refusal.Invalid("invalid 'turn' (want a number from 1)")
	case r.StartAt.UTC().Year() > 9999:
		return refusal.Invalid("'startAt' is after the year 9999")
	case slices.ContainsFunc([]string{r.Input, r.Title, r.Model, r.Effort}, func(text string) bool { return !utf8.ValidString(text) }):
		return refusal.Invalid("a request's text must be in UTF-8") // It would fail others' requests in its batch.
	}
	if err := cmp.Or(directory.CheckScope(r.Scope), CheckMetadata(r.Metadata), checkContextID(r.ConversationID), s.checkPush(ctx, r.Push)); err != nil {
		return err
	}
	outputSchema, err := schema.Stored(r.OutputSchema)
	if r.OutputSchema = json.RawMessage(outputSchema); err != nil {
		return refusal.Invalid("invalid 'outputSchema': %v", err)
	}
	if r.Attachments, err = attachments.Check(r.Attachments); err != nil {
		return err
	}
	r.Title, r.Model, r.Effort = strings.TrimSpace(r.Title), strings.TrimSpace(r.Model), view.Clip(strings.TrimSpace(r.Effort), 16)
	if view.Clip(r.Title, maxTitle) != r.Title {
		return refusal.Invalid("'title' is over %d characters", maxTitle)
	}
	if len(r.Model) > maxModelName {
		return refusal.Invalid("'model' is over %d bytes", maxModelName)
	}
	if r.Webhook == nil {
		return nil
	}
	r.Webhook = &api.Webhook{URL: strings.TrimSpace(r.Webhook.URL), Secret: r.Webhook.Secret}
	switch {
	case r.Webhook.URL == "":
		return refusal.Invalid("missing 'webhook.url'")
	case len(r.Webhook.Secret) > maxWebhookSecret:
		return refusal.Invalid("'webhook.secret' is over %d bytes", maxWebhookSecret)
	}
	if err := s.webhooks.Check(ctx, r.Webhook.URL); err != nil {
		return refusal.Invalid("invalid 'webhook.url': %v", err)
	}
	return nil
}

// idempotency identifies the request under its key, or is nil if it has none. The hash is keyed,
// since the request may hold a webhook's secret. Stored hashes depend on Request's JSON.
func (s *Service) idempotency(caller directory.Caller, r Request) *eventsv1.Idempotency {
	key := strings.TrimSpace(r.IdempotencyKey)
	if key == "" {
		return nil
	}
	if caller.Scoped() { // Each scope has keys of its own. No header can hold this byte.
		key = "\x00" + events.NamedScope(caller.Grant.Scope) + key
	}
	return once(s, caller.UserID+key, r)
}

func once[R Request | signalRequest](s *Service, key string, request R) *eventsv1.Idempotency {
	keyHash := sha256.Sum256([]byte(key))
	requestHash := hmac.New(sha256.New, s.keys.Ring().HashKey("idempotency"))
	_ = json.NewEncoder(requestHash).Encode(request) // It was checked, and so encodes.
	return &eventsv1.Idempotency{KeyHash: keyHash[:], RequestHash: requestHash.Sum(nil)}
}

// titleOf is the input's first line, shortened.
func titleOf(input string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(input), "\n")
	line = strings.Join(strings.Fields(view.Clip(line, 4*titleLength)), " ")
	if view.Clip(line, titleLength) == line {
		return strings.Clone(line) // A part of the input would keep all of it in memory.
	}
	return strings.TrimSpace(view.Clip(line, titleLength-1)) + "…"
}
