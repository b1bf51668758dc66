package directory_test

import (
	"testing"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
)

func TestRepeatsOfOneRequestMakeOneKeyThatWorks(t *testing.T) {
	w := single(t)
	holder, id, random := w.user(), ids.New(ids.Short), ids.New(ids.Secret)
	before := w.head()
	w.race(6, 6, "", func(i int) error {
		_, secret, err := w.either(i).CreateKeyOnce(w.ctx, holder.Caller, "laptop", id, random)
		if err == nil {
			_, err = w.either(i+1).Authenticate(w.ctx, secret, "")
		}
		return err
	})
	if w.head() != before+1 {
		t.Errorf("%d events were stored, want one", w.head()-before)
	}

	// After a new sign-in the secret is another.
	again := ids.New(ids.Secret)
	_, secret, err := w.b.CreateKeyOnce(w.ctx, holder.Caller, "laptop", id, again)
	w.ok(err)
	w.ok(errOf(w.b.Authenticate(w.ctx, secret, "")))
	w.refused(errOf(w.b.Authenticate(w.ctx, "hst_"+random, "")), "401")
	if keys := must(w.a.Credentials(w.ctx, holder.Caller, directory.Keyring{})); len(keys) != 1 || keys[0].Prefix != secret[:12] {
		t.Errorf("got %+v", keys)
	}

	w.ok(w.a.RevokeCredential(w.ctx, holder.Caller, directory.Keyring{}, id))
	_, _, err = w.open().CreateKeyOnce(w.ctx, holder.Caller, "laptop", id, again)
	w.refused(err, "409 this key was created the first time")
}
