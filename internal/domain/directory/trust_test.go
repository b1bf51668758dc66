package directory_test

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
)

func TestLosingAccessEndsWatchesElsewhere(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		w := on(t, cluster)
		owner := w.user()
		bystander, stop := w.b.Watch(w.ctx, w.operator.Caller, must(w.b.Agents(w.ctx, w.operator.Caller))[0].Log.ID)
		defer stop()
		for _, loss := range []struct {
			cause error
			do    func(user person, key directory.Caller, agent string) error
		}{
			{refusal.ErrInvalidToken, func(user person, key directory.Caller, _ string) error {
				return w.a.RevokeCredential(w.ctx, user.Caller, directory.Keyring{}, key.CredentialID)
			}},
			{refusal.ErrInvalidToken, func(user person, _ directory.Caller, _ string) error {
				return errOf(w.a.RemoveUser(w.ctx, w.operator.Caller, user.UserID))
			}},
			{refusal.ErrNotMember, func(user person, key directory.Caller, _ string) error {
				return w.a.RemoveMember(w.ctx, owner.Caller, key.OrgID, user.UserID)
			}},
			{refusal.ErrNotMember, func(_ person, key directory.Caller, _ string) error {
				return errOf(w.a.RemoveOrg(w.ctx, owner.Caller, key.OrgID))
			}},
			{refusal.ErrAgentNotFound, func(user person, key directory.Caller, agent string) error {
				return errOf(w.a.Unassign(w.ctx, owner.in(key.OrgID), agent, user.UserID))
			}},
			{refusal.ErrAgentNotFound, func(_ person, key directory.Caller, agent string) error {
				return errOf(w.a.RemoveAgent(w.ctx, owner.in(key.OrgID), agent))
			}},
		} {
			org := w.team(owner)
			user, agent := w.member(owner, org, "user"), w.agent(owner.in(org)).Log.ID
			must(w.a.Assign(w.ctx, owner.in(org), agent, user.UserID))
			_, secret := w.key(user)
			key := must(w.b.Authenticate(w.ctx, secret, org))
			watch, stop := w.b.Watch(w.ctx, key, agent)
			w.ok(watch.Err())

			w.ok(loss.do(user, key, agent))
			w.refused(errOf(w.a.Agent(w.ctx, key, agent)), outcome(loss.cause))
			w.ends(watch, loss.cause)
			stop()
			late, stop := w.b.Watch(w.ctx, key, agent)
			if late.Err() == nil {
				t.Error("a watch that began after the loss is open")
			}
			stop()
		}
		w.ok(bystander.Err())
	})
}

// Not parallel: it counts the process's goroutines.
func TestWatchesAndYesesCostNothing(t *testing.T) {
	w := on(t, natstest.Start(t, 1))
	dir := must(directory.Open(w.ctx, w.log))
	id := must(dir.Agents(w.ctx, w.operator.Caller))[0].Log.ID
	const n = 10_000
	goroutines, sent := runtime.NumGoroutine(), w.log.Conn.Stats().OutMsgs
	for range n {
		caller := must(dir.Authenticate(w.ctx, w.credentials.APIKey, ""))
		must(dir.Resolve(w.ctx, must(dir.Agent(w.ctx, caller, id)), "", ""))
		_, stop := dir.Watch(w.ctx, caller, id)
		t.Cleanup(stop)
	}
	if more := runtime.NumGoroutine() - goroutines; more > n/10 {
		t.Errorf("%d watches started %d goroutines", n, more)
	}
	if more := w.log.Conn.Stats().OutMsgs - sent; more > n/10 {
		t.Errorf("%d requests sent %d messages to NATS", n, more)
	}
}

func TestWithoutNATSItRefusesAndThenRecovers(t *testing.T) {
	w := single(t)
	watch, stop := w.b.Watch(w.ctx, w.operator.Caller, must(w.b.Agents(w.ctx, w.operator.Caller))[0].Log.ID)
	defer stop()
	w.cluster.Stop(0)

	// Another gateway may have made this key a moment ago, so 401 would be a guess.
	w.refused(errOf(w.b.Authenticate(w.ctx, directory.NewCredentials().APIKey, "")), "503")
	w.ends(watch, stream.ErrUnavailable)
	w.refused(w.b.Ready(), "503")
	w.refused(errOf(w.b.Authenticate(w.ctx, w.credentials.APIKey, "")), "503")
	w.refused(errOf(w.b.CreateOrg(w.ctx, w.operator.Caller, "", "Team")), "503")

	w.cluster.Restart(0)
	w.eventually("trust returns", func() bool { return w.b.Ready() == nil })
	w.ok(errOf(w.b.Authenticate(w.ctx, w.credentials.APIKey, "")))
}

func TestAClosedDirectoryIsNotTrusted(t *testing.T) {
	w := single(t)
	ctx, closeIt := context.WithCancel(w.ctx)
	dir := must(directory.Open(ctx, w.log))
	watch, stop := dir.Watch(w.ctx, w.operator.Caller, must(dir.Agents(w.ctx, w.operator.Caller))[0].Log.ID)
	defer stop()
	closeIt()
	w.ends(watch, stream.ErrUnavailable)
}

