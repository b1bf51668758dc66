package rest

import (
	"math"
	"net/http"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

type tokenBody struct {
	Scope string `json:"scope"`
	// ExpiresIn may be written 900.0, as Python writes a length of time.
	ExpiresIn *float64 `json:"expiresIn"`
	Approve   bool     `json:"approve"`
}

func (s surface) mintToken(w http.ResponseWriter, r *http.Request, caller directory.Caller) (api.ScopedToken, error) {
	body, err := web.ReadJSON[tokenBody](w, r)
	if err != nil {
		return api.ScopedToken{}, err
	}
	request := api.TokenRequest{Scope: body.Scope, Approve: body.Approve}
	if seconds := body.ExpiresIn; seconds != nil && *seconds != math.Trunc(*seconds) {
		return api.ScopedToken{}, refusal.Invalid("invalid 'expiresIn' (want a whole number of seconds)")
	} else if seconds != nil {
		request.ExpiresIn = new(int(max(0, min(*seconds, api.MaxTokenSeconds+1))))
	}
	w.Header().Set("Cache-Control", "no-store")
	return s.directory.MintToken(r.Context(), caller, r.PathValue("agent"), request)
}
