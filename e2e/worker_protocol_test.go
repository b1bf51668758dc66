package e2e

import (
	"bytes"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/pkg/api"
)

func TestAWorkersWriteIsStoredOnceWhicheverRunnerGetsIt_Long(t *testing.T) {
	t.Parallel()
	d := harness.Deploy(t, 1, "")
	server, runner := d.Gateway(), d.Runner()
	w := newBareWorker(t, server.Client).beat()
	mission := server.Start(w.agent, "go")
	turn := w.take()
	first := turn.store(saying("one ", "", 1), stepStart(1))
	second := turn.store(saying("two", callID(1), 0))
	again := func() {
		t.Helper()
		for _, write := range []*workerv1.Write{second, first} {
			if status := turn.send(write).GetStatus(); status != workerv1.Status_STATUS_OK {
				t.Fatalf("a repeat got %v", status)
			}
		}
	}
	again()
	runner.Kill()
	runner = d.Runner()
	again()
	runner.Stop()
	d.Runner()
	// As if the runner had died within this write: only its new part is stored.
	second.Entries = append(second.Entries, stepEnd(1, "1"))
	again()
	turn.finish("done")

	frames := server.Events(mission, 0).Rest()
	if got := typesOf(frames); got != "[user text tool_start text tool_end done]" || harness.Fold(t, frames) != "one two" {
		t.Errorf("the stream has %s", got)
	}
}

func TestASilentWorkerIsFencedAndFiveFailTheTurn_Long(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "")
	w := newBareWorker(t, server.Client).beat()
	mission := server.Start(w.agent, "go")
	silent := w.take()
	silent.store(saying("kept ", "", 1), stepStart(1), saying("taken back", callID(1), 0))
	w.leases.Clear()
	next := w.take()
	if status := silent.send(&workerv1.Write{Entries: []*workerv1.Entry{stepEnd(1, "1")}}).GetStatus(); status != workerv1.Status_STATUS_GONE {
		t.Errorf("the first worker's write got %v", status)
	}
	if next.GetOutputs() != 1 || next.GetJournalLength() != 1 || next.GetRunId() != silent.GetRunId() {
		t.Errorf("the second worker got %v", next.Assignment)
	}
	next.store(stepStart(1), saying("anew", callID(1), 0))
	for range 3 {
		w.leases.Clear()
		w.take()
	}
	w.leases.Clear()
	frames := server.Events(mission, 0).Rest()
	if got := frames[len(frames)-1].Mission.Error; !strings.Contains(got, "5 workers stopped") || harness.Fold(t, frames) != "kept anew" {
		t.Errorf("the mission failed with %q, and its text is %q", got, harness.Fold(t, frames))
	}
}

