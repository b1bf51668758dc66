package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"net/http"
	"reflect"
	"regexp"
	"strconv"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/api"
)

// ReadJSON decodes a request's body, and names its unknown fields in the reply. An empty one is {}.
func ReadJSON[T any](w http.ResponseWriter, r *http.Request) (value T, err error) {
	body, err := ReadText(w, r)
	if err != nil {
		return value, err
	}
	return DecodeJSON[T](w, body)
}

// wanted is the fix for a value of the wrong type.
var wanted = map[reflect.Kind]string{
	reflect.String: " (want a string, in quotes)", reflect.Bool: " (want true or false, with no quotes)",
	reflect.Struct: " (want an object)",
}

// embedded finds the Go name of an embedded struct, which the decoder puts in a field's path.
var embedded = regexp.MustCompile(`^\w+Body\.`)

// DecodeJSON is [ReadJSON] for a body that has been read.
func DecodeJSON[T any](w http.ResponseWriter, body []byte) (value T, err error) {
	if len(bytes.TrimSpace(body)) == 0 {
		return value, nil
	}
	err = json.Unmarshal(body, &value)
	switch mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err); {
	case isMistyped && mistyped.Field != "":
		return value, refusal.Invalid("invalid JSON: '%s' cannot be of type %s%s", embedded.ReplaceAllString(mistyped.Field, ""), mistyped.Value, wanted[mistyped.Type.Kind()])
	case isMistyped:
		return value, refusal.Invalid("invalid JSON: the body must be an object")
	case err != nil:
		return value, refusal.Invalid("invalid JSON: %v", err)
	}
	IgnoreUnknown[T](w, "", body)
	return value, nil
}

// JSON is a handler that answers with what call returns.
func JSON[T any](status int, call func(http.ResponseWriter, *http.Request, directory.Caller) (T, error)) Handler {
	return func(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
		value, err := call(w, r, caller)
		if err != nil {
			return err
		}
		return WriteJSON(w, status, value)
	}
}

// NoContent answers 204 unless there is an error, which it returns.
func NoContent(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// WriteJSON sends a reply. A client that has gone is no error of ours, so it returns nil.
func WriteJSON[T any](w http.ResponseWriter, status int, value T) error {
	body, err := jsonline.Prepare(value)
	if err == nil {
		WriteLine(w, status, body)
	}
	return err
}

// WriteLine sends a reply that is prepared.
func WriteLine(w http.ResponseWriter, status int, body jsonline.Line) {
	w.Header().Set("Content-Type", "application/json")
	if body.IsWhole() {
		w.Header().Set("Content-Length", strconv.Itoa(len(body.Short)+1))
	}
	ExtendDeadline(w)
	w.WriteHeader(status)
	_ = body.Send(w)
	_, _ = w.Write([]byte{'\n'})
}

// Refuse returns the refusal for err, counts it, and logs a cause that the client is not told.
// Every surface comes here, also those that send a refusal with status 200.
func Refuse(r *http.Request, err error) *api.Error {
	refused := refusal.Of(err)
	if r.Context().Err() != nil || r.Pattern == probe {
		return refused
	}
	status, span := strconv.Itoa(refused.Status), tracing.Current(r.Context())
	metrics.Refusals.WithLabelValues(status).Inc()
	span.Set("houston.refusal", status)
	// Full storage is logged once, since a line for each refusal could fill the same disk.
	if refused.Status >= http.StatusInternalServerError && refused.Code != api.CodeStorageFull {
		span.Fail(status)
		// The pattern, not the URL, which may hold a token.
		line := []any{"route", r.Pattern, "status", refused.Status, "error", err}
		if mission := r.PathValue("mission"); ids.Valid(mission, ids.Long) {
			line = append(line, "mission", mission)
		}
		slog.Error("a request failed", line...)
	}
	return refused
}

// WriteError sends the refusal for err.
func WriteError(w http.ResponseWriter, r *http.Request, err error) {
	refused := Refuse(r, err)
	SetRetryAfter(w, refused)
	if refused.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	_ = WriteJSON(w, refused.Status, refused) // A refusal always encodes.
}

// SetRetryAfter tells the client when to try again, if the refusal says.
func SetRetryAfter(w http.ResponseWriter, refused *api.Error) {
	if refused.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(refused.RetryAfter.Seconds()))))
	}
}
