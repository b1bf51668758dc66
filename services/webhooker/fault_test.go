package webhooker

import (
	"bytes"
	"net/http"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
)

func TestNeitherShutdownNorWaitingForASlotUsesUpAnAttempt(t *testing.T) {
	t.Parallel()
	r := newRig(t, natstest.Start(t, 1), "[1h]")
	url, requests := receiver(t)
	// Some are in flight, and the rest in line.
	m, turns := r.mission(url, ""), perEndpoint*3
	for range turns {
		m.complete("done")
	}
	stop := r.start()
	for range perEndpoint {
		receive(t, requests)
	}
	// The same organization and server: only the endpoint differs.
	r.mission(url+"/healthy", "").complete("healthy")
	if got := answer(t, requests, http.StatusOK); !bytes.Contains(got.body, []byte("healthy")) {
		t.Fatalf("a full endpoint got another request: %s", got.body)
	}
	stop()

	r.start()
	for range turns {
		answer(t, requests, http.StatusOK)
	}
	for turn := range uint32(turns) {
		if first := m.await(turn+1, attempted); first.GetAttempt().GetStatus() != http.StatusOK {
			t.Errorf("turn %d: the first recorded attempt is %v", turn+1, first.GetAttempt())
		}
	}
}

func TestASlowAttemptKeepsItsJobFromOtherInstances(t *testing.T) {
	t.Parallel()
	r := newRig(t, natstest.Start(t, 1), "")
	url, requests := receiver(t)
	r.start()
	m := r.mission(url, "")
	m.complete("done")
	slow := receive(t, requests)
	r.start()
	r.start()
	select {
	case <-requests:
		t.Error("the delivery was sent again while in flight")
	case <-time.After(lease + 2*time.Second):
	}
	slow.answer <- http.StatusOK
}

func TestAnAttemptIsRecordedAfterAnOutageOfNATS(t *testing.T) {
	t.Parallel()
	r := newRig(t, natstest.Start(t, 1), "[1ms]")
	url, requests := receiver(t)
	r.start()
	m := r.mission(url, "")
	m.complete("done")
	first := receive(t, requests)
	r.cluster.Stop(0)
	first.answer <- http.StatusTeapot
	r.cluster.Restart(0)
	answer(t, requests, http.StatusOK)
	if last := m.await(1, settled).GetDelivery(); last.GetAttempts() != 2 || last.GetDeliveredAt() == nil {
		t.Errorf("ended as %v", last)
	}
}

// A restore may bring back the streams without their queues.
func TestQueuesThatBeginAgainRepeatNothingThatWasRecorded(t *testing.T) {
	t.Parallel()
	r := newRig(t, natstest.Start(t, 1), "")
	url, requests := receiver(t)
	s, err := newService(t.Context(), r.options())
	if err != nil {
		t.Fatal(err)
	}
	r.start()
	m := r.mission(url, "")
	m.complete("first")
	answer(t, requests, http.StatusOK)
	last := m.await(1, settled)

	ending, err := r.log.Partition(0).Last(t.Context(), m.agent.LaneSubject(1, events.ClassEnded))
	if err != nil || s.open(t.Context(), ending) != nil {
		t.Fatal("the ending could not be taken again", err)
	}
	for _, stream := range []string{"HOUSTON_LOG_0", "HOUSTON_DELIVERIES"} {
		reply, err := r.log.Conn.Request("$JS.API.CONSUMER.DELETE."+stream+"."+jobs.Webhookers, nil, patience)
		if err != nil || !bytes.Contains(reply.Data, []byte(`"success":true`)) {
			t.Fatal("the queue was not deleted", reply, err)
		}
	}
	m.complete("second")
	if got := answer(t, requests, http.StatusOK); !bytes.Contains(got.body, []byte("second")) {
		t.Errorf("sent again: %s", got.body)
	}
	m.await(2, settled)
	if head, err := deliveries.Head(t.Context(), r.log, m.key(1)); head.Position != last.Position || len(requests) != 0 {
		t.Errorf("turn 1 went on to %v, %v", head, err)
	}
}

func TestDamageFailsOneDelivery(t *testing.T) {
	t.Parallel()
	r := newRig(t, natstest.Start(t, 1), "")
	url, requests := receiver(t)
	damaged := r.mission(url, "")
	if _, err := r.log.Conn.Request(layout.WriteSubject(damaged.key(1).Subject()), []byte("not JSON"), patience); err != nil {
		t.Fatal(err)
	}
	r.start()
	r.mission(url, "").complete("sound")
	answer(t, requests, http.StatusOK)
	if _, lastError, err := deliveries.State(t.Context(), r.log, damaged.agent, damaged.id, 1); lastError != "the delivery's record at position 1 of the log is unreadable" {
		t.Errorf("got %q, %v", lastError, err)
	}
}
