package model

import (
	"fmt"
	"strings"

	"github.com/houston/houston/services/runner/internal/provider"
)

// maxDetail bounds, in characters, how much of a server's own message a mission's error repeats.
const maxDetail = 500

// explain words a failure for whoever started the mission: its cause, and what to do.
func (c *connection) explain(failure *provider.Error, model string, tries int) error {
	detail := c.quote(failure.Detail)
	switch failure.Cause {
	case provider.BadKey: // With no detail, since servers repeat parts of the key.
		if c.key == "" {
			return fmt.Errorf("provider %q wants an API key: set its apiKeyEnv to the variable that holds one", c.name)
		}
		return fmt.Errorf("provider %q refused the API key in %s: set a valid one and restart", c.name, c.APIKeyEnv)
	case provider.NotFound:
		return fmt.Errorf("provider %q does not know model %q: check the model's name and the provider's baseUrl%s", c.name, model, detail)
	case provider.ContextTooLong:
		return fmt.Errorf("the conversation is too long for the context window of model %q: send less input, give the agent fewer tools, or give the model a larger window%s", model, detail)
	case provider.Refusal:
		return fmt.Errorf("model %q refused to answer%s", model, detail)
	case provider.TokenLimit:
		return fmt.Errorf("the answer of model %q was cut off by the token limit: ask for less, or raise maxOutputTokens for provider %q", model, c.name)
	case provider.Stalled:
		return fmt.Errorf("provider %q stalled and timed out: if the model is only slow, raise its stallTimeout%s", c.name, detail)
	case provider.Transient:
		return fmt.Errorf("provider %q is unavailable after %d tries%s", c.name, tries, detail)
	default:
		return fmt.Errorf("provider %q did not serve the request%s", c.name, detail)
	}
}

// setback words a failure after which the call is tried again.
func (c *connection) setback(failure *provider.Error) string {
	if failure.Cause == provider.Stalled {
		return fmt.Sprintf("provider %q stalled%s", c.name, c.quote(failure.Detail))
	}
	return fmt.Sprintf("provider %q is unavailable%s", c.name, c.quote(failure.Detail))
}

// quote puts a server's words in parentheses, clipped and without the key.
func (c *connection) quote(detail string) string {
	if detail == "" {
		return ""
	}
	if c.key != "" {
		detail = strings.ReplaceAll(detail, c.key, "[key]")
	}
	return fmt.Sprintf(" (%.*s)", maxDetail, strings.ToValidUTF8(detail, "?"))
}
