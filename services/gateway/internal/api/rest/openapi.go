package rest

import (
	_ "embed" // For the document.
	"encoding/json"
	"net/http"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/houston/houston/internal/domain/directory"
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

func describe(http.ResponseWriter, *http.Request, directory.Caller) (json.RawMessage, error) {
	return openAPI()
}
