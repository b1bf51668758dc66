package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"math"
	"net/http"
	"os"
	"strconv"

	"github.com/houston/houston/internal/ids"
	"github.com/houston/houston/internal/jsonline"
	"github.com/houston/houston/internal/metrics"
	"github.com/houston/houston/internal/plaintext"
	"github.com/houston/houston/internal/refusal"
	"github.com/houston/houston/internal/tracing"
	"github.com/houston/houston/pkg/api"
)

// maxDiscarded is the largest body that is read only to be refused.
const maxDiscarded = 16 * api.MaxBody

// ReadBody returns a request's body, decoded if it has a byte-order mark, and refuses one over the limit.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > api.MaxBody {
		// A client that writes all before it reads would see a reset, and not the refusal.
		if r.ContentLength <= maxDiscarded && r.Header.Get("Expect") == "" {
			_, _ = io.Copy(io.Discard, r.Body)
		}
		return nil, refusal.ErrTooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, api.MaxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, refusal.ErrTooLarge
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, refusal.New(http.StatusRequestTimeout, "", "the request body arrived too slowly")
	} else if err != nil {
		return nil, refusal.Invalid("the request body was cut short")
	}
	return plaintext.Decode(body), nil
}

// ReadJSON decodes a request's body, in which unknown fields are ignored. An empty one is {}.
func ReadJSON[T any](w http.ResponseWriter, r *http.Request) (T, error) {
	var value T
	body, err := ReadBody(w, r)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return value, err
	}
	err = json.Unmarshal(body, &value)
	switch mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err); {
	case isMistyped && mistyped.Field != "":
		return value, refusal.Invalid("invalid JSON: '%s' cannot be of type %s", mistyped.Field, mistyped.Value)
	case isMistyped:
		return value, refusal.Invalid("invalid JSON: the body must be an object")
	case err != nil:
		return value, refusal.Invalid("invalid JSON: %v", err)
	}
	return value, nil
}

// WriteJSON sends a reply. A client that has gone is no error of ours, so it returns nil.
func WriteJSON[T any](w http.ResponseWriter, status int, value T) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	body = jsonline.Escape(body)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	ExtendDeadline(w)
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n'))
	return nil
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
	if refused.Status >= http.StatusInternalServerError {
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
