package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Reported is the error for a failure that the server sent in the middle of a stream.
func Reported(body []byte) *Error {
	r := parseReport(body)
	failure := r.classify()
	failure.Detail = cmp.Or(r.message(), "an error with no message")
	return failure
}

func statusError(response *http.Response, body []byte) *Error {
	r := parseReport(body)
	r.status = response.StatusCode
	failure := r.classify()
	failure.Detail = "HTTP " + strconv.Itoa(r.status)
	if text := cmp.Or(r.message(), http.StatusText(r.status)); text != "" {
		failure.Detail += ": " + text
	}
	failure.RetryAfter = retryAfter(response.Header)
	return failure
}

// report is what an error's body says, wherever in it the server put that.
type report struct {
	status       int
	words, codes []string
}

// The fields in which servers and their proxies put an error's parts.
type reportFields struct {
	Error, Errors, Message, Msg, Detail, Details, Metadata, Raw json.RawMessage
	Type, Code, Status                                          json.RawMessage
	ErrorCode                                                   json.RawMessage `json:"error_code"`
	// Loc names the field that a Python server refused.
	Loc []json.RawMessage
}

// maxReportDepth allows for an error that two proxies have wrapped.
const maxReportDepth = 10

func parseReport(body []byte) *report {
	r, body := &report{}, bytes.TrimSpace(body[:min(len(body), maxErrorBody)])
	r.add(body, 0)
	if len(r.words) == 0 && len(body) > 0 && body[0] != '<' { // A proxy's HTML page leaves the status to speak for itself.
		r.words = []string{string(body)}
	}
	return r
}

func (r *report) add(value []byte, depth int) {
	var (
		text   string
		list   []json.RawMessage
		fields reportFields
	)
	switch {
	case len(value) == 0, depth > maxReportDepth:
	case json.Unmarshal(value, &text) == nil:
		before := len(r.words)
		if r.add([]byte(text), depth+1); len(r.words) == before && text != "" {
			r.words = append(r.words, text)
		}
	case json.Unmarshal(value, &list) == nil:
		for _, element := range list {
			r.add(element, depth+1)
		}
	case value[0] == '{':
		_ = json.Unmarshal(value, &fields) // A field of another shape says nothing that we know.
		r.addFields(fields, depth)
	}
}

func (r *report) addFields(f reportFields, depth int) {
	for _, raw := range []json.RawMessage{f.Type, f.Code, f.Status, f.ErrorCode} {
		code := strings.Trim(string(raw), `"`)
		if status, err := strconv.Atoi(code); err == nil && http.StatusText(status) != "" {
			r.status = status // Inside a stream, vLLM and OpenRouter give it as the code.
		}
		r.codes = append(r.codes, code)
	}
	if n := len(f.Loc); n > 0 {
		r.words = append(r.words, strings.Trim(string(f.Loc[n-1]), `"`))
	}
	for _, inner := range []json.RawMessage{f.Error, f.Errors, f.Message, f.Msg, f.Detail, f.Details, f.Metadata, f.Raw} {
		r.add(inner, depth+1)
	}
}

func (r *report) message() string { return strings.Join(r.words, ": ") }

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
