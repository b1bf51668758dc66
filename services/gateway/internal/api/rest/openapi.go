package rest

import (
	_ "embed" // For the document.
	"encoding/json"
	"net/http"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

//go:embed openapi.yaml
var openAPISource []byte

var openAPI = sync.OnceValues(func() (json.RawMessage, error) {
	var document map[string]any
	if err := yaml.Unmarshal(openAPISource, &document); err != nil {
		return nil, err
	}
	return json.Marshal(document)
})

func describe(w http.ResponseWriter, _ *http.Request, _ directory.Caller) error {
	document, err := openAPI()
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, document)
}
