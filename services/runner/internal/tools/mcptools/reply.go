package mcptools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const eventStream = "text/event-stream"

// vet leaves in the reply to a call only what the SDK can read. It would end the whole session, and
// every call that runs in it, over one bad reply. An error from here fails only this call.
func (r *remote) vet(request *http.Request, response *http.Response, id jsonrpc.ID) error {
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // With an error, it is empty or still good.
	succeeded := response.StatusCode/100 == 2
	switch {
	case succeeded && mediaType == eventStream:
		response.Body = r.siftEvents(response.Body)
		return nil
	case request.Method == http.MethodGet:
		// The SDK would only try again after an error.
		r.loseSession(request)
		response.Body.Close()
		failure := failedAnswer(id, "its reply broke off, and it answered "+response.Status+" when asked for the rest")
		response.StatusCode, response.Body = http.StatusOK, io.NopCloser(bytes.NewReader(asEvent(failure)))
		return nil
	case succeeded && mediaType != "application/json":
		r.loseSession(request)
		return fmt.Errorf("unsupported content type %q", mediaType)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxMessage+1))
	if response.Body.Close(); err != nil {
		return err
	}
	messages, rest := r.noise.sift(body)
	for _, message := range messages {
		if answer, ok := message.(*jsonrpc.Response); ok && answer.ID == id && (succeeded || answer.Error != nil && response.StatusCode < 500) {
			r.noise.log(rest)
			body, err = jsonrpc.EncodeMessage(answer)
			response.Body = io.NopCloser(bytes.NewReader(body))
			return err
		}
	}
	if response.StatusCode < 500 {
		r.loseSession(request) // Many servers answer 400 for a session that they have forgotten.
	}
	if succeeded {
		return errors.New(r.noise.flaw(body))
	}
	// Only JSON's error is quoted, since an error page may repeat a path that holds a key.
	var failure struct{ Error json.RawMessage }
	if json.Unmarshal(body, &failure) == nil && failure.Error != nil {
		said, _ := decodeExact(failure.Error)
		return fmt.Errorf("it answered %s: %s", response.Status, r.noise.excerpt([]byte(encodeExact(said))))
	}
	return errors.New("it answered " + response.Status)
}

// siftEvents returns a stream with the messages of another, and the fields that resume it.
func (r *remote) siftEvents(stream io.ReadCloser) io.ReadCloser {
	sifted, to := io.Pipe()
	go func() {
		defer stream.Close()
		events := &eventReader{noise: r.noise, to: to}
		lines := &lineWriter{take: events.takeLine}
		_, err := io.Copy(lines, stream) // It ends with the call's context, if not before.
		if err == nil {
			lines.flush()
			events.dispatch()
		}
		to.CloseWithError(err)
	}()
	return sifted
}

// eventReader gathers server-sent events from their lines.
type eventReader struct {
	noise *noise
	to    io.Writer

	name, id, retry string
	data            []byte
}

func (e *eventReader) takeLine(line []byte) {
	field, value, _ := bytes.Cut(line, []byte(":"))
	switch value = bytes.TrimSpace(value); string(field) {
	case "":
		if len(line) == 0 {
			e.dispatch()
		}
	case "event":
		e.name = string(value)
	case "id":
		e.id = string(value)
	case "retry":
		e.retry = string(value)
	case "data":
		if len(e.data) <= maxMessage {
			e.data = append(append(e.data, value...), '\n')
		}
	default:
		e.noise.log(line)
	}
}

func (e *eventReader) dispatch() {
	var messages []jsonrpc.Message
	rest := e.data
	if e.name == "" || e.name == "message" {
		messages, rest = e.noise.sift(e.data)
	}
	e.noise.log(rest)
	var out []byte
	for _, message := range messages {
		out = append(out, asEvent(message)...)
	}
	_, _ = e.to.Write(fmt.Appendf(out, "id: %s\nretry: %s\n\n", e.id, e.retry)) // It fails once the SDK has its answer.
	*e = eventReader{noise: e.noise, to: e.to}
}

func asEvent(message jsonrpc.Message) []byte {
	data, _ := jsonrpc.EncodeMessage(message) // It was decoded from JSON.
	return fmt.Appendf(nil, "data: %s\n\n", data)
}
