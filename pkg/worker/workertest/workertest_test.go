package workertest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/pkg/worker"
	"github.com/houston/houston/pkg/worker/workertest"
)

func nothing(context.Context, int) error { return nil }

func TestCrashesComeAtEveryPoint(t *testing.T) {
	t.Parallel()
	agent := func(ctx context.Context, turn *worker.Turn) (string, error) {
		look := func(ctx context.Context, _ int) error { return turn.Text(ctx, "found ") }
		return "done", errors.Join(turn.Text(ctx, "one "), worker.Do(ctx, "look", look, 0, worker.Idempotent()), worker.Do(ctx, "pay", nothing, 0), turn.Text(ctx, "two"))
	}
	var got []string
	for outcome := range workertest.Crashes(t, agent, workertest.Script{}) {
		class, _, _ := strings.Cut(outcome.Error, ":")
		got = append(got, fmt.Sprintf("%s: %v %s%s", outcome.Crash, outcome.Runs, outcome.Result, class))
		if outcome.Text != "one found two" {
			t.Errorf("%s: the text is %q", outcome.Crash, outcome.Text)
		}
	}
	want := `: map[look:1 pay:1] done
before the start of "look" was stored: map[look:2 pay:1] done
after the start of "look" was stored: map[look:2 pay:1] done
before the outcome of "look" was stored: map[look:2 pay:1] done
after the outcome of "look" was stored: map[look:1 pay:1] done
before the start of "pay" was stored: map[look:1 pay:1] done
after the start of "pay" was stored: map[look:1] OutcomeUnknown
before the outcome of "pay" was stored: map[look:1 pay:1] OutcomeUnknown
after the outcome of "pay" was stored: map[look:1 pay:1] done`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestTheScriptAnswersEachKindOfWait(t *testing.T) {
	t.Parallel()
	got := workertest.Run(t, func(ctx context.Context, turn *worker.Turn) ([]any, error) {
		approved, err1 := turn.Approve(ctx, "refund", map[string]int{"amount": 10})
		answer, err2 := turn.Ask(ctx, "Which?")
		paid, err3 := worker.WaitForSignal[int](ctx, "paid", 0)
		_, late := worker.WaitForSignal[int](ctx, "paid", time.Hour)
		child, err4 := turn.Delegate(ctx, "clerk", "file it")
		_, refused := turn.Delegate(ctx, "boss", "sign it")
		return []any{approved, answer, paid, errors.Is(late, worker.ErrSignalTimeout), child, errors.Is(refused, worker.ErrDelegateFailed)},
			errors.Join(err1, err2, err3, err4, turn.Sleep(ctx, 72*time.Hour))
	}, workertest.Script{
		Approvals: map[string]bool{"refund": true}, Answers: map[string]string{"Which?": "red"}, Signals: map[string][]json.RawMessage{"paid": {[]byte("7")}},
		Delegate: func(agent, input string) (string, error) {
			return agent + ": " + input, map[string]error{"boss": errors.New("away")}[agent]
		},
	})
	if got.Result != `[true,"red",7,true,"clerk: file it",true]` || got.Waited != 73*time.Hour {
		t.Errorf("got %+v", got)
	}
}

func TestTheScriptGivesTheTurnWhatItReads(t *testing.T) {
	t.Parallel()
	script := workertest.Script{
		History: []worker.Message{{Role: "user", Content: "hi"}}, Messages: []string{"hurry"},
		Attachments: map[string][]byte{"a.pdf": []byte("A")}, Files: map[string][]byte{"old.txt": []byte("O")},
	}
	agent := func(ctx context.Context, turn *worker.Turn) ([]any, error) {
		history, err1 := turn.History(ctx)
		said, err2 := turn.Messages(ctx)
		more, err3 := turn.Messages(ctx)
		attached, err4 := turn.Attachments[0].Read(ctx)
		old, err5 := turn.Files.Read(ctx, "old.txt")
		err6 := errors.Join(turn.Files.Write(ctx, "new.txt", append(old, attached...)), turn.Files.Remove(ctx, "old.txt"))
		_, missing := turn.Files.Read(ctx, "old.txt")
		files, err7 := turn.Files.List(ctx)
		return []any{history, said, more, errors.Is(missing, fs.ErrNotExist), files},
			errors.Join(err1, err2, err3, err4, err5, err6, err7, turn.Warn(ctx, "careful"), turn.Usage(ctx, worker.Usage{InputTokens: 3}))
	}
	for got := range workertest.Crashes(t, agent, script) {
		if got.Result != `[[{"role":"user","content":"hi"}],["hurry"],[],true,[{"path":"new.txt","size":2}]]` ||
			!reflect.DeepEqual(got.Files, map[string][]byte{"new.txt": []byte("OA")}) || len(got.Warnings) != 1 || got.Usage.InputTokens != 3 {
			t.Errorf("got %+v", got)
		}
	}
}

// failing notes why a test would have failed.
type failing struct {
	testing.TB
	why chan string
}

func (f failing) Fatal(args ...any) {
	f.why <- fmt.Sprint(args...)
	runtime.Goexit()
}

func TestAWaitWithNoAnswerFailsTheTest(t *testing.T) {
	t.Parallel()
	inner := failing{t, make(chan string, 1)}
	go func() {
		defer close(inner.why)
		workertest.Run(inner, func(ctx context.Context, turn *worker.Turn) (bool, error) { return turn.Approve(ctx, "refund", nil) }, workertest.Script{})
	}()
	if why := <-inner.why; !strings.Contains(why, `the approval "refund"`) {
		t.Errorf("it failed with %q", why)
	}
}
