package e2e

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/gen/workerv1/workerv1connect"
	"github.com/houston/houston/pkg/api"
)

// bareWorker speaks the protocol by hand, so that it can send what no SDK would.
type bareWorker struct {
	t           *testing.T
	rpc         workerv1connect.WorkerServiceClient
	pool, agent string
	token       string
	// leases are those that its heartbeats name.
	leases *sync.Map
}

type bearerTransport string

func (token bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

// newBareWorker makes a pool, and an agent on it.
func newBareWorker(t *testing.T, c *harness.Client, flags ...string) *bareWorker {
	w := &bareWorker{t: t, pool: "pool-" + ids.New(ids.Short), leases: &sync.Map{}}
	w.agent = c.CreateAgent(w.pool, append(flags, "--worker", w.pool)...)
	w.token = harness.Command[struct{ Token string }](c, "worker", "token", "--pool", w.pool).Token
	return w.through(c.URL)
}

// through is the same worker, on the gateway at a URL.
func (w bareWorker) through(url string) *bareWorker {
	w.rpc = workerv1connect.NewWorkerServiceClient(&http.Client{Transport: bearerTransport(w.token)}, url, connect.WithProtoJSON())
	return &w
}

// beat sends heartbeats until the test ends.
func (w *bareWorker) beat() *bareWorker {
	ctx := w.t.Context()
	go func() {
		for ticks := time.Tick(time.Second / 2); ctx.Err() == nil; <-ticks {
			beat := &workerv1.HeartbeatRequest{Pool: w.pool, WorkerId: "bare"}
			for lease := range w.leases.Range {
				beat.Leases = append(beat.Leases, lease.(string))
			}
			_, _ = w.rpc.Heartbeat(ctx, connect.NewRequest(beat))
		}
	}()
	return w
}

type bareTurn struct {
	*bareWorker
	*workerv1.Assignment
	number uint32
}

func (w *bareWorker) take() *bareTurn {
	w.t.Helper()
	var taken []*workerv1.Assignment
	harness.Eventually(w.t, "a turn is assigned", func() bool {
		if answer, err := w.rpc.Poll(w.t.Context(), connect.NewRequest(&workerv1.PollRequest{Pool: w.pool, Room: 1})); err == nil {
			taken = answer.Msg.GetAssignments()
		}
		return len(taken) > 0
	})
	w.leases.Store(taken[0].GetLease(), nil)
	return &bareTurn{bareWorker: w, Assignment: taken[0]}
}

// send repeats a write until it is stored or gone. One with no number gets the next.
func (b *bareTurn) send(write *workerv1.Write) (receipt *workerv1.Receipt) {
	b.t.Helper()
	if write.Lease = b.GetLease(); write.GetNumber() == 0 {
		b.number++
		write.Number = b.number
	}
	harness.Eventually(b.t, "a write is answered", func() bool {
		answer, err := b.rpc.Write(context.Background(), connect.NewRequest(&workerv1.WriteRequest{Writes: []*workerv1.Write{write}}))
		if err == nil {
			receipt = answer.Msg.GetReceipts()[0]
		}
		return err == nil && receipt.GetStatus() != workerv1.Status_STATUS_RETRY
	})
	return receipt
}

func (b *bareTurn) store(entries ...*workerv1.Entry) *workerv1.Write {
	b.t.Helper()
	write := &workerv1.Write{Entries: entries}
	if status := b.send(write).GetStatus(); status != workerv1.Status_STATUS_OK {
		b.t.Fatalf("the write got %v", status)
	}
	return write
}

func (b *bareTurn) finish(result string) {
	b.send(&workerv1.Write{Then: &workerv1.Write_Result{Result: result}})
}

func (b *bareTurn) suspend(waits ...*workerv1.Wait) {
	b.send(&workerv1.Write{Then: &workerv1.Write_Suspend{Suspend: &workerv1.Suspend{Waits: waits}}})
}

func (b *bareTurn) read(request *workerv1.ReadRequest) *workerv1.ReadResponse {
	b.t.Helper()
	request.Lease = b.GetLease()
	answer, err := b.rpc.Read(b.t.Context(), connect.NewRequest(request))
	if err != nil {
		b.t.Fatal(err)
	}
	return answer.Msg
}

// ends is the journal's outcomes, each as the call's number and its result or the type of its failure.
func (b *bareTurn) ends() string {
	records := b.GetJournal()
	for len(records) < int(b.GetJournalLength()) {
		records = append(records, b.read(&workerv1.ReadRequest{What: &workerv1.ReadRequest_Journal{Journal: uint32(len(records))}}).GetJournal()...)
	}
	var ends []string
	for _, record := range records {
		if end := record.GetEnd(); end != nil {
			ends = append(ends, end.GetId()[ids.Long-1:]+"="+end.GetResult()+end.GetFailure().GetType())
		}
	}
	return fmt.Sprint(ends)
}

func callID(number int) string { return fmt.Sprintf("%032x", number) }

func stepStart(number int) *workerv1.Entry {
	return &workerv1.Entry{Body: &workerv1.Entry_Start{Start: &workerv1.Start{Id: callID(number), Name: "step"}}}
}

func stepEnd(number int, result string) *workerv1.Entry {
	return &workerv1.Entry{Body: &workerv1.Entry_End{End: &workerv1.End{Id: callID(number), Result: result}}}
}

func saying(text, step string, output uint32) *workerv1.Entry {
	return &workerv1.Entry{Body: &workerv1.Entry_Text{Text: text}, Step: step, Output: output}
}

func sleepWait(number int, seconds float64) *workerv1.Wait {
	return &workerv1.Wait{Id: callID(number), Kind: &workerv1.Wait_Sleep{Sleep: &workerv1.Sleep{Length: &workerv1.Sleep_Seconds{Seconds: seconds}}}}
}

func typesOf(frames []api.Frame) string {
	var types []api.FrameType
	for _, frame := range frames {
		types = append(types, frame.Type)
	}
	return fmt.Sprint(types)
}
