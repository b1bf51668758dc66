package a2a

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

// card holds the fields of 1.0, and those of 0.3 unless the client asked for 1.0.
type card struct {
	Name         string `json:"name"`
	Description  string `json:"description"`
	Version      string `json:"version"`
	Capabilities struct {
		Streaming         bool `json:"streaming"`
		PushNotifications bool `json:"pushNotifications"`
	} `json:"capabilities"`
	InputModes   []string          `json:"defaultInputModes"`
	OutputModes  []string          `json:"defaultOutputModes"`
	Skills       []skill           `json:"skills"`
	Interfaces   []agentInterface  `json:"supportedInterfaces"`
	Schemes      map[string]scheme `json:"securitySchemes"`
	Requirements []requirement     `json:"securityRequirements"`

	URL                string                `json:"url,omitempty"`
	ProtocolVersion    string                `json:"protocolVersion,omitempty"`
	PreferredTransport string                `json:"preferredTransport,omitempty"`
	Security           []map[string][]string `json:"security,omitempty"`
}

type skill struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
}

type agentInterface struct {
	URL             string `json:"url"`
	ProtocolBinding string `json:"protocolBinding"`
	ProtocolVersion string `json:"protocolVersion"`
}

type scheme struct {
	Type     string  `json:"type,omitempty"`
	Scheme   string  `json:"scheme,omitempty"`
	HTTPAuth *scheme `json:"httpAuthSecurityScheme,omitempty"`
}

type requirement struct {
	Schemes map[string]struct{} `json:"schemes"`
}

func (s surface) card(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	agent, err := s.directory.Agent(r.Context(), caller, r.PathValue("agent"))
	if err != nil {
		return err
	}
	url := cmp.Or(s.publicURL, "http://"+r.Host) + "/a2a/" + agent.Log.Org + "/" + agent.Log.ID
	body, err := jsonline.Marshal(newCard(agent, url, askedVersion(r.Header) == "1.0"))
	if err != nil {
		return err
	}
	digest := sha256.Sum256(body)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", `"`+hex.EncodeToString(digest[:16])+`"`)
	w.Header().Set("Cache-Control", "private, max-age=300")
	w.Header().Add("Vary", versionHeader+", Authorization")
	web.ExtendDeadline(w)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(append(body, '\n')))
	return nil
}

// newCard shows what the agent's managers wrote about it, and never its instructions.
func newCard(agent directory.Agent, url string, only10 bool) card {
	const binding, bearer = "JSONRPC", "bearer"
	description := cmp.Or(agent.Description, agent.Role, agent.Name)
	digest := sha256.Sum256([]byte(agent.Name + "\x00" + agent.Role + "\x00" + agent.Description))
	key := scheme{HTTPAuth: &scheme{Scheme: bearer}}
	c := card{
		Name: agent.Name, Description: description, Version: hex.EncodeToString(digest[:4]),
		// Any file reaches the workspace. Those that are named can also reach a model as they are.
		InputModes:   []string{"text/plain", "application/json", "image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf", "*/*"},
		OutputModes:  []string{"text/plain", "application/json"},
		Skills:       []skill{{ID: "mission", Name: cmp.Or(agent.Role, agent.Name), Description: description, Tags: []string{"mission"}}},
		Interfaces:   []agentInterface{{URL: url, ProtocolBinding: binding, ProtocolVersion: "1.0"}},
		Requirements: []requirement{{Schemes: map[string]struct{}{bearer: {}}}},
	}
	c.Capabilities.Streaming, c.Capabilities.PushNotifications = true, true
	if !only10 {
		c.URL, c.ProtocolVersion, c.PreferredTransport = url, "0.3.0", binding
		c.Interfaces = append(c.Interfaces, agentInterface{URL: url, ProtocolBinding: binding, ProtocolVersion: "0.3"})
		c.Security = []map[string][]string{{bearer: {}}}
		key.Type, key.Scheme = "http", bearer
	}
	c.Schemes = map[string]scheme{bearer: key}
	return c
}
