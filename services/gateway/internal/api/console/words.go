package console

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
)

// explained is a refusal as the script gets it. The script adds when a limit resets, in the reader's zone.
type explained struct {
	*api.Error
	Words string `json:"words"`
}

// rewordings are for the API's fixed refusals, which are written for programs.
var rewordings = map[string]string{
	refusal.ErrMissingInput.Error():        "Type a message first.",
	refusal.ErrInvalidToken.Error():        "That token or link is not valid, or no longer. Run houston console for a new link, or ask whoever runs this server for a token.",
	refusal.ErrNotMember.Error():           "You are not a member of this organization. Ask one of its owners to add you.",
	refusal.ErrAgentBusy.Error():           "The agent is busy with another turn. Send this again once that has ended.",
	refusal.ErrAgentPaused.Error():         "The agent is paused. Send this again once it has been resumed.",
	refusal.ErrMissionFinished.Error():     "The mission has already ended, so there is nothing to stop.",
	refusal.ErrTooLarge.Error():            "This is over 1 MiB, which is too much to send. Shorten it.",
	refusal.ErrIdempotencyConflict.Error(): "An earlier try of this may have gone through. Reload the page to see.",
}

// fieldNames are what forms call the API's fields, where that is not the field's own name.
var fieldNames = map[string]string{
	"input": "message", "role": "job title", "outputSchema": "output schema", "approvals": "tools that need approval",
	"approvalTimeout": "time for an approval", "concurrency": "turns at once", "whenBusy": "choice for when it is busy",
	"worker": "pool", "mcpServers": "MCP servers", "timeZone": "time zone", "cron": "cron expression", "every": "interval",
	"catchUp": "choice for missed runs", "q": "search", "last": "number of missions", "usd": "amount in dollars", "per": "period",
	"limits.steps": "limit on steps", "limits.seconds": "limit on seconds", "limits.tokens": "limit on tokens", "limits.usd": "limit in dollars",
}

// aboutFields turn the forms in which the API speaks of a field into sentences. The first that matches counts.
var aboutFields = []struct {
	said  *regexp.Regexp
	words string
}{
	{regexp.MustCompile(`(?s)^missing '(?P<field>[\w.]+)'(.*)`), "fill in the {field}$2"},
	{regexp.MustCompile(`(?s)^invalid '(?P<field>[\w.]+)'[^(:]*\(want (.*)\)$`), "for the {field}, give $2"},
	{regexp.MustCompile(`(?s)^invalid '(?P<field>[\w.]+)'(.*)`), "check the {field}$2"},
	{regexp.MustCompile(`(?s)^invalid (".*?") in '(?P<field>[\w.]+)'(.*)`), "check $1 among the {field}$3"},
	{regexp.MustCompile(`(?s)^'(?P<field>[\w.]+)' is over (.*)`), "shorten the {field} to $2"},
	{regexp.MustCompile(`(?s)^'(?P<field>[\w.]+)' (.*)`), "the {field} $2"},
}

// wordsFor says to a person what went wrong, and what to do about it.
func wordsFor(refused *api.Error) string {
	if words, fixed := rewordings[refused.Error()]; fixed {
		return words
	}
	switch thing, bare := strings.CutSuffix(refused.Message, " not found"); {
	case refused.Limit != nil:
		return fmt.Sprintf("The organization has used its limit of %s. Whoever runs this server can raise it.", counted(*refused.Limit, "message"))
	case refused.Code == api.CodeBudgetExceeded:
		return sentence(strings.TrimPrefix(refused.Message, "budget exceeded: ")) + " Have it raised, or wait."
	case bare:
		return fmt.Sprintf("The %s was deleted, or you may not see it.", thing)
	case refused.Status == http.StatusBadGateway:
		return "The server cannot tell whether this went through. Try again: it will not be done twice."
	case refused.Status == http.StatusInternalServerError:
		return "Something went wrong on the server. Try again, and if it lasts, tell whoever runs it: its log has the cause."
	case refused.Status == http.StatusServiceUnavailable && refused.RetryAfter <= refreshEvery:
		return "The server cannot reach its storage just now, and has changed nothing. Try again in a moment."
	}
	for _, form := range aboutFields {
		if match := form.said.FindStringSubmatch(refused.Message); match != nil {
			field := match[form.said.SubexpIndex("field")]
			return sentence(form.said.ReplaceAllString(refused.Message, strings.Replace(form.words, "{field}", cmp.Or(fieldNames[field], field), 1)))
		}
	}
	return sentence(refused.Message)
}

func sentence(text string) string { return capital(strings.TrimSuffix(text, ".")) + "." }

// headlineOf is the title of the page that a refusal gives.
func headlineOf(refused *api.Error) string {
	switch {
	case refused.Status == http.StatusNotFound:
		thing, _, _ := strings.Cut(refused.Message, ":")
		return capital(thing)
	case refused.Code == api.CodeNotMember:
		return "Not a member"
	case refused.Status == http.StatusForbidden:
		return "You may not open this"
	case refused.Status == http.StatusBadRequest:
		return "Check the address"
	}
	return "This page cannot be shown just now"
}
