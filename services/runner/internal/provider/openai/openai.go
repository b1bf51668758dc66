// Package openai speaks the Responses API, and Chat Completions as compatible servers offer it.
package openai

import (
	"encoding/json"
	"net/http"
	"path"
	"strings"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
)

// DefaultModel serves an agent that names none, on the Responses API.
const DefaultModel = shared.ChatModelGPT6_2Sol

// options are for a service's own constructor. The SDK's NewClient would add credentials and
// headers from the environment.
func options(endpoint provider.Endpoint) []option.RequestOption {
	list := []option.RequestOption{option.WithEnvironmentProduction(), option.WithHTTPClient(endpoint.HTTP), option.WithMaxRetries(0)}
	if endpoint.BaseURL != "" {
		list = append(list, option.WithBaseURL(endpoint.BaseURL))
	}
	if endpoint.APIKey != "" {
		list = append(list, option.WithAPIKey(endpoint.APIKey))
	}
	return list
}

// callOptions add the messages to one request, leave out some fields, and keep its response for us to read.
func callOptions(messages provider.Array, omits []string, response **http.Response) []option.RequestOption {
	list := []option.RequestOption{option.WithResponseInto(response), option.WithMiddleware(messages.Insert)}
	for _, path := range omits {
		list = append(list, option.WithJSONDel(path))
	}
	return list
}

// output is a tool's result. Neither format has a flag for failure, so the text says it.
func output(result *eventsv1.ToolEnded) string {
	if result.GetIsError() {
		return "Error: " + result.GetContent()
	}
	return result.GetContent()
}

// pdfName ends in .pdf, since OpenAI goes by that.
func pdfName(file provider.File) string {
	name := path.Base(file.Name)
	return strings.TrimSuffix(name, path.Ext(name)) + ".pdf"
}

func namedSchema(format provider.Format) object {
	return object{"name": "result", "schema": format.Schema, "strict": format.Strict}
}

func encode(value object) json.RawMessage {
	encoded, _ := json.Marshal(value) // It came from JSON.
	return encoded
}
