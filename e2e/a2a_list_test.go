package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

type a2aPage struct {
	Tasks               []a2aEvent
	NextPageToken       *string
	PageSize, TotalSize int
}

// list requires a page to hold the given tasks in order, out of a total.
func (p *a2aPeer) list(params string, total int, want ...string) (page a2aPage) {
	p.T.Helper()
	response := p.call("ListTasks", params)
	err := json.Unmarshal(response.Result, &page)
	same := slices.EqualFunc(page.Tasks, want, func(task a2aEvent, id string) bool { return task.ID == id })
	if err != nil || !same || page.TotalSize != total || page.Tasks == nil || page.NextPageToken == nil {
		p.T.Fatalf("%s: got %.1000s %s, want %q of %d", params, response.Result, response.Error.Message, want, total)
	}
	return page
}

func a2aCheckList(t *testing.T, p *a2aPeer) {
	p.list("{}", 0)
	a := p.task(p.send, a2aMessage("hello", "{}"))
	b := p.task(p.send, a2aMessage("fail", "{}"))
	c := p.task(p.send, a2aMessage("recall", "{}", a2aMember("contextId", a.ContextID)))
	p.Reply(p.mission(a.ID), "hold on") // The oldest is now the last to have changed.

	first := p.list(`{"pageSize":2}`, 3, a.ID, c.ID)
	last := p.list(`{"pageSize":2,"pageToken":"`+*first.NextPageToken+`"}`, 3, b.ID)
	if first.PageSize != 2 || first.Tasks[1].Artifacts != nil || *last.NextPageToken != "" {
		t.Errorf("got %+v, then %+v", first, last)
	}
	if got := p.list(`{"status":"TASK_STATE_COMPLETED","includeArtifacts":true}`, 1, c.ID); got.Tasks[0].result() != "I remember" {
		t.Errorf("with artifacts, got %+v", got)
	}
	if got := p.list(`{"status":"TASK_STATE_FAILED"}`, 1, b.ID); !strings.Contains(got.Tasks[0].Status.Message.text(), "no such luck") {
		t.Errorf("a failed task is %+v", got)
	}
	p.list(`{"status":"TASK_STATE_WORKING"}`, 1, a.ID)
	p.list(`{"status":"TASK_STATE_REJECTED"}`, 0)
	p.list(`{"contextId":"`+a.ContextID+`"}`, 2, a.ID, c.ID)
	p.list(`{"statusTimestampAfter":"`+c.Status.Timestamp+`"}`, 2, a.ID, c.ID)
	p.call("ListTasks", `{"pageToken":"mine"}`).refused(t, -32602, "page token")
}