func TestWorkerProtocol(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "")
	begin := func(t *testing.T, flags ...string) (*harness.Client, api.Mission, *bareTurn) {
		t.Parallel()
		c := *server.Client
		c.T = t
		w := newBareWorker(t, &c, flags...).beat()
		return &c, c.Start(w.agent, "go"), w.take()
	}

	t.Run("a token reaches no turn of another pool", func(t *testing.T) {
		c, mission, turn := begin(t)
		other := newBareWorker(t, c)
		_, err := other.rpc.Poll(t.Context(), connect.NewRequest(&workerv1.PollRequest{Pool: turn.pool, Room: 1}))
		if connect.CodeOf(err) != connect.CodePermissionDenied {
			t.Errorf("its poll got %v", err)
		}
		write := &workerv1.Write{Lease: turn.GetLease(), Number: 1, Then: &workerv1.Write_Result{Result: "stolen"}}
		answer, err := other.rpc.Write(t.Context(), connect.NewRequest(&workerv1.WriteRequest{Writes: []*workerv1.Write{write}}))
		if err != nil || answer.Msg.GetReceipts()[0].GetStatus() == workerv1.Status_STATUS_OK {
			t.Errorf("its write got %v, %v", answer, err)
		}
		if turn.finish("own"); c.Finish(mission).Result != "own" {
			t.Errorf("the mission is %+v", c.Get(mission))
		}
	})

	t.Run("a stream resumes within a write, which is one message", func(t *testing.T) {
		c, mission, turn := begin(t)
		used := &workerv1.Entry{Body: &workerv1.Entry_Usage{Usage: &workerv1.Usage{InputTokens: 7}}, Step: callID(1)}
		turn.store(stepStart(1), saying("a", callID(1), 0), used, stepEnd(1, "1"), saying("b", "", 1))
		live := c.Events(mission, 4)
		turn.finish("")
		for _, frames := range [][]api.Frame{live.Rest(), c.Events(mission, 4).Rest()} {
			if got := typesOf(frames); got != "[usage tool_end text done]" || frames[0].Seq != 5 || frames[3].Seq != 8 || frames[3].Mission.Usage.ContextTokens != 7 {
				t.Errorf("after id 4, the stream has %+v", frames)
			}
		}
	})

	t.Run("a held end is stored with nothing to follow it, and only once", func(t *testing.T) {
		c, mission, turn := begin(t)
		turn.store(stepStart(1))
		turn.send(&workerv1.Write{Entries: []*workerv1.Entry{stepEnd(1, "1")}, Hold: true})
		frames := c.Events(mission, 0)
		frames.Until(api.FrameToolEnd)
		turn.store(stepEnd(1, "1"), stepStart(2))
		turn.send(&workerv1.Write{Entries: []*workerv1.Entry{stepEnd(2, "2")}, Hold: true})
		turn.send(&workerv1.Write{Entries: []*workerv1.Entry{stepEnd(2, "2")}, Then: &workerv1.Write_Release{Release: &workerv1.Release{}}})
		turn = turn.take()
		turn.finish("")
		if got := typesOf(frames.Rest()); turn.ends() != "[1=1 2=2]" || got != "[user tool_start tool_end tool_start tool_end done]" {
			t.Errorf("the journal has %s, and the stream %s", turn.ends(), got)
		}
	})

	t.Run("a request of too many objects is refused before it is decoded", func(t *testing.T) {
		_, _, turn := begin(t)
		write := &workerv1.Write{Lease: turn.GetLease(), Number: 1, Entries: slices.Repeat([]*workerv1.Entry{{}}, 100_000)}
		_, err := turn.rpc.Write(t.Context(), connect.NewRequest(&workerv1.WriteRequest{Writes: []*workerv1.Write{write}}))
		if connect.CodeOf(err) != connect.CodeInvalidArgument {
			t.Errorf("the write got %v", err)
		}
		turn.store(stepStart(1), stepEnd(1, `["\\"`+strings.Repeat(",{}", 200_000)+"]"))
	})

	t.Run("a cancel ends the lease", func(t *testing.T) {
		c, mission, turn := begin(t)
		c.Cancel(mission)
		beat := &workerv1.HeartbeatRequest{Pool: turn.pool, WorkerId: "w", Leases: []string{turn.GetLease(), "no lease"}}
		answer, err := turn.rpc.Heartbeat(t.Context(), connect.NewRequest(beat))
		if err != nil || len(answer.Msg.GetGone()) != 2 || turn.send(&workerv1.Write{Entries: []*workerv1.Entry{stepStart(1)}}).GetStatus() != workerv1.Status_STATUS_GONE {
			t.Errorf("the heartbeat got %v, %v", answer, err)
		}
	})

	t.Run("limits.seconds stops the turn", func(t *testing.T) {
		c, mission, _ := begin(t, "--max-seconds", "1")
		if got := c.Finish(mission).Error; !strings.Contains(got, "limits.seconds of 1") {
			t.Errorf("the mission failed with %q", got)
		}
	})

	t.Run("large results and files pass a stock NATS", func(t *testing.T) {
		c, mission, turn := begin(t)
		large, content := `"`+strings.Repeat("x", 3<<20)+`"`, bytes.Repeat([]byte{0, 255, 7}, 1<<20)
		turn.store(stepStart(1), stepEnd(1, large), stepStart(2), stepEnd(2, "2"))
		turn.send(&workerv1.Write{Then: &workerv1.Write_ChangeFile{ChangeFile: &workerv1.FileChange{Path: "a/b.bin", Content: content}}})
		turn.send(&workerv1.Write{Then: &workerv1.Write_Release{Release: &workerv1.Release{}}})
		turn = turn.take()
		if turn.ends() != "[1="+large+" 2=2]" || !bytes.Equal(turn.read(&workerv1.ReadRequest{What: &workerv1.ReadRequest_File{File: "a/b.bin"}}).GetContent(), content) {
			t.Error("the journal or the file came back changed")
		}
		refused := turn.send(&workerv1.Write{Then: &workerv1.Write_ChangeFile{ChangeFile: &workerv1.FileChange{Path: "absent", Remove: true}}}).GetRefusal()
		if turn.finish(""); !refused.GetNotFound() || fmt.Sprint(c.Finish(mission).Files) != "&{[a/b.bin] []}" {
			t.Errorf("the removal got %v, and the mission has the files %v", refused, c.Get(mission).Files)
		}
	})

	t.Run("a sleep ends a race with a signal, which then still counts", func(t *testing.T) {
		c, mission, turn := begin(t)
		signal := &workerv1.Wait{Id: callID(1), Kind: &workerv1.Wait_Signal{Signal: &workerv1.Signal{Name: "Paid"}}}
		turn.suspend(signal, sleepWait(2, 3600), sleepWait(3, 0.2))
		if turn = turn.take(); turn.ends() != "[3=null]" {
			t.Fatalf("the journal has %s", turn.ends())
		}
		turn.suspend(signal, sleepWait(2, 3600))
		c.Do(http.MethodPost, harness.Path(mission)+"/signals/paid", "12345678901234567890")
		if turn = turn.take(); turn.ends() != "[3=null 1=12345678901234567890]" {
			t.Errorf("the journal has %s", turn.ends())
		}
	})

	t.Run("a wait that is over at once needs no suspension", func(t *testing.T) {
		c, mission, turn := begin(t)
		turn.suspend(sleepWait(1, -5), &workerv1.Wait{Id: callID(2), Kind: &workerv1.Wait_Delegate{Delegate: &workerv1.Child{Agent: "nobody", Input: "x"}}})
		turn = turn.take()
		turn.finish("")
		if got := typesOf(c.Events(mission, 0).Rest()); turn.ends() != "[2=DelegateFailed 1=null]" || strings.Contains(got, "waiting") {
			t.Errorf("the journal has %s, and the stream %s", turn.ends(), got)
		}
	})

	t.Run("one run spans its approvals, and the next message begins another", func(t *testing.T) {
		c, mission, turn := begin(t)
		run := turn.GetRunId()
		turn.store(stepStart(1), stepEnd(1, "1"), saying("Found.", "", 1))
		turn.suspend(approveWait(2), approveWait(3))
		c.Finish(mission)
		c.Do(http.MethodPost, harness.Path(mission)+"/messages", harness.JSON(api.MessageRequest{Input: "only one", Approvals: []api.Approval{{ID: callID(3), Approved: true}}}))
		turn = turn.take()
		said := turn.read(&workerv1.ReadRequest{What: &workerv1.ReadRequest_Messages{}}).GetMessages()
		if turn.ends() != "[1=1 2=false 3=true]" || turn.GetRunId() != run || turn.GetInput() != "go" || turn.GetOutputs() != 1 || len(said) != 1 {
			t.Errorf("the worker got %v, and the messages %v", turn.Assignment, said)
		}
		turn.finish("paid")
		c.Finish(mission)
		c.Reply(mission, "again")
		turn = turn.take()
		history := turn.read(&workerv1.ReadRequest{What: &workerv1.ReadRequest_History{}}).GetMessages()
		if turn.GetRunId() == run || turn.GetJournalLength() != 0 || len(history) != 4 || history[0].GetContent() != "go" || history[3].GetContent() != "paid" {
			t.Errorf("the worker got %v, and the history %v", turn.Assignment, history)
		}
	})

	entries := func(list ...*workerv1.Entry) *workerv1.Write { return &workerv1.Write{Entries: list} }
	waits := func(list ...*workerv1.Wait) *workerv1.Write {
		return &workerv1.Write{Then: &workerv1.Write_Suspend{Suspend: &workerv1.Suspend{Waits: list}}}
	}
	for cause, write := range map[string]*workerv1.Write{
		"not open":           entries(stepStart(1), stepEnd(1, "1"), stepEnd(1, "2")),
		"that has ended":     entries(stepStart(1), stepEnd(1, "1"), stepStart(1)),
		"is not JSON":        entries(stepStart(1), stepEnd(1, "NaN")),
		"over 4 MiB":         entries(stepStart(1), stepEnd(1, strings.Repeat("1", 4<<20+1))),
		"lowercase hex":      entries(&workerv1.Entry{Body: &workerv1.Entry_Start{Start: &workerv1.Start{Id: "x", Name: "x"}}}),
		"has not started":    entries(saying("x", callID(1), 0)),
		"does not know":      entries(&workerv1.Entry{}),
		"1 to 1000 waits":    waits(),
		"of another call":    waits(sleepWait(1, 9), sleepWait(1, 9)),
		"at most 366 days":   waits(sleepWait(1, math.Inf(1))),
		"is not a number":    waits(sleepWait(1, math.NaN())),
		"a question must be": waits(&workerv1.Wait{Id: callID(1)}),
	} {
		t.Run("the turn fails with "+cause, func(t *testing.T) {
			c, mission, turn := begin(t)
			if status, got := turn.send(write).GetStatus(), c.Finish(mission).Error; status != workerv1.Status_STATUS_GONE || !strings.Contains(got, cause) {
				t.Errorf("the write got %v, and the mission failed with %q", status, got)
			}
		})
	}
}

