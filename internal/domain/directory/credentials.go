package directory

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/api"
)

// maxCredentials is how many keys a user may hold, and how many tokens. maxWorkerTokens is per organization.
const maxCredentials, maxWorkerTokens = 20, 100

// Keyring names one user's API keys or account tokens, or an organization's worker tokens.
type Keyring struct {
	// UserID is empty for the caller. Only the operator may name another.
	UserID string
	Tokens bool
	// Workers means those of the organization that the caller acts in. They are for its owners and admins.
	Workers bool
	// Pool is the one that a new worker token opens.
	Pool string
}

// Credential is a key or a token, without its secret.
type Credential struct {
	ID, Name, Prefix string
	// Pool is set on a worker token.
	Pool      string
	CreatedAt time.Time
}

// CreateCredential adds to a keyring, and returns the secret, which is stored nowhere.
func (d *Directory) CreateCredential(ctx context.Context, caller Caller, ring Keyring, name string) (_ Credential, secret string, _ error) {
	var f form
	prefix, holder, most := keyPrefix, "a user", maxCredentials
	pool := f.pool("pool", ring.Pool)
	switch {
	case ring.Workers && pool == "":
		f.refuse("missing 'pool'")
	case ring.Workers:
		prefix, holder, most = workerPrefix, "an organization", maxWorkerTokens
		name = cmp.Or(strings.TrimSpace(name), pool)
	case pool != "":
		f.refuse("'pool' is only for a worker token")
	case ring.Tokens:
		prefix = tokenPrefix
	}
	secret = newSecret(prefix)
	credential := newCredential(f.name(name), secret)
	credential.Pool = pool
	err := d.changeKeyring(ctx, caller, ring, "create", func(held *[]*controlv1.Credential) error {
		if f.err == nil && len(ring.of(*held)) >= most {
			return ring.full(holder, most)
		}
		*held = append(*held, credential)
		return f.err
	})
	if err != nil {
		return Credential{}, "", err
	}
	return credentialOf(credential), secret, nil
}

// Credentials lists a keyring, oldest first.
func (d *Directory) Credentials(ctx context.Context, caller Caller, ring Keyring) (credentials []Credential, err error) {
	err = d.inspect(ctx, caller, func(s *state) error {
		_, held, err := s.holder(caller, ring)
		if err != nil {
			return err
		}
		for _, credential := range ring.of(*held) {
			credentials = append(credentials, credentialOf(credential))
		}
		return nil
	})
	return credentials, err
}

// Credential finds one credential of a keyring.
func (d *Directory) Credential(ctx context.Context, caller Caller, ring Keyring, id string) (credential Credential, err error) {
	err = d.inspect(ctx, caller, func(s *state) error {
		_, held, err := s.holder(caller, ring)
		if err != nil {
			return err
		}
		record, err := ring.find(*held, id)
		credential = credentialOf(record)
		return err
	})
	return credential, err
}

// RenameCredential changes a credential's name, and not its secret.
func (d *Directory) RenameCredential(ctx context.Context, caller Caller, ring Keyring, id, name string) (credential Credential, err error) {
	var f form
	name = f.name(name)
	err = d.changeKeyring(ctx, caller, ring, "rename", func(held *[]*controlv1.Credential) error {
		record, err := ring.find(*held, id)
		if err != nil {
			return err
		}
		record.Name = name
		credential = credentialOf(record)
		return f.err
	})
	return credential, err
}

// RevokeCredential ends a credential. Nobody may revoke their own last token.
func (d *Directory) RevokeCredential(ctx context.Context, caller Caller, ring Keyring, id string) error {
	return d.changeKeyring(ctx, caller, ring, "revoke", func(held *[]*controlv1.Credential) error {
		record, err := ring.find(*held, id)
		if err != nil {
			return err
		}
		if record.GetId() == caller.CredentialID && len(ring.of(*held)) == 1 {
			return against("this is your last account token: create another first")
		}
		*held = slices.DeleteFunc(*held, func(other *controlv1.Credential) bool { return other == record })
		return nil
	})
}

// changeKeyring hands edit a copy of all the credentials of the keyring's holder.
func (d *Directory) changeKeyring(ctx context.Context, caller Caller, ring Keyring, verb string, edit func(*[]*controlv1.Credential) error) error {
	return d.change(ctx, caller, strings.ReplaceAll(ring.noun(), " ", "_")+"."+verb, func(s *state) (*controlv1.Event, error) {
		event, held, err := s.holder(caller, ring)
		if err != nil {
			return nil, err
		}
		return event, edit(held)
	})
}

// holder gives an event with a copy of the record that holds a keyring, and where in it the credentials are.
func (s *state) holder(caller Caller, ring Keyring) (*controlv1.Event, *[]*controlv1.Credential, error) {
	if !ring.Workers {
		user, err := s.user(caller, ring.UserID)
		if err != nil {
			return nil, nil, err
		}
		user = proto.CloneOf(user)
		return &controlv1.Event{User: user}, &user.Credentials, nil
	}
	org, err := s.poolsOwner(caller)
	if err != nil {
		return nil, nil, err
	} else if ring.UserID != "" {
		return nil, nil, refusal.Invalid("worker tokens belong to the organization: name no user")
	}
	org = proto.CloneOf(org)
	return &controlv1.Event{Org: org}, &org.WorkerTokens, s.mayUsePool(caller, fold(ring.Pool))
}

func (r Keyring) noun() string {
	switch {
	case r.Workers:
		return "worker token"
	case r.Tokens:
		return "token"
	}
	return "key"
}

func (r Keyring) full(holder string, most int) error {
	return refusal.New(http.StatusBadRequest, api.CodeKeyLimit, fmt.Sprintf("%s may hold %d active %ss: revoke one first", holder, most, r.noun()))
}

func (r Keyring) of(held []*controlv1.Credential) []*controlv1.Credential {
	return slices.DeleteFunc(slices.Clone(held), func(credential *controlv1.Credential) bool {
		return credential.GetAccount() != r.Tokens
	})
}

func (r Keyring) find(held []*controlv1.Credential, id string) (*controlv1.Credential, error) {
	for _, credential := range r.of(held) {
		if credential.GetId() == fold(id) {
			return credential, nil
		}
	}
	return nil, notFound(r.noun())
}

func credentialOf(record *controlv1.Credential) Credential {
	return Credential{
		ID: record.GetId(), Name: record.GetName(), Prefix: record.GetPrefix(), Pool: record.GetPool(), CreatedAt: record.GetCreatedAt().AsTime(),
	}
}
