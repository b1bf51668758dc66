package directory_test

import (
	"errors"
	"testing"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestRulesHoldAcrossGateways(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		w := on(t, cluster)
		user := w.user()

		w.race(30, 20, "400 key_limit", func(i int) error {
			_, _, err := w.either(i).CreateCredential(w.ctx, user.Caller, directory.Keyring{}, "key")
			return err
		})
		if keys := must(w.b.Credentials(w.ctx, user.Caller, directory.Keyring{})); len(keys) != 20 {
			t.Errorf("%d keys are stored, want 20", len(keys))
		}

		spellings := []string{"dev@example.com", "DEV@example.com", " Dev@Example.com ", "dev@EXAMPLE.COM"}
		w.race(len(spellings), 1, "409 already_exists", func(i int) error {
			_, _, err := w.either(i).CreateUser(w.ctx, w.operator.Caller, spellings[i])
			return err
		})
		w.race(4, 1, "409 already_exists", func(i int) error {
			return errOf(w.either(i).CreateOrg(w.ctx, user.Caller, "00000000000000aa", "Team"))
		})
		w.race(4, 1, "409 already_exists", func(i int) error {
			return errOf(w.either(i).CreateAgent(w.ctx, user.Caller, "00000000000000aa", echo("Agent"), false))
		})

		for range 3 {
			org := w.team(user)
			owners := []person{user, w.member(user, org, "owner")}
			w.race(2, 1, "409 this is the last owner", func(i int) error {
				if i == 0 {
					return errOf(w.a.SetMember(w.ctx, owners[0].Caller, org, owners[0].UserID, "admin", ""))
				}
				return w.b.RemoveMember(w.ctx, owners[1].Caller, org, owners[1].UserID)
			})
		}

		id := w.agent(user.Caller).Log.ID
		w.race(10, 10, "", func(i int) error {
			return errOf(w.either(i).ChangeAgent(w.ctx, user.Caller, id, func(d *directory.Definition) {
				d.Settings.Limits = &eventsv1.Limits{Seconds: d.Settings.GetLimits().GetSeconds() + 1}
			}, false))
		})
		if kept := must(w.a.LatestAgent(w.ctx, user.Caller, id)).Settings.GetLimits().GetSeconds(); kept != 10 {
			t.Errorf("%d of 10 changes were kept", kept)
		}
	})
}

func TestOneBootstrapWins(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		w := &world{T: t, ctx: t.Context(), cluster: cluster, log: cluster.Log()}
		w.race(4, 1, "500", func(int) error {
			credentials := directory.NewCredentials()
			if !must(directory.Bootstrap(w.ctx, w.log, credentials)) {
				return errors.New("there is an operator")
			}
			w.credentials = credentials
			return nil
		})
		if w.head() != 2 {
			t.Errorf("the stream has %d messages, want the key ring and one event", w.head())
		}
		w.a = w.open()
		key := w.signIn(w.credentials.APIKey)
		if key.Account || key.OrgID != w.credentials.OrgID || !w.signIn(w.credentials.AccountToken).Account {
			t.Errorf("the key is %+v", key.Caller)
		}
		agents := must(w.a.Agents(w.ctx, key.Caller))
		if len(agents) != 2 || agents[0].Settings.GetProgram() != "echo" || agents[1].Name != "Assistant" || !agents[1].Assigned {
			t.Errorf("the starter agents are %+v", agents)
		}
	})
}

func TestWhatOneGatewayAcknowledgedAnotherAccepts(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		w := on(t, cluster)
		for range 10 {
			_, secret := w.key(w.operator)
			caller := must(w.b.Authenticate(w.ctx, secret, ""))
			w.ok(errOf(w.b.Agent(w.ctx, caller, w.agent(w.operator.Caller).Log.ID)))
		}
	})
}