func TestATurnWithNoWorkerSaysSoAndLeavesItsSlot(t *testing.T) {
	t.Parallel()
	d := harness.Deploy(t, 1, "")
	server := d.Gateway()
	d.Runner("--max-turns", "1")
	w := newBareWorker(t, server.Client)
	mission := server.Start(w.agent, "go")
	if frame := server.Events(mission, 0).Until(api.FrameWaiting); string(frame.Data) != `{"kind":"worker","name":"`+w.pool+`"}` {
		t.Errorf("the frame has %s", frame.Data)
	}
	if echoed := server.Finish(server.Start(server.Echo(), "meanwhile")); echoed.Status != api.Completed {
		t.Errorf("another mission is %+v", echoed)
	}
	if w.beat().take().finish("late"); server.Finish(mission).Result != "late" {
		t.Errorf("the mission is %+v", server.Get(mission))
	}
}

func TestTurnsThatWaitForAPollDoNotShutOutOneThatAWorkerHas_Long(t *testing.T) {
	t.Parallel()
	d := harness.Deploy(t, 1, "")
	server, runner := d.Gateway(), d.Runner("--max-turns", "1")
	w := newBareWorker(t, server.Client, "--concurrency", "2").beat()
	first := server.Start(w.agent, "first")
	turn := w.take()
	turn.store(stepStart(1))
	runner.Kill()
	// This one comes before the first's job is delivered again, and takes the only slot. The worker is full, and does not poll.
	second := server.Start(w.agent, "second")
	d.Runner("--max-turns", "1")
	turn.store(stepEnd(1, "1"))
	turn.finish("one")
	w.take().finish("two")
	if got := server.Finish(first).Result + server.Finish(second).Result; got != "onetwo" {
		t.Errorf("the results are %q", got)
	}
}
