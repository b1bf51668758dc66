package directory

import (
	"context"
	"slices"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
)

// CreateKeyOnce gives the caller an API key with an id and a secret that a repeat of the request has too, so that
// both are answered with one key, in whichever order they come. random must be as hard to guess as [ids.New] would
// make it. A repeat with another replaces the secret, which its holder cannot have seen.
func (d *Directory) CreateKeyOnce(ctx context.Context, caller Caller, name, id, random string) (_ Credential, secret string, _ error) {
	if secret = keyPrefix + random; !wellFormed(secret, keyPrefix) || !ids.Valid(id, ids.Short) {
		return Credential{}, "", refusal.Invalid("invalid id or secret of a key")
	}
	var f form
	var key Credential
	ring, made := Keyring{}, newCredential(f.name(name), secret)
	made.Id = id
	err := d.change(ctx, caller, "key.create", func(s *state) (*controlv1.Event, error) {
		event, held, err := s.holder(caller, ring)
		if err != nil {
			return nil, err
		}
		switch earlier, _ := ring.find(*held, id); {
		case f.err != nil:
			return nil, f.err
		case s.spent[revokedKey(id)]:
			return nil, against("this key was created the first time, and has been revoked since: give the new one another name")
		case earlier.GetSha256() == made.GetSha256():
			key = credentialOf(earlier)
			return nil, nil
		case earlier != nil:
			earlier.Prefix, earlier.Sha256 = made.GetPrefix(), made.GetSha256()
			key = credentialOf(earlier)
			return event, nil
		case len(ring.of(*held)) >= maxCredentials:
			return nil, ring.full("a user", maxCredentials)
		}
		*held, key = append(*held, made), credentialOf(made)
		return event, nil
	})
	if err != nil {
		return Credential{}, "", err
	}
	return key, secret, nil
}

func revokedKey(id string) string { return "key." + id }

// noteRevoked keeps a late repeat from bringing back a key that a user's new record lacks.
func (s *state) noteRevoked(user *controlv1.User) {
	for _, old := range s.users[user.GetId()].GetCredentials() {
		if !old.GetAccount() && !slices.ContainsFunc(user.GetCredentials(), func(kept *controlv1.Credential) bool { return kept.GetId() == old.GetId() }) {
			s.spent[revokedKey(old.GetId())] = true
		}
	}
}
