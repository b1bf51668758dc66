package directory_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events/eventsv1"
)

const everything = "houston.control.>"

// world is a bootstrapped deployment with two gateways' directories, each on its own connection.
type world struct {
	*testing.T
	ctx         context.Context
	cluster     *natstest.Cluster
	log         *store.Log
	a, b        *directory.Directory
	credentials directory.Credentials
	operator    person
}

// person is a caller with the secret that they hold.
type person struct {
	directory.Caller
	token string
}

func (p person) in(org string) directory.Caller {
	p.OrgID = org
	return p.Caller
}

func single(t *testing.T) *world {
	t.Parallel()
	return on(t, natstest.Start(t, 1))
}

func on(t *testing.T, cluster *natstest.Cluster) *world {
	w := &world{T: t, ctx: t.Context(), cluster: cluster, log: cluster.Log(), credentials: directory.NewCredentials()}
	must(directory.Bootstrap(w.ctx, w.log, w.credentials))
	w.a, w.b = w.open(), w.open()
	w.operator = w.signIn(w.credentials.AccountToken)
	return w
}

func (w *world) open() *directory.Directory { return must(directory.Open(w.ctx, w.cluster.Log())) }

func (w *world) either(i int) *directory.Directory { return []*directory.Directory{w.a, w.b}[i%2] }

func (w *world) signIn(token string) person {
	return person{must(w.a.Authenticate(w.ctx, token, "")), token}
}

func (w *world) user() person {
	_, token, err := w.a.CreateUser(w.ctx, w.operator.Caller, ids.New(ids.Short)+"@example.com")
	w.ok(err)
	return w.signIn(token)
}

func (w *world) team(owner person) string {
	return must(w.a.CreateOrg(w.ctx, owner.Caller, "", "Team")).ID
}

func (w *world) member(owner person, org, role string) person {
	user := w.user()
	must(w.a.AddMember(w.ctx, owner.Caller, org, user.UserID, role))
	return user
}

func echo(name string) directory.Definition {
	return directory.Definition{Name: name, Settings: &eventsv1.Settings{Program: "echo"}}
}

func (w *world) agent(caller directory.Caller) directory.Agent {
	return must(w.a.CreateAgent(w.ctx, caller, "", echo("Agent"), false))
}

func (w *world) key(holder person) (directory.Credential, string) {
	credential, secret, err := w.a.CreateCredential(w.ctx, holder.Caller, directory.Keyring{}, "key")
	w.ok(err)
	return credential, secret
}

func (w *world) head() uint64 { return must(w.log.Control.Last(w.ctx, everything)).Position }

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// refused checks an error as a client would get it, such as "409 already_exists".
func (w *world) refused(err error, want string) {
	w.Helper()
	if got := outcome(err); !strings.Contains(got, want) {
		w.Errorf("got %q, want %q", got, want)
	}
}

func outcome(err error) string {
	if err == nil {
		return "ok"
	}
	refused := refusal.Of(err)
	return strings.Join(strings.Fields(fmt.Sprint(refused.Status, " ", refused.Code, " ", refused.Message)), " ")
}

// ends waits for a watch to end, and checks why.
func (w *world) ends(watch context.Context, cause error) {
	w.Helper()
	select {
	case <-watch.Done():
		if got := context.Cause(watch); !errors.Is(got, cause) {
			w.Errorf("the watch ended with %q, want %q", got, cause)
		}
	case <-time.After(30 * time.Second):
		w.Fatalf("the watch did not end with %q", cause)
	}
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); pace.Pause(w.ctx, 10*time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatal("never happened: " + what)
		}
	}
}

// race runs n tries at once, and checks how many won and what all the others were told.
func (w *world) race(n, winners int, refusal string, try func(i int) error) {
	w.Helper()
	errs := make([]error, n)
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { errs[i] = try(i) })
	}
	running.Wait()
	won := 0
	for _, err := range errs {
		if err == nil {
			won++
		} else {
			w.refused(err, refusal)
		}
	}
	if won != winners {
		w.Errorf("%d of %d won, want %d", won, n, winners)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }
