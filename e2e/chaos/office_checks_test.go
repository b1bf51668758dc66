//go:build chaos

package chaos

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/pkg/api"
)

// checkAttachments holds if each program found its own file, whole.
func checkAttachments(h *history) (found findings) {
	for _, f := range h.office.filings {
		outlived := f.ending.Status == api.Failed && strings.Contains(f.ending.Error, "runners stopped while running this turn")
		if got := strings.Join(strings.Fields(f.ending.Result), " "); got != fmt.Sprint(f.lines, " ", f.mark) && !outlived {
			found.add("the program that was sent %d lines of %s found %q, and is %s: %s", f.lines, f.mark, got, f.ending.Status, f.ending.Error)
		}
	}
	return found
}

// checkErasures holds if what was deleted is gone from every answer and every stream, and all else is still there.
func checkErasures(h *history) (found findings) {
	for _, f := range h.office.filings {
		switch {
		case f.erased && (f.lastRead.status != http.StatusNotFound || (f.readAgain.status != http.StatusNotFound && h.asOf(0, f.readAgain) >= f.erasedAt)):
			found.add("%s was deleted, and reads got %d and %d", f.mark, f.readAgain.status, f.lastRead.status)
		case f.lingers():
			found.add("%s was deleted, and is in the log: %t, and among the blobs: %t", f.mark, f.inLog, f.inBlobs)
		case !f.erased && (f.lastRead.status != http.StatusOK || !f.inLog || !f.inBlobs):
			found.add("%s was kept, and a read got %d; it is in the log: %t, and among the blobs: %t", f.mark, f.lastRead.status, f.inLog, f.inBlobs)
		}
	}
	if h.office.counted != len(h.office.filings) {
		found.add("the usage has %d of %d missions, erased or not", h.office.counted, len(h.office.filings))
	}
	return found
}

// checkBudgets holds if each call that gave a reply is booked, none is booked twice, and a scope was refused neither early nor late.
func checkBudgets(h *history) (found findings) {
	for _, s := range h.office.spendings {
		switch {
		case s.booked < float64(s.completed) || s.booked > float64(s.calls):
			found.add("%s has $%v booked, for %d replies to %d calls", s.scope, s.booked, s.completed, s.calls)
		case s.refused && s.booked < scopeBudget:
			found.add("%s was refused with $%v spent", s.scope, s.booked)
		case s.completed > scopeBudget+1:
			found.add("%s got %d replies, which is over one past its budget", s.scope, s.completed)
		}
	}
	return found
}

// officeWork is what must have happened in a run that has an office.
var officeWork = []string{"files sent inline", "files uploaded", "missions erased", "missions kept", "budgets spent"}

func (t tally) countOffice(o *office) {
	for _, f := range o.filings {
		t.count("office: files sent inline", f.lines == linesInline)
		t.count("office: files uploaded", f.lines == linesUploaded)
		t.count("office: files sent again", f.inDoubt)
		t.count("office: missions erased", f.erased)
		t.count("office: missions kept", !f.erased)
	}
	for _, s := range o.spendings {
		t.count("office: budgets spent", s.refused)
		t["office: calls that gave no reply"] += s.calls - s.completed
	}
}

func TestTheOfficesChecksJudgeHistories(t *testing.T) {
	for name, spoil := range map[string]func(kept, erased *filing, s *spending){
		"":                    func(_, _ *filing, _ *spending) {},
		"half a file":         func(kept, _ *filing, _ *spending) { kept.ending.Result = "1 a" },
		"a file lost":         func(kept, _ *filing, _ *spending) { kept.inBlobs = false },
		"a file left":         func(_, erased *filing, _ *spending) { erased.inBlobs = true },
		"text left":           func(_, erased *filing, _ *spending) { erased.inLog, erased.inDoubt = true, true },
		"shown after delete":  func(_, erased *filing, _ *spending) { erased.readAgain.status = http.StatusOK },
		"a call not booked":   func(_, _ *filing, s *spending) { s.completed = 4 },
		"a call booked twice": func(_, _ *filing, s *spending) { s.booked = 5 },
		"refused early":       func(_, _ *filing, s *spending) { s.completed, s.booked = 2, 2 },
		"refused late":        func(_, _ *filing, s *spending) { s.completed, s.calls, s.booked = 5, 5, 5 },
	} {
		gone := request{status: http.StatusNotFound}
		kept := &filing{mark: "a", lines: 2, ending: api.Mission{Result: "  2 a\n"}, lastRead: request{status: http.StatusOK}, inLog: true, inBlobs: true}
		erased := &filing{mark: "b", lines: 2, ending: api.Mission{Result: "2 b"}, erased: true, readAgain: gone, lastRead: gone}
		spent := &spending{completed: 3, refused: true, calls: 4, booked: 3}
		spoil(kept, erased, spent)
		h := &history{office: &office{filings: []*filing{kept, erased}, spendings: []*spending{spent}, counted: 2}}
		if found := len(checkAttachments(h)) + len(checkErasures(h)) + len(checkBudgets(h)); (found == 0) != (name == "") {
			t.Errorf("%q gave %d findings", name, found)
		}
	}
}
