package directory

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/gen/controlv1"
)

const (
	keyPrefix    = "hst_"
	tokenPrefix  = "hsa_"
	workerPrefix = "hsw_"
	// shownLength is how much of a secret is kept to know it by, which leaves 224 bits unknown.
	shownLength = len(keyPrefix) + 8
)

func newSecret(prefix string) string { return prefix + ids.New(ids.Secret) }

func wellFormed(secret, prefix string) bool {
	random, ok := strings.CutPrefix(secret, prefix)
	return ok && ids.Valid(random, ids.Secret)
}

// hashOf needs no salt or stretching: secrets are 256 random bits.
func hashOf(secret string) string {
	hash := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(hash[:])
}

func newCredential(name, secret string) *controlv1.Credential {
	return &controlv1.Credential{
		Id:        ids.New(ids.Short),
		Name:      name,
		Account:   strings.HasPrefix(secret, tokenPrefix),
		Prefix:    secret[:shownLength],
		Sha256:    hashOf(secret),
		CreatedAt: timestamppb.Now(),
	}
}
