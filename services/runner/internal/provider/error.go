package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/houston/houston/pkg/events/eventsv1"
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
	// Usage is what an answer that was refused or cut off still cost.
	Usage *eventsv1.Usage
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

// Reported is the error for a failure that the server sent as JSON in the middle of a stream.
func Reported(body []byte) *Error {
	report := parseReport(body)
	status, _ := strconv.Atoi(report.code()) // vLLM and OpenRouter give the HTTP status as the code.
	return &Error{Cause: report.cause(status), Detail: cmp.Or(report.Message, report.code(), "an error with no message")}
}

func statusError(response *http.Response, body []byte) *Error {
	report := parseReport(body)
	detail := "HTTP " + strconv.Itoa(response.StatusCode)
	if text := cmp.Or(report.Message, http.StatusText(response.StatusCode)); text != "" {
		detail += ": " + text
	}
	return &Error{Cause: report.cause(response.StatusCode), Detail: detail, RetryAfter: retryAfter(response.Header)}
}

// report is an error as servers write it: under "error", as a string there, or at the top.
type report struct {
	Type    string          `json:"type"`
	Code    json.RawMessage `json:"code"`
	Message string          `json:"message"`
	Error   json.RawMessage `json:"error"`
}

func parseReport(body []byte) report {
	var r report
	_ = json.Unmarshal(body, &r) // A proxy's HTML page leaves the status to speak for itself.
	if inner := r.Error; json.Unmarshal(inner, &r.Message) != nil {
		r.Error = nil
		_ = json.Unmarshal(inner, &r)
	}
	return r
}

func (r report) code() string { return strings.Trim(strings.TrimPrefix(string(r.Code), "null"), `"`) }

// Only OpenAI has a code for this; the others say it in words.
var contextTooLong = regexp.MustCompile(`(?i)(prompt|input) is too long|context[ _](length|window|size|limit)`)

// cause classifies a report. The status is 0 for one that came inside a stream.
func (r report) cause(status int) Cause {
	code := r.code()
	switch {
	case status == http.StatusUnauthorized, r.Type == "authentication_error":
		return BadKey
	case status == http.StatusNotFound, code == "model_not_found":
		return NotFound
	case code == "insufficient_quota": // A 429 that waiting does not cure.
		return Rejected
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooManyRequests, status >= 500:
		return Transient
	case status == http.StatusRequestEntityTooLarge, contextTooLong.MatchString(code + " " + r.Message):
		return ContextTooLong
	case code == "invalid_prompt", strings.Contains(code, "policy"):
		return Refusal
	case status >= 300 && status < 500, r.Type == "invalid_request_error", r.Type == "permission_error", r.Type == "billing_error":
		return Rejected
	default:
		return Transient
	}
}

func retryAfter(header http.Header) *time.Duration {
	value := header.Get("Retry-After")
	if wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return &wait
	}
	if wait, err := time.ParseDuration(value + "s"); err == nil {
		return &wait
	}
	if at, err := http.ParseTime(value); err == nil {
		return new(time.Until(at))
	}
	return nil
}
