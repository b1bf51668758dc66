package provider

import (
	"errors"
	"net/url"
	"time"
)

// Cause is why a call failed, which decides what the caller does next.
type Cause int

// The causes. Only Transient and Stalled are worth another try.
const (
	// Transient is a rate limit, a server error or a dropped stream.
	Transient Cause = iota
	Stalled
	BadKey
	NotFound
	ContextTooLong
	// Rejected is any other request that the server will not serve.
	Rejected
	// Refusal is the model declining to answer.
	Refusal
	TokenLimit
)

// String is the cause's word in metrics and spans.
func (c Cause) String() string {
	return [...]string{
		Transient: "unavailable", Stalled: "stalled", BadKey: "bad_key", NotFound: "not_found",
		ContextTooLong: "too_long", Rejected: "rejected", Refusal: "refusal", TokenLimit: "token_limit",
	}[c]
}

// Error is a failed call.
type Error struct {
	Cause Cause
	// Detail may be in the server's words, and so may repeat a key.
	Detail string
	// RetryAfter is the wait that the server asked for, if it did.
	RetryAfter *time.Duration
	// Window is the size of the context window, if the server named it.
	Window int
	// MostOutput is a limit on output that the server would take, if it refused the request's.
	MostOutput int
}

func (e *Error) Error() string { return e.Detail }

// Dropped is the error for a stream that ended before its terminal event, with err or cleanly.
func Dropped(err error) *Error {
	if err == nil {
		return &Error{Cause: Transient, Detail: "the stream ended before the answer was complete"}
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // The URL may hold a credential.
	}
	return &Error{Cause: Transient, Detail: "the call failed: " + err.Error()}
}
