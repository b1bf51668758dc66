package follow

import (
	"errors"
	"strconv"
	"testing"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// storedTurn stores a claimed turn with a number of text events, and returns all its records.
func storedTurn(t *testing.T, service *Service, agent events.Agent, texts int, afterClaim func(events.Record)) (records []events.Record) {
	state := service.log.Agent(agent).From(events.State{})
	commit := func(command events.Command) {
		record, err := state.Commit(t.Context(), command)
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, record)
	}
	commit(events.Start{MissionID: ids.New(ids.Long), Turn: 1, Started: &eventsv1.Started{}})
	lease := events.Lease{Start: state.Head, Attempt: 1}
	commit(events.Claim{Start: lease.Start, Seq: 1, RunnerID: "r"})
	afterClaim(records[0])
	for i := range texts {
		commit(events.Progress{Lease: lease, Step: &eventsv1.Event{Body: &eventsv1.Event_Text{Text: strconv.Itoa(i)}}})
	}
	commit(events.End{Lease: lease, Status: eventsv1.Status_STATUS_COMPLETED})
	return records
}

func TestFeedFillsWhatWasDroppedOrReordered(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		service, agent := New(cluster.Log(), nil, nil), events.Agent{Org: "o", ID: "a"}
		records := storedTurn(t, service, agent, 6, func(events.Record) {})
		f := newFeed(service.log, agent)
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
		const texts = 2 * feedEntries
		stalled, resume := make(chan struct{}), make(chan struct{})
		slow, fast := make(chan int), make(chan int)
		follow := func(command events.Record, counted chan int, onFirst func()) {
			frames := 0
			follower := &Follower{next: 1, service: service, agent: agent, mission: index.Mission{ID: command.Event.GetMissionId()}}
			follower.send = func(batch []Frame) error {
				if frames == 0 {
					onFirst()
				}
				frames += len(batch)
				return nil
			}
			if err := follower.live(t.Context(), command.Position-1); err != nil {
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
		shared, leave, _ := service.join(agent)
		if _, base, _ := shared.since(0); base < feedEntries {
			t.Errorf("the feed kept all after %d", base)
		}
		leave()
		close(resume)
		if frames := <-slow; frames != texts+2 {
			t.Errorf("the slow follower got %d frames", frames)
		}
	})
}
