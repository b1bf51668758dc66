package provider_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
)

// encodeAll returns how many of the messages had to be encoded.
func encodeAll(t *testing.T, kind string, dialect provider.Dialect, messages []provider.Message) (encoded int) {
	t.Helper()
	var want provider.List
	for _, m := range messages {
		want, _ = provider.Add(want, m)
	}
	got, err := provider.EncodeMessages(kind, dialect, messages, func(list provider.List, i int) (provider.List, error) {
		encoded++
		return provider.Add(list, messages[i])
	})
	if err != nil || !bytes.Equal(got, want) {
		t.Fatalf("got %s, %v, want %s", got, err, want)
	}
	return encoded
}

func TestARequestEncodesOnlyItsNewMessages(t *testing.T) {
	t.Parallel()
	kind, encoded := ids.New(ids.Short), 0
	var messages []provider.Message
	for i := range 100 {
		messages = append(messages, provider.Message{Text: fmt.Sprint(i)}, provider.Message{Role: provider.Assistant, Text: "Yes."})
		encoded = encodeAll(t, kind, 0, messages)
	}
	if again := encodeAll(t, kind, 0, messages); encoded != 2 || again != 0 {
		t.Errorf("the last request encoded %d messages, and %d when it was repeated", encoded, again)
	}
	if encodeAll(t, kind, provider.Alternating, messages)+encodeAll(t, kind+"other", 0, messages) != 2*len(messages) {
		t.Error("another dialect or kind got the same encoding")
	}
}

func TestNoChangeOfAMessageLeavesItsOldEncoding(t *testing.T) {
	t.Parallel()
	kind := ids.New(ids.Short)
	call, result := &eventsv1.ToolCall{}, &eventsv1.ToolEnded{}
	messages := slices.Repeat([]provider.Message{{}}, 20)
	m := &messages[3]
	*m = provider.Message{ToolCalls: []*eventsv1.ToolCall{call}, Results: []*eventsv1.ToolEnded{result}, Files: []provider.File{{}}}
	file := &m.Files[0]
	// Unbound and Question have had their effect by then, and no format sends a file's tokens.
	if fields := reflect.TypeFor[provider.Message]().NumField() + reflect.TypeFor[provider.File]().NumField(); fields != 14 {
		t.Fatalf("a message and a file have %d fields: if a new one is sent, add it to their hash and to this test", fields)
	}
	for _, change := range []func(){
		func() {}, func() { m.Role = provider.Tools }, func() { m.Text = "x" }, func() { m.Blocks = json.RawMessage("1") }, func() { m.Blocks[0] = '2' },
		func() { call.Id = "x" }, func() { call.Id, call.Name = "", "x" }, func() { call.Args = "x" }, func() { m.ToolCalls = nil },
		func() { result.Id = "x" }, func() { result.Name = "x" }, func() { result.Content = "x" }, func() { result.IsError = true },
		func() { file.Name = "x" }, func() { file.Caption = "x" }, func() { file.MediaType = "x" }, func() { file.CallID = "x" },
		func() { file.Data = []byte("x") }, func() { file.Data[0] = 'y' },
	} {
		change()
		encodeAll(t, kind, 0, messages)
	}
}

// The ids of Chat's results depend on the message before them, which an earlier request may have encoded.
func TestEachFormatSendsALongTranscriptAlikeWhateverWasKept(t *testing.T) {
	t.Parallel()
	for _, format := range mockmodel.Formats {
		bodies := make(chan string, 1)
		server := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			bodies <- string(r.Body)
			a.Text("Done.")
		})
		request := ask(ids.New(ids.Long))
		for range 10 {
			id := ids.New(ids.Long)
			request.Messages = append(request.Messages,
				provider.Message{Role: provider.Assistant, ToolCalls: []*eventsv1.ToolCall{{Id: id, Name: "look", Args: "{}"}}},
				provider.Message{Role: provider.Tools, Results: []*eventsv1.ToolEnded{{Id: id, Content: "<seen>"}}})
		}
		send := func(messages int) (body string) {
			part := request
			part.Messages = part.Messages[:messages]
			if _, err := newClient(format, server.BaseURL(format)).Stream(t.Context(), part, &counter{}); err == nil {
				body = <-bodies
			}
			return body
		}
		fresh := send(19)
		send(21) // It takes what was kept of those.
		send(12) // It is refused, since it ends in a call.
		if fresh == "" || send(19) != fresh {
			t.Errorf("%s: the request is not the same as this: %s", format, fresh)
		}
	}
}
