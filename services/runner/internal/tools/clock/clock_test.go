package clock

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// bubbleNow is how a result tells the time at which a bubble of synctest begins.
const bubbleNow = "It is now Saturday, 2000-01-01T00:00:00Z."

func run(t *testing.T, of tool.Tool, args string) tool.Result {
	t.Helper()
	result, err := of.Run(t.Context(), tool.Call{ID: "call", Args: json.RawMessage(args), Began: time.Now()})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestSleepsAsLongAsItIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for args, want := range map[string]time.Duration{
			`{"seconds":0.25}`: 250 * time.Millisecond,
			`{"seconds":"90"}`: 90 * time.Second,
			`{"seconds":0,"until":"2000-01-01 09:00 UTC"}`:    9 * time.Hour,
			`{"seconds":31622400,"until":" "}`:                api.MaxWait,
			`{"until":"2000-01-01T02:00:00+01:00"}`:           time.Hour,
			`{"until":" 2000-01-01t00:00:01.5z\r\n"}`:         1500 * time.Millisecond,
			`{"seconds":null,"until":"2000-01-02 00:00:00Z"}`: 24 * time.Hour,
		} {
			if wait := run(t, Sleep, args).Wait; wait.GetKind() != api.WaitSleep || wait.GetCallId() != "call" || time.Until(wait.GetUntil().AsTime()) != want {
				t.Errorf("%s: got %v, want %v", args, wait, want)
			}
		}
		for _, args := range []string{`{"seconds":0}`, `{"seconds":-1e300}`, `{"until":"1999-12-31T23:59:59Z"}`} {
			if result := run(t, Sleep, args); !reflect.DeepEqual(result, tool.Result{Content: bubbleNow}) {
				t.Errorf("%s: got %v", args, result)
			}
		}
	})
}

func TestSignalHasATimeLimitOnlyIfGivenOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if wait := run(t, WaitForSignal, `{"name":"paid"}`).Wait; wait.GetKind() != api.WaitSignal || wait.GetSignal() != "paid" || wait.GetUntil() != nil {
			t.Errorf("got %v", wait)
		}
		if wait := run(t, WaitForSignal, `{"name":"paid","timeoutSeconds":0}`).Wait; !wait.GetUntil().AsTime().Equal(time.Now()) {
			t.Errorf("got %v", wait)
		}
	})
}

func TestBadArgumentsAreNamed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		tool       tool.Tool
		args, want string
	}{
		{Sleep, `{}`, "either seconds or until"},
		{Sleep, `{"seconds":1,"until":"2030-01-01T00:00:00Z"}`, "not both"},
		{Sleep, `{"seconds":"soon"}`, "seconds"},
		{Sleep, `{"seconds":31622401}`, "at most 366 days"},
		{Sleep, `{"seconds":1e300}`, "at most 366 days"},
		{Sleep, `{"until":"9999-01-01T00:00:00Z"}`, "at most 366 days"},
		{Sleep, `{"until":"2030-01-01T09:00:00"}`, "not a time with its offset"},
		{Sleep, `{"until":"tomorrow"}`, `until: "tomorrow" is not a time`},
		{WaitForSignal, `{"name":" "}`, "name is empty"},
		{WaitForSignal, `{"name":"a\nb"}`, "one line"},
		{WaitForSignal, `{"name":"a","timeoutSeconds":-1}`, "below 0"},
		{WaitForSignal, `{"name":"a","timeoutSeconds":1e9}`, "at most 366 days"},
	} {
		if result := run(t, c.tool, c.args); !result.IsError || result.Wait != nil || !strings.Contains(result.Content, c.want) {
			t.Errorf("%s %s: got %v, want %q", c.tool.Name, c.args, result, c.want)
		}
	}
	if schemas := string(Sleep.Schema) + string(WaitForSignal.Schema); strings.Contains(schemas, "null") {
		t.Errorf("some servers refuse a list of types: %s", schemas)
	}
}

func TestResultSaysWhyTheWaitEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sleep := &eventsv1.Wait{Kind: api.WaitSleep, Until: timestamppb.New(time.Now().Add(time.Minute))}
		signal := &eventsv1.Wait{Kind: api.WaitSignal, Signal: "paid"}
		for want, awaited := range map[string]runtimes.Awaited{
			`{"cents":5}`:                     {Wait: signal, Cause: events.WokenBySignal, Content: `{"cents":5}`},
			"The sleep is over. " + bubbleNow: {Wait: sleep, Cause: events.WokenByTime},
			`Timed out: the time ran out before the signal "paid" came. ` + bubbleNow:                                     {Wait: signal, Cause: events.WokenByTime},
			`A message from the user ended the wait early. The signal "paid" has not come. ` + bubbleNow:                  {Wait: signal, Cause: events.WokenBySteer},
			"A message from the user ended the wait early, with 60 seconds left until 2000-01-01T00:01:00Z. " + bubbleNow: {Wait: sleep, Cause: events.WokenBySteer},
		} {
			if got := Woken(&awaited); !reflect.DeepEqual(got, tool.Result{Content: want}) {
				t.Errorf("got %v, want %q", got, want)
			}
		}
	})
}
