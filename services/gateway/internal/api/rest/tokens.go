package rest

import (
	"net/http"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

func (s surface) mintToken(w http.ResponseWriter, r *http.Request, caller directory.Caller) (api.ScopedToken, error) {
	request, err := web.ReadJSON[api.TokenRequest](w, r)
	if err != nil {
		return api.ScopedToken{}, err
	}
	w.Header().Set("Cache-Control", "no-store")
	return s.directory.MintToken(r.Context(), caller, r.PathValue("agent"), request)
}
