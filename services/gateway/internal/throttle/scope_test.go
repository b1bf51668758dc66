package throttle

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/houston/houston/internal/config"
)

func scopeOf(name string) Scope {
	return Scope{UserID: "a", OrgID: "org", AgentID: "agent", Name: name}
}

func TestAScopeUsesUpNeitherAnotherNorItsUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := New(config.Limits{RequestsPerSecond: 10, ScopeRequestsPerSecond: 3})
		admits := func(scope Scope, want int) {
			t.Helper()
			got := 0
			for range 100 {
				if throttle.ServeScope(t.Context(), scope, nothing) == nil {
					got++
				}
			}
			if got != want {
				t.Errorf("%d requests of %v were admitted, want %d", got, scope, want)
			}
		}
		admits(scopeOf("ann"), 3)
		admits(scopeOf("Ann"), 3)
		admits(Scope{UserID: "a", OrgID: "org", AgentID: "other", Name: "ann"}, 3)
		admits(scopeOf("bob"), 1) // All that is left for the user's scopes together.
		admits(Scope{UserID: "b", OrgID: "org", AgentID: "agent", Name: "ann"}, 3)
		for range 10 {
			if err := throttle.Serve(t.Context(), "a", nothing); err != nil {
				t.Errorf("the user's own request: %v", err)
			}
		}
		time.Sleep(time.Second)
		admits(scopeOf("ann"), 3)
	})
}

func TestStreamsAreBoundedForEachScopeAndForAll(t *testing.T) {
	throttle := New(config.Limits{RequestsPerSecond: 100, OpenStreams: 2, ScopeRequestsPerSecond: 100, ScopeOpenStreams: 1})
	opens := func(name string, want error, meanwhile func()) {
		t.Helper()
		err := throttle.ServeScope(t.Context(), scopeOf(name), func(ctx context.Context) error {
			defer meanwhile()
			return HoldStream(ctx)
		})
		if !errors.Is(err, want) {
			t.Errorf("a stream of %s: got %v, want %v", name, err, want)
		}
	}
	for range 2 {
		opens("ann", nil, func() {
			opens("ann", throttle.scope.errTooMany, func() {})
			opens("bob", nil, func() {
				opens("cy", throttle.allScopes.errTooMany, func() {})
				if err := throttle.Serve(t.Context(), "a", HoldStream); err != nil {
					t.Errorf("the user's own stream: %v", err)
				}
			})
		})
	}
}

func TestManyScopesAreForgottenAsFastAsTheyCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := New(config.Limits{RequestsPerSecond: 1000, ScopeRequestsPerSecond: 1})
		most := 0
		for name := range 200_000 { // Ten times the rate, so most are refused.
			_ = throttle.ServeScope(t.Context(), scopeOf(strconv.Itoa(name)), nothing)
			most = max(most, len(throttle.usages))
			time.Sleep(100 * time.Microsecond)
		}
		// A burst and a second's requests are still owed, and as many again await the next sweep.
		if most > 4002 {
			t.Errorf("%d scopes were remembered at once", most)
		}
	})
}
