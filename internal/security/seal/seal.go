// Package seal encrypts the secrets that must be kept in the log, under HOUSTON_SECRET_KEY.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
)

const keySize = 32

// Key is a deployment's secret key, and any others that it may be under, as around a rotation.
type Key struct {
	secret []byte
	others []*Key
}

// ParseKey reads 64 hex characters, or several such keys with commas between them.
func ParseKey(text string) (*Key, error) {
	var keys []*Key
	for one := range strings.SplitSeq(text, ",") {
		secret, err := hex.DecodeString(strings.TrimSpace(one))
		if err != nil || len(secret) != keySize {
			return nil, errors.New("HOUSTON_SECRET_KEY must be 64 hex characters, the same for init and every service; `openssl rand -hex 32` makes one")
		}
		keys = append(keys, &Key{secret: secret})
	}
	return &Key{secret: keys[0].secret, others: keys[1:]}, nil
}

// With finds the key that has a [Key.Check], or returns nil.
func (k *Key) With(check string) *Key {
	for _, key := range append([]*Key{k}, k.others...) {
		if key.Check() == check {
			return key
		}
	}
	return nil
}

// Check identifies the key without revealing it.
func (k *Key) Check() string { return hex.EncodeToString(derive(k.secret, "check")[:8]) }

// derive returns secret bytes that serve one purpose only.
func derive(secret []byte, purpose string) []byte {
	derived, _ := hkdf.Key(sha256.New, secret, nil, "houston "+purpose, keySize) // Fails only for absurd lengths.
	return derived
}

func newAEAD(secret []byte) cipher.AEAD {
	block, _ := aes.NewCipher(secret) // Both fail only for other sizes of key.
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
