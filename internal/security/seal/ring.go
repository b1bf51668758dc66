package seal

import (
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"slices"
)

const ringOwner = "keyring"

var errOtherKey = errors.New("a secret in the log cannot be opened with this HOUSTON_SECRET_KEY")

// Ring is the data keys that seal a deployment's secrets, newest first. The secret key seals only
// the ring, so it can be replaced although events never change.
type Ring struct {
	// root never changes, since stored hashes depend on it. It seals nothing.
	root    []byte
	secrets []byte
	keys    []cipher.AEAD
}

func ringOf(root, secrets []byte) *Ring {
	ring := &Ring{root: root, secrets: secrets}
	for secret := range slices.Chunk(secrets, keySize) {
		ring.keys = append(ring.keys, newAEAD(secret))
	}
	return ring
}

func randomKey() []byte {
	key := make([]byte, keySize)
	_, _ = rand.Read(key) // It never fails.
	return key
}

// NewRing has one random key.
func NewRing() *Ring { return ringOf(randomKey(), randomKey()) }

// Renewed has one more key, which seals from now on.
func (r *Ring) Renewed() *Ring { return ringOf(r.root, append(randomKey(), r.secrets...)) }

// HashKey returns secret bytes for one kind of keyed hash. They outlast every rotation.
func (r *Ring) HashKey(purpose string) []byte { return derive(r.root, purpose) }

// seal encrypts a secret for one owner, such as a mission's id.
func (r *Ring) seal(secret, owner string) []byte {
	return r.keys[0].Seal(nil, nil, []byte(secret), []byte(owner))
}

// open decrypts what seal gave for the same owner.
func (r *Ring) open(sealed []byte, owner string) (string, error) {
	for _, key := range r.keys {
		if secret, err := key.Open(nil, nil, sealed, []byte(owner)); err == nil {
			return string(secret), nil
		}
	}
	return "", errOtherKey
}

// Wrap seals a ring, to be stored.
func (k *Key) Wrap(ring *Ring) []byte {
	return newAEAD(derive(k.secret, ringOwner)).Seal(nil, nil, slices.Concat(ring.root, ring.secrets), nil)
}

// Unwrap opens what Wrap gave.
func (k *Key) Unwrap(wrapped []byte) (*Ring, error) {
	secrets, err := newAEAD(derive(k.secret, ringOwner)).Open(nil, nil, wrapped, nil)
	if err != nil {
		return nil, errOtherKey
	}
	return ringOf(secrets[:keySize], secrets[keySize:]), nil
}

// Format1Ring has the keys with which format 1 hashed and sealed.
func (k *Key) Format1Ring() *Ring { return ringOf(k.secret, derive(k.secret, "seal")) }
