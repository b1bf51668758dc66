package turn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/text/duration"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// maxCallID is in bytes. An outline and a gateway's index keep the ids of a wait's calls.
const maxCallID = 128

// checkedWait is the wait to store for an outcome, with only the fields of its kind. Gateways act on
// it without asking, so all that they rely on is checked here.
func (t *turn) checkedWait(outcome runtimes.Outcome) (_ *eventsv1.Wait, err error) {
	asked := outcome.Wait
	wait := &eventsv1.Wait{Kind: asked.GetKind()}
	switch {
	case outcome.Result != "" || len(outcome.Pending) > 0:
		err = errors.New("it comes with a result, or with something for a person to answer")
	case wait.Kind == api.WaitChildren && asked.GetUntil() != nil:
		err = errors.New("a wait for children has no time limit")
	case wait.Kind == api.WaitChildren:
		wait.Children, err = t.checkedChildren(asked.GetChildren())
	case wait.Kind != api.WaitSleep && wait.Kind != api.WaitSignal:
		err = fmt.Errorf("its kind is %.40q, and not sleep, signal or children", wait.Kind)
	case len(asked.GetChildren()) > 0:
		err = errors.New("only a wait of the kind children may have any")
	case wait.Kind == api.WaitSleep && asked.GetUntil() == nil:
		err = errors.New("a sleep needs a time")
	default:
		wait.CallId, wait.Until, wait.IgnoresSteers = asked.GetCallId(), asked.GetUntil(), asked.GetIgnoresSteers()
		if wait.Kind == api.WaitSignal {
			wait.Signal, err = events.SignalName(asked.GetSignal())
		}
		err = cmp.Or(err, checkID("call id", wait.CallId, maxCallID), checkUntil(wait.Until))
	}
	if err != nil {
		return nil, fmt.Errorf("the runtime's wait is not valid: %w", err)
	}
	return wait, nil
}

func checkUntil(until *timestamppb.Timestamp) error {
	if until != nil && (!until.IsValid() || until.GetSeconds() < 0 || time.Until(until.AsTime()) > api.MaxWait) {
		return fmt.Errorf("its time must be after 1970, and at most %d days ahead", api.MaxWait/(24*time.Hour))
	}
	return nil
}

func checkID(name, id string, limit int) error {
	if id == "" || len(id) > limit || !utf8.ValidString(id) {
		return fmt.Errorf("a %s must be 1 to %d bytes of UTF-8", name, limit)
	}
	return nil
}

func (t *turn) checkedChildren(asked []*eventsv1.Child) (children []*eventsv1.Child, _ error) {
	if len(asked) == 0 || t.earlier.children+len(asked) > events.MaxChildren {
		return nil, fmt.Errorf("it needs a child, and a turn may have %d in all", events.MaxChildren)
	}
	size := 0
	for _, one := range asked {
		child, err := t.checkedChild(one)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(children, func(other *eventsv1.Child) bool {
			return other.GetCallId() == child.GetCallId() || (other.GetId() == child.GetId() && !child.GetRemote())
		}) {
			return nil, errors.New("two children have the same call id or mission id")
		}
		if size += len(child.GetInput()); size > runtimes.MaxOutput {
			return nil, fmt.Errorf("the children's inputs are over %d MiB in all", runtimes.MaxOutput>>20)
		}
		children = append(children, child)
	}
	return children, nil
}

func (t *turn) checkedChild(asked *eventsv1.Child) (*eventsv1.Child, error) {
	child := &eventsv1.Child{CallId: asked.GetCallId(), Agent: asked.GetAgent(), Id: asked.GetId(), Remote: asked.GetRemote()}
	if child.Remote {
		if !slices.ContainsFunc(t.state.Turn.Tasks, func(task *eventsv1.Child) bool {
			return task.GetCallId() == child.CallId && task.GetAgent() == child.Agent && task.GetId() == child.Id
		}) {
			return nil, errors.New("a remote child must be one that this leg has recorded as delegated")
		}
		return child, nil
	}
	switch child.Id, child.Input = cmp.Or(child.Id, ids.Ordered(time.Now())), asked.GetInput(); {
	case !ids.Valid(child.Id, ids.Long):
		return nil, fmt.Errorf("a child's mission id must be empty, or %d digits of lowercase hex", ids.Long)
	case strings.TrimSpace(child.Input) == "" || len(child.Input) > api.MaxBody || !utf8.ValidString(child.Input):
		return nil, fmt.Errorf("a child's input must be text in UTF-8, of at most %d MiB", api.MaxBody>>20)
	}
	return child, t.mayDelegate(child)
}

// checkTask is asked of a delegated step.
func (t *turn) checkTask(task *eventsv1.Child) error {
	if !task.GetRemote() {
		return errors.New("only a remote agent's task is recorded as delegated")
	}
	return cmp.Or(checkID("task id", task.GetId(), events.MaxTaskID), t.mayDelegate(task))
}

func (t *turn) mayDelegate(child *eventsv1.Child) error {
	if t.started.GetMission().GetParent().GetDepth() >= events.MaxDepth {
		return fmt.Errorf("a mission at depth %d may not delegate", events.MaxDepth)
	}
	if !slices.ContainsFunc(t.started.GetDelegates(), func(d *eventsv1.Delegate) bool {
		return d.GetAgent() == child.GetAgent() && d.GetRemote() == child.GetRemote()
	}) {
		return fmt.Errorf("%.80q is not among the agent's delegates", child.GetAgent())
	}
	return checkID("call id", child.GetCallId(), maxCallID)
}

// answerBy is when the approvals among pending are declined, or nil for never.
func answerBy(settings *eventsv1.Settings, pending []*eventsv1.Interaction) *timestamppb.Timestamp {
	timeout, err := duration.Parse(settings.GetApprovalTimeout()) // A gateway has checked any that is set.
	if err != nil || !slices.ContainsFunc(pending, func(p *eventsv1.Interaction) bool { return p.GetKind() == api.InteractionApproval }) {
		return nil
	}
	return timestamppb.New(time.Now().Add(timeout))
}