func TestAReplacedStreamIsReadAgain(t *testing.T) {
	for name, offers := range map[string]int{"shorter": 0, "as long": 1, "longer": 3} {
		t.Run(name, func(t *testing.T) {
			w := single(t)
			old := w.user()
			must(w.b.Authenticate(w.ctx, old.token, ""))

			w.ok(must(jetstream.New(w.log.Conn)).DeleteStream(w.ctx, "HOUSTON_CONTROL"))
			log, credentials := w.cluster.Log(), directory.NewCredentials()
			must(directory.Bootstrap(w.ctx, log, credentials))
			for i := range offers {
				w.ok(directory.PublishOffer(w.ctx, log, directory.Offer{DefaultProvider: string(rune('a' + i))}, allLapsed))
			}
			w.eventually("the new key works", func() bool { return errOf(w.b.Authenticate(w.ctx, credentials.APIKey, "")) == nil })
			w.eventually("the old token fails", func() bool {
				return errors.Is(errOf(w.b.Authenticate(w.ctx, old.token, "")), refusal.ErrInvalidToken)
			})
		})
	}
}

func TestAnUnreadableEventShutsOnlyWhatItNames(t *testing.T) {
	w := single(t)
	owner, victim := w.user(), w.user()
	team, broken := w.team(owner), w.team(owner)
	agent := w.agent(owner.in(team)).Log.ID
	js := must(jetstream.New(w.log.Conn))
	for subject, payload := range map[string]string{
		"user." + victim.UserID:       "\x00 not JSON",
		"user." + w.operator.UserID:   `{"fromANewerVersion": {}}`,
		"org." + broken:               "{}",
		"agent." + team + "." + agent: `{"org": {"id": "` + team + `"}}`,
		"unheard.of":                  "{}",
	} {
		must(js.Publish(w.ctx, layout.WriteSubject("houston.control."+subject), []byte(payload)))
	}

	for _, dir := range []*directory.Directory{w.b, w.open()} {
		if agents := must(dir.Agents(w.ctx, owner.in(team))); len(agents) != 0 {
			t.Errorf("the damaged agent is listed: %+v", agents)
		}
		w.refused(errOf(dir.Authenticate(w.ctx, victim.token, "")), "401")
		w.refused(errOf(dir.Authenticate(w.ctx, w.operator.token, "")), "401")
		w.refused(errOf(dir.Authenticate(w.ctx, owner.token, broken)), "403 not_member")
		if limit, limited := dir.Limit(broken); !limited || limit.Messages != 0 {
			t.Errorf("the damaged organization's limit is %+v, %v", limit, limited)
		}
	}

	operator := w.signIn(must(w.a.MintOperatorToken(w.ctx)))
	_, token, err := w.a.CreateCredential(w.ctx, operator.Caller, directory.Keyring{UserID: victim.UserID, Tokens: true}, "again")
	w.ok(err)
	w.signIn(token)
	must(w.a.AddMember(w.ctx, operator.Caller, broken, owner.UserID, "owner"))
	must(w.b.Authenticate(w.ctx, owner.token, broken))
	must(w.a.CreateAgent(w.ctx, owner.in(team), agent, echo("Again"), false))
}

func TestPurgingWhatWasRemovedChangesNoAnswer(t *testing.T) {
	w := single(t)
	user := w.user()
	team := w.team(w.operator)
	must(w.a.AddMember(w.ctx, w.operator.Caller, team, user.UserID, "admin"))
	theirs, gone, kept := w.agent(user.Caller).Log, w.agent(user.in(team)).Log, w.agent(user.in(team)).Log
	must(w.a.RemoveAgent(w.ctx, user.in(team), gone.ID))
	must(w.a.RemoveUser(w.ctx, w.operator.Caller, user.UserID))

	stream := must(must(jetstream.New(w.log.Conn)).Stream(w.ctx, "HOUSTON_CONTROL"))
	w.ok(stream.Purge(w.ctx, jetstream.WithPurgeSubject("houston.control.agent."+user.OrgID+".*")))
	for _, subject := range []string{"user." + user.UserID, "agent." + team + "." + gone.ID} {
		w.ok(stream.Purge(w.ctx, jetstream.WithPurgeSubject("houston.control."+subject), jetstream.WithPurgeKeep(1)))
	}
	for _, dir := range []*directory.Directory{w.a, w.open()} {
		agents := must(dir.Agents(w.ctx, w.operator.in(team)))
		if len(agents) != 1 || len(agents[0].Assignees) != 0 || len(must(dir.Members(w.ctx, w.operator.Caller, team))) != 1 {
			t.Errorf("the removed user dangles: %+v", agents)
		}
		if !dir.Removed(theirs) || !dir.Removed(gone) || dir.Removed(kept) {
			t.Errorf("removed: %v, %v, %v", dir.Removed(theirs), dir.Removed(gone), dir.Removed(kept))
		}
		w.refused(errOf(dir.CreateOrg(w.ctx, w.operator.Caller, user.OrgID, "Again")), "409 already_exists")
		w.refused(errOf(dir.CreateAgent(w.ctx, w.operator.in(team), gone.ID, echo("Again"), false)), "409 already_exists")
	}
}
