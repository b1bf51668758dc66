package directory

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// poolName keeps a name to one token of a NATS subject.
var poolName = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)

// OnModel reports whether an agent runs on a model, and not on a program or on workers.
func OnModel(settings *eventsv1.Settings) bool {
	return settings.GetProgram() == "" && settings.GetWorker() == ""
}

// AuthenticateWorker finds the pool that a worker token opens.
func (d *Directory) AuthenticateWorker(ctx context.Context, token string) (pool pools.Pool, err error) {
	if token = strings.TrimSpace(token); !wellFormed(token, workerPrefix) {
		return pools.Pool{}, refusal.ErrInvalidToken
	}
	hash := hashOf(token)
	err = d.check(ctx, func(s *state) error {
		var held bool
		if pool, held = s.pools[hash]; !held {
			return refusal.ErrInvalidToken
		}
		return nil
	})
	return pool, err
}

// refuseWorker answers a worker token that was sent where a user's credential belongs.
func (d *Directory) refuseWorker(ctx context.Context, token string) error {
	_, err := d.AuthenticateWorker(ctx, token)
	return cmp.Or[error](err, refusal.ErrWorkerToken)
}

// MayListWorkers says whether the caller may see the workers of the organization that they act in.
func (d *Directory) MayListWorkers(ctx context.Context, caller Caller) error {
	return d.inspect(ctx, caller, func(s *state) error {
		_, err := s.poolsOwner(caller)
		return err
	})
}

// poolsOwner is the organization that the caller acts in, if they may manage its workers.
func (s *state) poolsOwner(caller Caller) (*controlv1.Org, error) {
	if !slices.Contains([]string{RoleOwner, RoleAdmin}, s.role(caller.OrgID, caller.UserID)) {
		return nil, forbidden("only an owner or an admin of the organization may manage its workers and their tokens")
	}
	return s.orgs[caller.OrgID], nil
}

// mayUsePool keeps an admin from agents that are not theirs. A token for their pool would read their
// turns, and another agent on it would run their code.
func (s *state) mayUsePool(caller Caller, pool string) error {
	if pool == "" {
		return nil
	}
	for _, agent := range s.agents[caller.OrgID] {
		if agent.GetSettings().GetWorker() == pool && !s.view(caller, agent.Agent).Manager {
			return forbidden("the pool runs an agent that you are not assigned to: choose another name, or ask an owner")
		}
	}
	return nil
}

// pool passes "", which names none.
func (f *form) pool(field, value string) string {
	if value = fold(f.line(field, value, maxListItem)); value != "" && !poolName.MatchString(value) {
		f.refuse("invalid '%s' (want a pool's name: 1 to 64 of a-z, 0-9, _ and -)", field)
	}
	return value
}

// SameRuntime reports whether what one runtime stored of a turn is of use to the other. Any pool's workers can replay another's.
func SameRuntime(a, b *eventsv1.Settings) bool {
	return a.GetProgram() == b.GetProgram() && (a.GetWorker() == "") == (b.GetWorker() == "")
}
