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

// Key is a deployment's secret key.
type Key struct {
	secret []byte
	aead   cipher.AEAD
}

// ParseKey reads 64 hex characters.
func ParseKey(text string) (*Key, error) {
	secret, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(secret) != 32 {
		return nil, errors.New("HOUSTON_SECRET_KEY must be 64 hex characters, the same for init and every service; `openssl rand -hex 32` makes one")
	}
	key := &Key{secret: secret}
	block, err := aes.NewCipher(key.Derive("seal"))
	if err != nil {
		return nil, err
	}
	key.aead, err = cipher.NewGCMWithRandomNonce(block)
	return key, err
}

// Derive returns 32 secret bytes that serve one purpose only.
func (k *Key) Derive(purpose string) []byte {
	derived, _ := hkdf.Key(sha256.New, k.secret, nil, "houston "+purpose, 32) // Fails only for absurd lengths.
	return derived
}

// Check identifies the key without revealing it.
func (k *Key) Check() string { return hex.EncodeToString(k.Derive("check")[:8]) }

// Seal encrypts a secret for one owner, such as a mission's id.
func (k *Key) Seal(secret, owner string) []byte {
	return k.aead.Seal(nil, nil, []byte(secret), []byte(owner))
}

// Open decrypts what Seal gave for the same owner.
func (k *Key) Open(sealed []byte, owner string) (string, error) {
	secret, err := k.aead.Open(nil, nil, sealed, []byte(owner))
	if err != nil {
		return "", errors.New("a secret in the log cannot be opened with this HOUSTON_SECRET_KEY")
	}
	return string(secret), nil
}
