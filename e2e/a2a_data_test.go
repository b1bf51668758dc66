package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

// a2aReader prints its input, and then its attachments.
const a2aReader = "programs: {reader: {command: [sh, -c, 'cat; cat attachments/* 2>/dev/null; true'], workspace: true}}\n"

func TestA2AData(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, a2aReader+loopConfig(mockmodel.Start(t, modesAsker), loopCRM(t)))
	a2aInBoth(t, "files and data with no text", server.Client, a2aCheckFiles, "--program", "reader")
	a2aInBoth(t, "a context of the client's own, with metadata", server.Client, a2aCheckOwnContext, "--program", "reader")
	a2aInBoth(t, "typed results", server.Client, a2aCheckOutput, "--program", "reader")
	a2aInBoth(t, "history", server.Client, a2aCheckHistory, "--model", "anthropic/m", "--mcp", "crm")
	t.Run("a subscriber waits for the answer", func(t *testing.T) {
		a2aCheckWaitingSubscriber(t, a2aNewPeer(t, server.Client, a2aNew, "--model", "anthropic/m", "--mcp", "crm"))
	})
}

func a2aCheckFiles(t *testing.T, p *a2aPeer) {
	parts := map[a2aDialect]string{
		a2aOld: `{"kind":"file","file":{"name":"a.txt","mimeType":"text/plain","bytes":"aGk="}},{"kind":"data","data":{"n":1}},{"kind":"data","data":{"n":1}}`,
		a2aNew: `{"filename":"a.txt","mediaType":"text/plain","raw":"aGk="},{"data":{"n":1}},{"data":{"n":1}}`,
	}[p.a2aDialect]
	sent := p.call(p.send, `{"configuration":{"blocking":true,"historyLength":2},"message":{"parts":[`+parts+`]}}`)
	if got := sent.event(t).result(); got != `hi{"n":1}{"n":1}` || !strings.Contains(string(sent.Result), `{"name":"a.txt","mediaType":"text/plain","size":2,"path":"attachments/a.txt"}`) {
		t.Errorf("got %s", sent.Result)
	}
}

func a2aCheckOwnContext(t *testing.T, p *a2aPeer) {
	const name = " Chat №7 <a.b>*\n"
	context := `"contextId":` + harness.JSON(name)
	reply := p.Do(http.MethodPost, p.path, a2aRequest(p.send, a2aMessage("one", p.wait, context, `"metadata":{"scope":"ann","ticket":7,"tags":["a"]}`)))
	sent := harness.Decode[a2aResponse](reply, http.StatusOK)
	first := p.Get(p.mission(sent.event(t).ID))
	if !strings.Contains(string(sent.Result), `"metadata":{"scope":"ann","ticket":"7"}`) || reply.Header.Get(api.HeaderIgnored) != "message.metadata.tags" || first.Metadata["ticket"] != "7" {
		t.Errorf("got %s with %v, and %+v", sent.Result, reply.Header, first)
	}
	s := p.open(p.stream, a2aMessage("two", "{}", context)).ends(p.completed, "two")
	for _, raw := range s.raw {
		if event := (a2aResponse{Result: []byte(raw)}).event(t); event.ContextID != name {
			t.Errorf("got %s", raw)
		}
	}
	if second := p.Get(p.mission(s.task.ID)); second.ConversationID != first.ConversationID || second.Scope != "ann" || second.ContextID != name {
		t.Errorf("%+v follows %+v", second, first)
	}
	p.task(p.send, a2aMessage("elsewhere", p.wait, a2aMember("contextId", "another")))
	for filter, want := range map[string]int{context: 2, a2aMember("contextId", first.ConversationID): 2, a2aMember("contextId", "none"): 0} {
		if listed := string(p.call("ListTasks", "{"+filter+"}").Result); !strings.Contains(listed, fmt.Sprintf(`"totalSize":%d}`, want)) {
			t.Errorf("%s lists %s", filter, listed)
		}
	}
}

func a2aCheckOutput(t *testing.T, p *a2aPeer) {
	const schema = `"metadata":{"outputSchema":{"type":["object","array"]}}`
	wrapped := map[a2aDialect]string{a2aOld: `{"value":[1]}`, a2aNew: `[1]`}[p.a2aDialect]
	for result, want := range map[string]string{`{ "n": 12345678901234567890 }`: `{"n":12345678901234567890}`, `[1]`: wrapped} {
		s := p.open(p.stream, a2aMessage(result, "{}", schema)).ends(p.completed, result)
		last := s.raw[len(s.raw)-2]
		streamed, got := a2aResponse{Result: []byte(last)}.event(t).Artifact.Parts[0].Data, p.task(p.get, a2aID(s.task.ID)).Artifacts[0].Parts[1].Data
		if string(streamed) != want || string(got) != want || !strings.Contains(last, `"lastChunk":true`) || strings.Count(strings.Join(s.raw, ""), `"lastChunk":true`) != 1 {
			t.Errorf("%s gave %s, and the stream %q", result, got, s.raw)
		}
	}

	large := `{"text":"` + strings.Repeat("x", 100_000) + `"}`
	s := p.open(p.stream, a2aMessage(large, `{"historyLength":5}`, schema)).ends(p.completed, large)
	if got := p.task(p.get, a2aID(s.task.ID)).Artifacts[0].Parts[1].Data; string(got) != large || !strings.Contains(s.raw[len(s.raw)-1], `"shortened":true`) {
		t.Errorf("a large value gave %d bytes, and ended with %s", len(got), s.raw[len(s.raw)-1])
	}
	p.call(p.send, a2aMessage("{}", "{}", `"metadata":{"outputSchema":{"type":5}}`)).refused(t, -32602, "outputSchema")
}

func a2aCheckHistory(t *testing.T, p *a2aPeer) {
	task := p.task(p.send, a2aMessage("ask", p.wait))
	sent := p.task(p.send, a2aMessage("The third.", `{"blocking":true,"historyLength":2}`, a2aMember("taskId", task.ID)))
	listed := harness.Decode[struct{ Result struct{ Tasks []a2aEvent } }](p.Do(http.MethodPost, p.path, a2aRequest("ListTasks", `{"historyLength":1}`)), http.StatusOK)
	for want, got := range map[string]a2aEvent{
		"":                                 task,
		"|The third.|You said: The third.": sent,
		"|You said: The third.":            listed.Result.Tasks[0],
		"|ask|Step 2. \n\nWhich quarter?|The third.|You said: The third.": p.task(p.get, `{"id":"`+task.ID+`","historyLength":2147483647}`),
	} {
		var said strings.Builder
		for _, message := range got.History {
			said.WriteString("|" + message.text())
		}
		if said.String() != want {
			t.Errorf("got %q, want %q", said.String(), want)
		}
	}
}

func a2aCheckWaitingSubscriber(t *testing.T, p *a2aPeer) {
	waiting := func() *a2aStream {
		s := p.open(p.subscribe, a2aID(p.task(p.send, a2aMessage("ask", "{}")).ID))
		if s.next(); s.task.Status.State != a2aInputRequired {
			t.Fatalf("got %q", s.raw)
		}
		s.text = s.task.result()
		return s
	}
	answered := waiting()
	p.task(p.send, a2aMessage("The third.", "{}", a2aMember("taskId", answered.task.ID)))
	if answered.ends(p.completed, "You said: The third."); !answered.dequeued || !strings.Contains(answered.raw[1], `"pendingInteraction":null`) {
		t.Errorf("got %q", answered.raw)
	}
	canceled := waiting()
	p.task(p.cancel, a2aID(canceled.task.ID))
	canceled.ends(p.canceled, "")
}
