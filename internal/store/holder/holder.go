// Package holder is how others reach the runner that holds a turn, and notice its death, over core NATS.
// It only saves time and needless takeovers: what is true is always what the log says.
package holder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/pkg/events"
)

const (
	aliveTimeout  = time.Second
	cancelTimeout = 2 * time.Second
	// absentWithin is for an answer from the asker's own server.
	absentWithin = 500 * time.Millisecond
)

// Question is a cancel if it has a CancelID, and a nudge if it has Steers. Otherwise it asks whether Attempt, or with 0 any, is being executed.
type Question struct {
	Attempt      uint32 `json:"attempt,omitempty"`
	CancelID     string `json:"cancelId,omitempty"`
	UserID       string `json:"userId,omitempty"`
	CredentialID string `json:"credentialId,omitempty"`
	// Interrupt says that the cancel makes way for another turn.
	Interrupt bool `json:"interrupt,omitempty"`
	// Steers are the positions of the entries that wait for the turn to read them.
	Steers []uint64 `json:"steers,omitempty"`
}

// Subject is where the holder of a turn listens. Start is the position of the turn's command.
func Subject(agent events.Agent, start uint64) string {
	return fmt.Sprintf("houston.holder.%d.%d", agent.Partition, start)
}

// Listen returns once a write that follows cannot be stored before NATS knows of the listener.
func Listen(conn *nats.Conn, agent events.Agent, start uint64, questions chan *nats.Msg) (stop func(), err error) {
	subscription, err := conn.ChanSubscribe(Subject(agent, start), questions)
	if err != nil {
		return nil, err
	}
	if conn.Opts.InProcessServer != nil { // The write will not take the connection, behind the subscription.
		_ = conn.FlushTimeout(aliveTimeout) // At worst, a question finds no one, and its asker turns to the log.
	}
	return func() { _ = subscription.Unsubscribe() }, nil
}

// Yes is a holder's answer that it is executing the claim. One of format 1 answers with nothing: it
// can store no more, so its turn must be taken over.
const Yes = "yes"

// Alive reports whether a runner says that it is executing the claim.
func Alive(ctx context.Context, conn *nats.Conn, agent events.Agent, lease events.Lease) (bool, error) {
	answer, err := ask(ctx, conn, Subject(agent, lease.Start), Question{Attempt: lease.Attempt}, aliveTimeout)
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	}
	return answer == Yes, err
}

// Absent reports whether NATS says that no runner listens for a turn. One that is slow or paused still does.
func Absent(ctx context.Context, conn *nats.Conn, agent events.Agent, start uint64) bool {
	_, err := ask(ctx, conn, Subject(agent, start), Question{}, absentWithin)
	return errors.Is(err, nats.ErrNoResponders)
}

// Answers is [Alive] for an upgrade, which waits for holders of any format.
func Answers(ctx context.Context, conn *nats.Conn, agent events.Agent, lease events.Lease) bool {
	_, err := ask(ctx, conn, Subject(agent, lease.Start), Question{Attempt: lease.Attempt}, aliveTimeout)
	return err == nil
}

// Cancel asks the holder to stop its work and store the cancel, and waits a while for it to.
// It reports whether anyone may have heard.
func Cancel(ctx context.Context, conn *nats.Conn, agent events.Agent, start uint64, cancel Question) bool {
	_, err := ask(ctx, conn, Subject(agent, start), cancel, cancelTimeout)
	return !errors.Is(err, nats.ErrNoResponders)
}

// Nudge tells the holder of the entries that it is to read, and waits a while for it to have heard.
func Nudge(ctx context.Context, conn *nats.Conn, agent events.Agent, start uint64, entries []uint64) {
	_, _ = ask(ctx, conn, Subject(agent, start), Question{Steers: entries}, aliveTimeout) // Unread, they become turns.
}

func ask(ctx context.Context, conn *nats.Conn, subject string, question Question, timeout time.Duration) (answer string, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := json.Marshal(question)
	if err != nil {
		return "", err
	}
	reply, err := conn.RequestWithContext(ctx, subject, body)
	if err != nil {
		return "", err
	}
	return string(reply.Data), nil
}
