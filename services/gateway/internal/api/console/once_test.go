package console

import (
	"crypto/sha256"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/houston/houston/internal/domain/ids"
)

func TestAKeyDoesNotFollowFromTheStoredHashOfItsSession(t *testing.T) {
	v := &visit{r: httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/keys", nil)}
	v.r.Header.Set("Idempotency-Key", "1-2-3-4")
	session := "hsc_" + ids.New(ids.Secret)
	stored, secret := sha256.Sum256([]byte(session)), v.fingerprint(session)
	if v.fingerprint(session) != secret {
		t.Error("a repeat has another secret")
	}
	if v.fingerprint(string(stored[:])) == secret {
		t.Error("the hash gives the secret")
	}
}
