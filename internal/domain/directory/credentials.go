package directory

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/api"
)

// maxCredentials is how many keys a user may hold, and how many tokens.
const maxCredentials = 20

// Keyring names one user's API keys, or their account tokens.
type Keyring struct {
	// UserID is empty for the caller. Only the operator may name another.
	UserID string
	Tokens bool
}

// Credential is a key or a token, without its secret.
type Credential struct {
	ID, Name, Prefix string
	CreatedAt        time.Time
}

// CreateCredential adds to a keyring, and returns the secret, which is stored nowhere.
func (d *Directory) CreateCredential(ctx context.Context, caller Caller, ring Keyring, name string) (_ Credential, secret string, _ error) {
	var f form
	secret = newSecret(keyPrefix)
	if ring.Tokens {
		secret = newSecret(tokenPrefix)
	}
	credential := newCredential(f.name(name), secret)
	err := d.changeKeyring(ctx, caller, ring, "create", func(user *controlv1.User) error {
		if len(ring.of(user)) >= maxCredentials {
			return refusal.New(http.StatusBadRequest, api.CodeKeyLimit,
				fmt.Sprintf("a user may hold %d active %ss: revoke one first", maxCredentials, ring.noun()))
		}
		user.Credentials = append(user.Credentials, credential)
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
		user, err := s.user(caller, ring.UserID)
		for _, credential := range ring.of(user) {
			credentials = append(credentials, credentialOf(credential))
		}
		return err
	})
	return credentials, err
}

// Credential finds one credential of a keyring.
func (d *Directory) Credential(ctx context.Context, caller Caller, ring Keyring, id string) (credential Credential, err error) {
	err = d.inspect(ctx, caller, func(s *state) error {
		user, denied := s.user(caller, ring.UserID)
		record, err := ring.find(user, id)
		credential = credentialOf(record)
		return cmp.Or(denied, err)
	})
	return credential, err
}

// RenameCredential changes a credential's name, and not its secret.
func (d *Directory) RenameCredential(ctx context.Context, caller Caller, ring Keyring, id, name string) (credential Credential, err error) {
	var f form
	name = f.name(name)
	err = d.changeKeyring(ctx, caller, ring, "rename", func(user *controlv1.User) error {
		record, err := ring.find(user, id)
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
	return d.changeKeyring(ctx, caller, ring, "revoke", func(user *controlv1.User) error {
		record, err := ring.find(user, id)
		if err != nil {
			return err
		}
		if ring.Tokens && user.GetId() == caller.UserID && len(ring.of(user)) == 1 {
			return against("this is your last account token: create another first")
		}
		user.Credentials = slices.DeleteFunc(user.Credentials, func(held *controlv1.Credential) bool { return held == record })
		return nil
	})
}

// changeKeyring hands edit a copy of the keyring's holder.
func (d *Directory) changeKeyring(ctx context.Context, caller Caller, ring Keyring, verb string, edit func(*controlv1.User) error) error {
	return d.change(ctx, caller, ring.noun()+"."+verb, func(s *state) (*controlv1.Event, error) {
		user, err := s.user(caller, ring.UserID)
		if err != nil {
			return nil, err
		}
		user = proto.CloneOf(user)
		return &controlv1.Event{User: user}, edit(user)
	})
}

func (r Keyring) noun() string {
	if r.Tokens {
		return "token"
	}
	return "key"
}

func (r Keyring) of(user *controlv1.User) []*controlv1.Credential {
	return slices.DeleteFunc(slices.Clone(user.GetCredentials()), func(held *controlv1.Credential) bool {
		return held.GetAccount() != r.Tokens
	})
}

func (r Keyring) find(user *controlv1.User, id string) (*controlv1.Credential, error) {
	for _, credential := range r.of(user) {
		if credential.GetId() == fold(id) {
			return credential, nil
		}
	}
	return nil, notFound(r.noun())
}

func credentialOf(record *controlv1.Credential) Credential {
	return Credential{ID: record.GetId(), Name: record.GetName(), Prefix: record.GetPrefix(), CreatedAt: record.GetCreatedAt().AsTime()}
}
