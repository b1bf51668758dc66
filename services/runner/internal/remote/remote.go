// Package remote hands work to the operator's remote agents, over A2A's JSON-RPC binding in versions 0.3 and 1.0.
//
// It needs three methods. The official SDK has a module for each version, and hides whether a failed send was delivered.
package remote

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/pkg/events"
)

// sendTimeout is long because an agent that answers with a message, and makes no task, does all its work first.
const sendTimeout = 5 * time.Minute

// Task is how a remote agent's work stands.
type Task struct {
	// ID may be empty once it is done.
	ID   string
	Done bool
	// Content is then its result, or the cause of its failure.
	Content string
	IsError bool
}

// Agents are one runner's remote agents.
type Agents struct{ named map[string]*agent }

// New asks nothing of the agents, so that a runner starts while they are down.
func New(specs map[string]config.RemoteAgent, getenv func(string) string) (*Agents, error) {
	agents := &Agents{named: map[string]*agent{}}
	for name, spec := range specs {
		address, err := url.Parse(spec.URL)
		if err != nil {
			return nil, fmt.Errorf("the url of the remote agent %q is not a web address", name)
		}
		a := newAgent(name, spec, address, strings.TrimSpace(getenv(spec.APIKeyEnv)))
		if agents.named[name] = a; a.lacksKey() {
			slog.Warn("remote agent has no key: set its variable and restart", "agent", name, "variable", spec.APIKeyEnv)
		}
	}
	return agents, nil
}

// Has reports whether a remote agent is open to an organization. Guest is its id, or "" if the operator owns it.
func (a *Agents) Has(name, guest string) bool {
	found, exists := a.named[name]
	return exists && found.Orgs.Admit(guest)
}

// sendGrace is under the 2 s that a gateway waits for the holder of a turn that it cancels.
const sendGrace = time.Second

// Graced is the context for a send. It outlasts a cancel, since only a task whose id is stored can be canceled too.
func Graced(ctx context.Context) (_ context.Context, release func()) {
	graced, stop := context.WithCancel(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(sendGrace, stop) })
	return graced, func() { forget(); stop() }
}

// Send gives a remote agent a new task, once, and does not wait for it. A send that certainly started nothing is
// a task that has failed. After an error, nobody knows whether the task runs.
func (a *Agents) Send(ctx context.Context, name, guest, messageID, input string) (Task, error) {
	if !a.Has(name, guest) {
		return failure("this runner has no remote agent named %q for this organization", name), nil
	}
	to := a.named[name]
	limited, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	task, err := to.send(limited, messageID, input)
	switch {
	case err == nil:
		return to.redactTask(task), nil
	case isRefusal(err):
		return failure("the remote agent %q did not take the task: %s", name, to.explain(err)), nil
	}
	return Task{}, fmt.Errorf("the remote agent %q may or may not have taken the task: %s", name, to.explain(err))
}

func (a *agent) send(ctx context.Context, messageID, input string) (Task, error) {
	at, err := a.locate(ctx)
	if err != nil {
		return Task{}, refusal{err}
	}
	var result sendResult
	if err := a.call(ctx, at, at.sending(messageID, input), &result); err != nil {
		return Task{}, err
	}
	switch task := result.outcome(); {
	case len(task.ID) > events.MaxTaskID:
		return Task{}, fmt.Errorf("its task's id is over %d bytes", events.MaxTaskID)
	case task.ID == "" && !task.Done:
		return Task{}, errors.New("it answered with neither a task nor a message")
	default:
		return task, nil
	}
}

// get fails if the question is worth asking again.
func (a *agent) get(ctx context.Context, id string) (Task, error) {
	at, err := a.locate(ctx)
	if err != nil {
		return Task{}, err
	}
	var result task
	switch err := a.call(ctx, at, at.getting(id), &result); {
	case codeOf(err) == codeTaskNotFound:
		return failure("the remote agent %q no longer knows its task %q, so the outcome is unknown", a.name, id), nil
	case errors.Is(err, errTooLarge):
		return failure("the task %q of the remote agent %q cannot be read: %v", id, a.name, err), nil
	case err != nil:
		return Task{}, err
	}
	return a.redactTask(result.outcome()), nil
}

// cancel fails if it is worth trying again.
func (a *agent) cancel(ctx context.Context, id string) error {
	at, err := a.locate(ctx)
	if err != nil {
		return err
	}
	err = a.call(ctx, at, at.canceling(id), &struct{}{})
	if code := codeOf(err); code == codeTaskNotFound || code == codeNotCancelable || code == codeUnsupported || errors.Is(err, errTooLarge) {
		return nil
	}
	return err
}

func failure(format string, args ...any) Task {
	return Task{Done: true, IsError: true, Content: fmt.Sprintf(format, args...)}
}
