// Package clock has the tools that suspend a turn until a time or a signal.
package clock

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/text/instant"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

type sleepArgs struct {
	Seconds *float64 `json:"seconds,omitempty"`
	Until   string   `json:"until,omitempty"`
}

// Sleep waits for a time.
var Sleep = tool.Typed(tool.Tool{
	Name: "sleep",
	Description: "Wait for a number of seconds, or until a time such as 2030-01-31T09:00:00+01:00. Give one of the two. " +
		"Waiting costs nothing, and may last a year. The result tells the time, so 0 seconds reads the clock.",
	ReadOnly: true, Waits: true,
}, func(_ context.Context, call tool.Call, args sleepArgs) (tool.Result, error) {
	until, err := instant.Parse(args.Until)
	switch timed := strings.TrimSpace(args.Until) != ""; {
	case !timed && args.Seconds == nil:
		return tool.Errorf("Not started: give either seconds or until."), nil
	case !timed:
		until = after(call, *args.Seconds)
	case args.Seconds != nil && *args.Seconds != 0: // A model that fills in every argument writes 0 for none.
		return tool.Errorf("Not started: give seconds or until, and not both. Call sleep again with only one of them."), nil
	case err != nil:
		return tool.Errorf("Not started: until: %v. %s", err, now()), nil
	}
	if !until.After(time.Now()) {
		return tool.Result{Content: now()}, nil
	}
	return waitUntil(&eventsv1.Wait{Kind: api.WaitSleep, CallId: call.ID}, until), nil
})

type signalArgs struct {
	Name           string   `json:"name"`
	TimeoutSeconds *float64 `json:"timeoutSeconds,omitempty"`
}

// WaitForSignal waits for a signal to the mission.
var WaitForSignal = tool.Typed(tool.Tool{
	Name: "wait_for_signal",
	Description: "Wait until another system sends this mission the signal of this name, and get its JSON. One that came earlier counts. " +
		"Without timeoutSeconds there is no time limit.",
	ReadOnly: true, Waits: true,
}, func(_ context.Context, call tool.Call, args signalArgs) (tool.Result, error) {
	if _, err := events.SignalName(args.Name); err != nil {
		return tool.Errorf("Not started: %v.", err), nil
	}
	wait := &eventsv1.Wait{Kind: api.WaitSignal, CallId: call.ID, Signal: args.Name}
	switch {
	case args.TimeoutSeconds == nil:
		return tool.Result{Wait: wait}, nil
	case *args.TimeoutSeconds < 0:
		return tool.Errorf("timeoutSeconds is below 0. Leave it out to wait with no time limit."), nil
	}
	return waitUntil(wait, after(call, *args.TimeoutSeconds)), nil
})

// after counts from the call's intent, so that a takeover does not begin the wait anew.
func after(call tool.Call, seconds float64) time.Time {
	seconds = min(max(seconds, 0), 2*api.MaxWait.Seconds()) // More could overflow.
	return call.Began.Add(time.Duration(seconds * float64(time.Second)))
}

func waitUntil(wait *eventsv1.Wait, until time.Time) tool.Result {
	if time.Until(until) > api.MaxWait {
		return tool.Errorf("That is too long: a wait lasts at most %d days. %s", api.MaxWait/(24*time.Hour), now())
	}
	wait.Until = timestamppb.New(until)
	return tool.Result{Wait: wait}
}

// Woken is the result of a sleep, or of a wait for a signal, that is over.
func Woken(awaited *runtimes.Awaited) tool.Result {
	wait := awaited.Wait
	switch {
	case awaited.Cause == events.WokenBySignal:
		return tool.Result{Content: cmp.Or(awaited.Content, "null"), IsError: awaited.IsError}
	case awaited.Cause == events.WokenBySteer:
		early := "A message from the user ended the wait early"
		if wait.GetUntil() != nil {
			until := wait.GetUntil().AsTime()
			early += fmt.Sprintf(", with %.0f seconds left until %s", max(time.Until(until), 0).Seconds(), until.Format(time.RFC3339))
		}
		if wait.GetKind() == api.WaitSignal {
			early += fmt.Sprintf(". The signal %q has not come", wait.GetSignal())
		}
		return tool.Result{Content: early + ". " + now()}
	case wait.GetKind() == api.WaitSignal:
		return tool.Result{Content: fmt.Sprintf("Timed out: the time ran out before the signal %q came. %s", wait.GetSignal(), now())}
	}
	return tool.Result{Content: "The sleep is over. " + now()}
}

func now() string { return "It is now " + time.Now().UTC().Format("Monday, "+time.RFC3339) + "." }
