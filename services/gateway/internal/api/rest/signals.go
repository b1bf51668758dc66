package rest

import (
	"encoding/json"
	"net/http"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/missions"
)

func (s surface) signal(w http.ResponseWriter, r *http.Request, caller directory.Caller) (api.Mission, error) {
	payload, err := web.ReadJSON[json.RawMessage](w, r)
	if err != nil {
		return api.Mission{}, err
	} else if payload == nil {
		payload = json.RawMessage("null")
	}
	signal := missions.Signal{Name: r.PathValue("name"), Payload: payload, IdempotencyKey: r.Header.Get("Idempotency-Key")}
	return s.missions.Signal(r.Context(), caller, r.PathValue("agent"), r.PathValue("mission"), signal)
}
