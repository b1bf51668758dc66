// Package refusal is the API's table of errors. Each surface translates these, and adds none.
package refusal

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/houston/houston/internal/store/damage"
	"github.com/houston/houston/internal/store/room"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

// The refusals whose words are fixed. Compare them with [errors.Is].
var (
	ErrMissingInput = Invalid("missing 'input'")
	ErrInvalidMode  = Invalid("invalid 'mode' (want execute|plan|auto)")

	ErrMissingToken = New(http.StatusUnauthorized, "", "missing bearer token")
	ErrInvalidToken = New(http.StatusUnauthorized, "", "invalid or expired token")
	ErrAPIKeyScope  = New(http.StatusForbidden, api.CodeAPIKeyScope, "api keys are limited to the public API")
	ErrNotMember    = New(http.StatusForbidden, api.CodeNotMember, "not a member")
	ErrScopedToken  = New(http.StatusForbidden, api.CodeAPIKeyScope, "a scoped token is limited to the REST routes of its scope's missions")
	ErrWorkerToken  = New(http.StatusForbidden, api.CodeAPIKeyScope, "this is a worker token, which opens only its pool to a worker: send an API key or an account token")

	ErrAgentNotFound   = New(http.StatusNotFound, "", "agent not found")
	ErrMissionNotFound = New(http.StatusNotFound, "", "mission not found")

	ErrAgentBusy   = &api.Error{Status: http.StatusConflict, Code: api.CodeAgentBusy, Message: "the agent is busy with another turn", RetryAfter: time.Second}
	ErrAgentPaused = &api.Error{
		Status: http.StatusConflict, Code: api.CodeAgentBusy, Message: ErrAgentBusy.Message, RetryAfter: 30 * time.Second,
		Detail: "it is paused, and starts no turn until it is resumed",
	}
	ErrMissionFinished = New(http.StatusConflict, api.CodeMissionFinished, "mission already finished")
	ErrMissionRunning  = New(http.StatusConflict, api.CodeMissionRunning, "the mission is running: cancel it first")

	ErrTooLarge            = New(http.StatusRequestEntityTooLarge, "", "the request body is over 1 MiB")
	ErrIdempotencyConflict = New(http.StatusUnprocessableEntity, api.CodeIdempotencyConflict,
		"this Idempotency-Key was used with another request")
)

// New makes a refusal. Most have no code.
func New(status int, code, message string) *api.Error {
	return &api.Error{Status: status, Code: code, Message: message}
}

// Invalid is a 400.
func Invalid(format string, args ...any) *api.Error {
	return New(http.StatusBadRequest, "", fmt.Sprintf(format, args...))
}

// NoProvider says that an agent's model cannot be reached, and how to connect it.
func NoProvider(advice string) *api.Error {
	return New(http.StatusConflict, api.CodeNoProvider, advice)
}

// MessageLimit says that an organization has used its turns until resetsAt.
func MessageLimit(limit int, resetsAt, now time.Time) *api.Error {
	err := New(http.StatusTooManyRequests, api.CodeMessageLimit, "message limit reached")
	err.Limit, err.ResetsAt, err.RetryAfter = &limit, api.Time{Time: resetsAt}, resetsAt.Sub(now)
	return err
}

// QueueFull says that too many entries wait.
func QueueFull(format string, limit int) *api.Error {
	return &api.Error{Status: http.StatusTooManyRequests, Code: api.CodeQueueFull, Message: fmt.Sprintf(format, limit), RetryAfter: 5 * time.Second}
}

// RateLimited says that a user has too many requests or open streams.
func RateLimited(message string, retryAfter time.Duration) *api.Error {
	return &api.Error{Status: http.StatusTooManyRequests, Code: api.CodeRateLimited, Message: message, RetryAfter: retryAfter}
}

// unavailable is a 503, which always means that nothing was stored.
func unavailable(code string, retryAfter time.Duration, message string) *api.Error {
	return &api.Error{Status: http.StatusServiceUnavailable, Code: code, Message: message, RetryAfter: retryAfter}
}

// Of returns the refusal that a client gets for err. What is unforeseen becomes a 500 that
// tells nothing, so log err itself when the status is 500 or more.
func Of(err error) *api.Error {
	if refused, ok := errors.AsType[*api.Error](err); ok {
		return refused
	}
	switch {
	case errors.Is(err, events.ErrRemoved):
		return ErrAgentNotFound
	case errors.Is(err, stream.ErrOutcomeUnknown):
		refused := New(http.StatusBadGateway, "", "engine unavailable")
		refused.Detail = "cannot tell whether the write was stored; retry with the same Idempotency-Key"
		return refused
	case errors.Is(err, room.ErrFull):
		return unavailable(api.CodeStorageFull, 10*time.Second,
			"the storage is almost full, and nothing was stored: delete missions, files or agents, or ask the operator for more room")
	case errors.Is(err, damage.ErrDamaged):
		return unavailable(api.CodePoolUnavailable, time.Minute,
			"the storage is damaged, and nothing was stored: ask the operator to back it up and restore it")
	case errors.Is(err, stream.ErrUnavailable):
		return unavailable(api.CodePoolUnavailable, time.Second,
			"the log is unavailable, and nothing was stored")
	default:
		return New(http.StatusInternalServerError, "", "internal error")
	}
}
