package provider

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

const (
	// maxEvent allows for a whole answer in one event, escaped.
	maxEvent = 2 * runtimes.MaxOutput
	// linger is how long the end of a finished response may take. Reaching it keeps the connection.
	linger = 100 * time.Millisecond
)

// An Answer assembles a reply from the events of one wire format.
type Answer interface {
	// Add takes a JSON object, which it must not keep, and its event's name if it has one.
	// It reports whether that was the format's last event.
	Add(name string, data []byte) (last bool, err error)
	// Stopped reports whether the server has said why the answer ended.
	Stopped() bool
	// Begun reports whether the answer holds any text or call.
	Begun() bool
	// Reply is asked once the stream has ended well. It fails if the reason for stopping is not a good one.
	Reply() (*eventsv1.Reply, error)
}

// ReadAnswer reads a response into an answer, closes it, and returns the reply.
//
// The SDKs' readers would lose a last event with no empty line after it, skip events that have
// no name, and not tell [DONE] from a broken stream.
func ReadAnswer(body io.ReadCloser, answer Answer) (*eventsv1.Reply, error) {
	if err := read(body, answer); err != nil {
		return nil, err
	}
	return answer.Reply()
}

// read returns nil if the answer is whole.
func read(body io.ReadCloser, answer Answer) error {
	defer body.Close()
	text := bufio.NewReader(unicode.UTF8BOM.NewDecoder().Reader(body))
	s := &stream{answer: answer}
	var broken error
	first, err := text.Peek(1)
	for ; err == nil && first[0] <= ' '; first, err = text.Peek(1) { // Some servers send space while the model works.
		_, _ = text.Discard(1)
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return Dropped(err)
	case len(first) > 0 && bytes.ContainsAny(first, "{[<"):
		return s.whole(text)
	default:
		broken = s.events(text)
	}
	if s.ended {
		defer time.AfterFunc(linger, func() { _ = body.Close() }).Stop()
		_, _ = io.Copy(io.Discard, body)
	}
	switch {
	case s.failure != nil:
		return s.failure
	case answer.Stopped():
		return nil
	case s.noise != nil: // With no reason for stopping, it may have been an error in plain words.
		return Reported(s.noise)
	case s.ended && answer.Begun():
		return nil
	}
	return Dropped(broken)
}

type stream struct {
	answer Answer
	// ended says that the server marked the end.
	ended   bool
	failure error
	// noise is text that was no event, if nothing followed it.
	noise []byte
}

// whole takes a response that is no stream: an error, or an answer in one piece.
func (s *stream) whole(text io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(text, maxEvent))
	if err != nil {
		return Dropped(err)
	}
	if json.Valid(data) {
		s.dispatch("", data)
	}
	if s.failure != nil || s.answer.Stopped() || s.answer.Begun() {
		return s.failure
	}
	return &Error{Cause: Rejected, Detail: "it answered with no stream; check its baseUrl. " + parseReport(data).message()}
}

// events reads server-sent events until the last, and returns what broke the stream, if anything did.
func (s *stream) events(text io.Reader) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxEvent)
	var name string
	var data []byte
	var firstLine bool
	for !s.ended && s.failure == nil && lines.Scan() {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		// Without the empty line, two events would be read as one. Only a first line is tried, so that a long event is read once.
		if another := string(field) == "data" || (string(field) == "event" && name != ""); another && firstLine && json.Valid(data) {
			s.dispatch(name, data)
			name, data = "", data[:0]
		}
		firstLine = string(field) == "data" && len(data) == 0
		switch {
		case s.ended || s.failure != nil:
		case len(lines.Bytes()) == 0:
			s.dispatch(name, data)
			name, data = "", data[:0]
		case string(field) == "event":
			name = string(bytes.TrimSpace(value))
		case string(field) == "error": // Older llama.cpp.
			s.failure = Reported(value)
		case string(field) == "data":
			data = append(append(data, value...), '\n')
		case bytes.HasPrefix(field, []byte("{")): // An error that a proxy wrote with no framing.
			s.noise = slices.Clone(lines.Bytes())
		}
		if len(data) > maxEvent {
			return bufio.ErrTooLong
		}
	}
	if lines.Err() == nil && !s.ended && s.failure == nil {
		s.dispatch(name, data)
	}
	return lines.Err()
}

func (s *stream) dispatch(name string, data []byte) {
	switch data = bytes.TrimSpace(data); {
	case name == "error", isError(data):
		s.failure = Reported(data)
	case len(data) == 0, name == "ping":
	case string(data) == "[DONE]":
		s.ended = true
	case data[0] != '{':
		s.noise = slices.Clone(data)
	default:
		s.noise = nil
		s.ended, s.failure = s.answer.Add(name, data)
	}
}

func isError(data []byte) bool {
	if !bytes.Contains(data, []byte(`"error"`)) {
		return false
	}
	var event struct {
		Type, Object string
		Error        json.RawMessage
	}
	_ = json.Unmarshal(data, &event) // The answer reports what is malformed.
	return data[0] == '[' || event.Type == "error" || event.Object == "error" ||
		!slices.Contains([]string{"", "null", "false", `""`, "{}"}, string(event.Error))
}

// Malformed is the error for an event that cannot be read, and that may have held part of the answer.
func Malformed(err error) *Error {
	return &Error{Cause: Transient, Detail: "the stream held a malformed event: " + err.Error()}
}
