package manage

import (
	"net/http"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

// key is an API key as /v1/keys shows it.
type key struct {
	ID        string   `json:"id"`
	Name      string   `json:"name"`
	Prefix    string   `json:"prefix"`
	CreatedAt api.Time `json:"createdAt"`
	Secret    string   `json:"key,omitempty"`
}

var ownKeys = directory.Keyring{}

func (s *service) getKeys(_ http.ResponseWriter, r *http.Request, caller directory.Caller) (map[string][]key, error) {
	keys, err := s.dir.Credentials(r.Context(), caller, ownKeys)
	return map[string][]key{"keys": each(keys, keyOf)}, err
}

func (s *service) postKey(w http.ResponseWriter, r *http.Request, caller directory.Caller) (key, error) {
	body, err := web.ReadJSON[struct {
		Name string `json:"name"`
	}](w, r)
	if err != nil {
		return key{}, err
	}
	credential, secret, err := s.dir.CreateCredential(r.Context(), caller, ownKeys, body.Name)
	if err != nil {
		return key{}, err
	}
	created := keyOf(credential)
	created.Secret = secret
	w.Header().Set("Cache-Control", "no-store")
	return created, nil
}

func (s *service) deleteKey(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	return web.NoContent(w, s.dir.RevokeCredential(r.Context(), caller, ownKeys, r.PathValue("id")))
}

func keyOf(credential directory.Credential) key {
	return key{ID: credential.ID, Name: credential.Name, Prefix: credential.Prefix, CreatedAt: api.Time{Time: credential.CreatedAt}}
}
