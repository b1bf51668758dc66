package follow

import (
	"errors"
	"strconv"
	"testing"

	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// storedTurn stores a claimed turn with a number of text events, and returns the records of its lane, which is the first.
func storedTurn(t *testing.T, service *Service, agent events.Agent, texts int, afterClaim func(events.Record)) (records []events.Record) {
	w := logtest.InboxOf(t, service.log, agent).Begin(logtest.Start("go"))
	records = append(records, w.Must(events.Claim{Start: w.Lease.Start, Seq: 1, RunnerID: "r"}))
	w.Lease.Attempt = 1
	afterClaim(w.Command)
	for i := range texts {
		records = append(records, w.Must(w.Text(strconv.Itoa(i))))
	}
	return append(records, w.Must(events.End{Lease: w.Lease, Status: eventsv1.Status_STATUS_COMPLETED}))
}

func TestTapFillsWhatWasDroppedOrReordered(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		service, agent := New(cluster.Log(), nil, nil), events.Agent{Org: "o", ID: "a"}
		records := storedTurn(t, service, agent, 7, func(events.Record) {})
		f := newTap(service.log.Agent(agent).In(1))
		f.begin(0)
		for _, arrived := range []int{0, 3, 2, 3, 4, 7} {
			message, err := service.log.Partition(0).At(t.Context(), records[arrived].Position)
			if err := errors.Join(err, f.accept(t.Context(), message)); err != nil {
				t.Fatal(err)
			}
		}
		if err := f.checkTail(t.Context()); err != nil {
			t.Fatal(err)
		}
		entries, _, _ := f.since(0)
		for i, record := range records {
			if len(entries) != len(records) || entries[i].position != record.Position {
				t.Fatalf("got %v for %v", entries, records)
			}
		}
	})
}

func TestSlowFollowerFallsBackToTheLog(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log, agent := cluster.Log(), events.Agent{Org: "o", ID: "a"}
		service := New(log, nil, nil)
		const texts = 2 * tapEntries
		stalled, resume := make(chan struct{}), make(chan struct{})
		slow, fast := make(chan int), make(chan int)
		follow := func(command events.Record, counted chan int, onFirst func()) {
			frames := 0
			follower := &Follower{next: 1, service: service, agent: agent, mission: index.Mission{ID: command.Event.GetMissionId()}}
			follower.turn = index.Turn{Number: 1, Lane: 1, FirstSeq: 1, Start: command.Position}
			follower.send = func(batch []Frame) error {
				if frames == 0 {
					onFirst()
				}
				frames += len(batch)
				return nil
			}
			if err := follower.live(t.Context(), command.Position); err != nil {
				t.Error(err)
			}
			counted <- frames
		}
		storedTurn(t, service, agent, texts, func(command events.Record) {
			go follow(command, slow, func() { close(stalled); <-resume })
			go follow(command, fast, func() {})
			<-stalled
		})
		if frames := <-fast; frames != texts+2 {
			t.Errorf("beside a stalled follower, another got %d frames", frames)
		}
		shared, leave, _ := service.join(agent, 1)
		if _, base, _ := shared.since(0); base < tapEntries {
			t.Errorf("the tap kept all after %d", base)
		}
		leave()
		close(resume)
		if frames := <-slow; frames != texts+2 {
			t.Errorf("the slow follower got %d frames", frames)
		}
	})
}
