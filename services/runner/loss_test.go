package runner

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/runtimes"
)

// A takeover may come before any audit has found the message unreadable.
func TestATurnThatLacksOneOfItsEventsIsNotTakenOver(t *testing.T) {
	t.Parallel()
	log := natstest.Start(t, 1).Log()
	m := begin(t, log, "test")
	state, lease := log.Agent(m.agent).From(m.state.State), events.Lease{Start: m.command.Position, Attempt: 1}
	var stored []events.Record
	for _, command := range []events.Command{
		events.Claim{Start: lease.Start, Seq: state.Turn.Seq, RunnerID: "dead"},
		events.Progress{Lease: lease, Step: step("lost")},
		events.Progress{Lease: lease, Step: step("kept")},
	} {
		record, err := state.Commit(t.Context(), command)
		if err != nil {
			t.Fatal(err)
		}
		stored = append(stored, record)
	}
	if err := log.Partition(0).Delete(t.Context(), stored[1].Position); err != nil {
		t.Fatal(err)
	}
	launch(t, log.Conn, func(context.Context, runtimes.Turn) (runtimes.Outcome, error) { return runtimes.Outcome{}, nil })
	if ended := m.ending(); ended.GetError() != events.CauseLoss {
		t.Errorf("got %v", ended)
	}
}

// beforeClaim is a connection that calls do before it sends a claim.
type beforeClaim struct {
	net.Conn
	do func()
}

func (b beforeClaim) Dial(network, address string) (_ net.Conn, err error) {
	b.Conn, err = net.Dial(network, address)
	return &b, err
}

func (b beforeClaim) Write(data []byte) (int, error) {
	if bytes.Contains(data, []byte("Houston-Type: claimed")) {
		b.do()
	}
	return b.Conn.Write(data)
}

// NATS renews a job by its position alone, which a restore gives to another command. The claim's guard
// does not show the loss, since it covers only the lane.
func TestAClaimOfALostCommandHoldsUpNoOtherTurn(t *testing.T) {
	t.Parallel()
	for name, overtaken := range map[string]bool{"in the command's place": false, "after another command has its place": true} {
		t.Run(name, func(t *testing.T) {
			cluster := natstest.Start(t, 1)
			log, lost, proceed := cluster.Log(), make(chan struct{}), make(chan struct{})
			replace := sync.OnceFunc(func() {
				old, err := log.Partition(0).Sight(t.Context())
				err = errors.Join(err, log.JS.DeleteStream(t.Context(), old.Name))
				if _, unmade := log.JS.CreateStream(t.Context(), old.Config); err != nil || unmade != nil {
					t.Error(err, unmade)
				}
				close(lost)
				<-proceed
			})
			outlivesItsHolder(t, log, cluster.Connect(nats.SetCustomDialer(beforeClaim{do: replace})), func() *mission {
				first := begin(t, log, "test")
				<-lost
				if !overtaken {
					close(proceed)
					awaitClaim(t, log, first)
					return begin(t, log, "test")
				}
				defer close(proceed)
				second := begin(t, log, "test")
				if second.command.Position != first.command.Position {
					t.Fatalf("the commands are at %d and %d", first.command.Position, second.command.Position)
				}
				time.Sleep(testLease / 4) // No restore is quicker.
				return second
			})
		})
	}
}

func awaitClaim(t *testing.T, log *store.Log, m *mission) {
	for deadline := time.Now().Add(time.Minute); len(logtest.Stored(t, log, m.agent)) == 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no claim was stored")
		}
	}
}
