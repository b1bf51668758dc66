package holder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/stream"
)

// A runner's pulse only says where to look. A late one proves nothing, since the runner may be busy, paused or cut
// off. It is dead once NATS has nobody listening for it, for longer than a reconnect takes, while its server is still there.
const (
	pulseSubject = "houston.pulse."
	pulseEvery   = 200 * time.Millisecond
	// A runner listens on runnerSubject for as long as it is connected.
	runnerSubject = "houston.runner."
	// checkEvery is how often NATS is asked about a runner whose pulse is late.
	checkEvery = 50 * time.Millisecond
	// reconnectWithin is several times what a live runner takes to connect again.
	reconnectWithin = 400 * time.Millisecond
	// A runner that is still silent after maxChecks is left to its leases.
	maxChecks = 40

	deathSubject = "houston.death"
	// Each gateway that saw a runner die answers on deadSubject, for rememberFor.
	deadSubject = "houston.dead."
	rememberFor = time.Minute
)

// Pulse lets gateways notice this runner's death, until stop. One that is slow to connect again would be
// taken for dead while it lives, and so is left to its leases.
func Pulse(conn *nats.Conn, runner string) (stop func()) {
	if firstRedial(conn.Opts) > reconnectWithin/2 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var beating sync.WaitGroup
	// It fails only on a closed connection, which sends no pulse either.
	listening, _ := conn.Subscribe(runnerSubject+runner, func(question *nats.Msg) { _ = question.Respond(nil) })
	beating.Go(func() {
		for alive := true; alive; alive = pace.Pause(ctx, pulseEvery) {
			if server := stream.ServerOf(conn); server.ID != "" {
				body, _ := json.Marshal(server)             // It has only plain values.
				_ = conn.Publish(pulseSubject+runner, body) // The next will do.
			}
		}
		_ = conn.Publish(pulseSubject+runner, nil) // An empty one is a goodbye.
		_ = listening.Unsubscribe()
	})
	return func() { cancel(); beating.Wait() }
}

// firstRedial is the longest that the client waits before it connects again.
func firstRedial(options nats.Options) time.Duration {
	switch {
	case options.CustomReconnectDelayCB != nil:
		return options.CustomReconnectDelayCB(1)
	case options.Secure || options.TLSConfig != nil:
		return options.ReconnectWait + options.ReconnectJitterTLS
	}
	return options.ReconnectWait + options.ReconnectJitter
}

// WatchRunners calls died for each runner that dies, until ctx ends. By then [OnDeath] and [Dead] tell of it.
func WatchRunners(ctx context.Context, conn *nats.Conn, died func(runner string)) error {
	var watched sync.Map // string → chan []byte
	subscription, err := conn.Subscribe(pulseSubject+"*", func(pulse *nats.Msg) {
		runner := strings.TrimPrefix(pulse.Subject, pulseSubject)
		entry, known := watched.LoadOrStore(runner, make(chan []byte, 1))
		pulses := entry.(chan []byte)
		select {
		case <-pulses: // Only the latest counts.
		default:
		}
		if pulses <- pulse.Data; known {
			return
		}
		go func() {
			dead := dies(ctx, conn, runner, pulses)
			if watched.Delete(runner); dead && announceDeath(conn, runner) == nil {
				died(runner)
			}
		}()
	})
	if err != nil {
		return fmt.Errorf("listen for runners: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	return nil
}

// dies follows one runner, and returns false as soon as it has left or cannot be judged.
func dies(ctx context.Context, conn *nats.Conn, runner string, pulses <-chan []byte) bool {
	var server stream.Server
	var late <-chan time.Time
	// Counting answers, not time, means that a pause of this process or of NATS proves nothing.
	for checks, closed := 0, 0; checks < maxChecks; {
		select {
		case <-ctx.Done():
			return false
		case pulse := <-pulses:
			if json.Unmarshal(pulse, &server) != nil {
				return false
			}
			checks, closed, late = 0, 0, time.After(pulseEvery+checkEvery)
		case <-late:
			checks, late = checks+1, time.After(checkEvery)
			if _, err := ask(ctx, conn, runnerSubject+runner, Question{}, pulseEvery); !errors.Is(err, nats.ErrNoResponders) {
				closed = 0
				continue
			}
			// When a server is lost, its clients vanish although they live.
			soon, cancel := context.WithTimeout(ctx, aliveTimeout)
			witnessed := server.Answers(soon, conn)
			if cancel(); !witnessed {
				closed = 0
				continue
			}
			if closed++; closed > int(reconnectWithin/checkEvery) && len(pulses) == 0 {
				return true
			}
		}
	}
	return false
}

func announceDeath(conn *nats.Conn, runner string) error {
	witness, err := conn.Subscribe(deadSubject+runner, func(question *nats.Msg) { _ = question.Respond(nil) })
	if err != nil {
		return err
	}
	// It may only have been kept from NATS for a while, and must then have its full lease again.
	revived, err := conn.SubscribeSync(pulseSubject + runner)
	go func() {
		_, _ = revived.NextMsg(rememberFor)
		_, _ = witness.Unsubscribe(), revived.Unsubscribe()
	}()
	if err != nil {
		return err
	}
	return conn.Publish(deathSubject, nil)
}

// OnDeath calls notice whenever a gateway has seen a runner die, until ctx ends. Jobs then come before their leases end.
func OnDeath(ctx context.Context, conn *nats.Conn, notice func()) error {
	subscription, err := conn.Subscribe(deathSubject, func(*nats.Msg) { notice() })
	if err != nil {
		return fmt.Errorf("listen for the deaths of runners: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	return nil
}

// Dead reports whether any gateway has lately seen a runner die.
func Dead(ctx context.Context, conn *nats.Conn, runner string) bool {
	_, err := ask(ctx, conn, deadSubject+runner, Question{}, aliveTimeout)
	return err == nil
}
