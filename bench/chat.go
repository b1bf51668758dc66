package main

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// The chat workload, the same for all: a model calls three tools, one after the other, and answers. It then
// answers a follow-up, for which it needs what was said. Neither the model nor the tools take any time.
const (
	toolCalls = 3
	followUp  = "And the week before?"
	toolArgs  = `{"query":"tickets closed this week","limit":20}`
	// firstAnswer and secondAnswer end the answers. The second is given only with all of the first turn in mind.
	firstAnswer, secondAnswer = "That was the week.", "That was the week before."
)

var toolResult = strings.Repeat("ticket 4711: closed; ", 25)

// respond is the model. It streams its words, and calls a tool until it has heard enough.
func respond(heard []string, stream func(token string) error) (said string, calls bool, _ error) {
	switch results := len(heard) / 2; {
	case results < toolCalls:
		said, calls = "Let me look that up for you.", true
	case results == toolCalls:
		said = strings.Repeat("Twelve tickets were closed. ", 15) + firstAnswer
	default:
		said = strings.Repeat("Eleven tickets were closed. ", 15) + secondAnswer
	}
	for token := range strings.SplitAfterSeq(said, " ") {
		if err := stream(token); err != nil {
			return "", false, err
		}
	}
	return said, calls, nil
}

// chatInSteps is a turn for a peer, given its way to run a durable step. It returns the conversation so far.
// A peer stores only the results of the model and of the tools: no streamed text, intent or usage.
func chatInSteps(heard []string, durably func(func() string) (string, error)) ([]string, error) {
	for {
		said, err := durably(func() string {
			said, calls, _ := respond(heard, func(string) error { return nil })
			if calls {
				said += toolArgs
			}
			return said
		})
		if heard = append(heard, said); err != nil || !strings.HasSuffix(said, toolArgs) {
			return heard, err
		}
		result, err := durably(func() string { return toolResult })
		if heard = append(heard, result); err != nil {
			return nil, err
		}
	}
}

// chatting stores what houston's model loop does, in the same way.
type chatting struct{}

func (chatting) Run(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
	history, err := turn.History(ctx)
	var heard []string
	for _, past := range history {
		heard = append(heard, past.Command.GetInput())
		for _, step := range past.Steps {
			if said := step.GetReply().GetText() + step.GetToolEnded().GetContent(); said != "" {
				heard = append(heard, said)
			}
		}
	}
	for heard = append(heard, turn.Info().Command.GetInput()); err == nil; {
		said, calls, failure := respond(heard, turn.Text)
		reply := &eventsv1.Reply{Text: said, Usage: &eventsv1.Usage{ContextTokens: 1000, OutputTokens: 100}}
		if !calls {
			return runtimes.Outcome{Result: said}, errors.Join(failure, turn.RecordSoon(&eventsv1.Event{Body: &eventsv1.Event_Reply{Reply: reply}}))
		}
		id := ids.New(ids.Long)
		reply.ToolCalls = []*eventsv1.ToolCall{{Id: strconv.Itoa(len(heard)), LedgerId: id, Name: "search", Args: toolArgs}}
		heard, err = append(heard, said, toolResult), errors.Join(failure,
			turn.RecordSoon(&eventsv1.Event{Body: &eventsv1.Event_Reply{Reply: reply}}),
			turn.Record(&eventsv1.Event{Body: &eventsv1.Event_ToolStarted{ToolStarted: &eventsv1.ToolStarted{Id: id, Name: "search", Args: toolArgs}}}),
			turn.Record(&eventsv1.Event{Body: &eventsv1.Event_ToolEnded{ToolEnded: &eventsv1.ToolEnded{Id: id, Name: "search", Content: toolResult}}}))
	}
	return runtimes.Outcome{}, err
}

// chat reads both turns as streams. The agents that chat follow those that run the five steps.
func (d *deployment) chat(ctx context.Context, client int) error {
	url, err := d.start(ctx, maxClients+client)
	if err != nil {
		return err
	}
	frames, err := fetch(ctx, http.MethodGet, url+"/events", d.credentials.APIKey, "", firstAnswer)
	if err != nil {
		return err
	}
	last, _, _ := bytes.Cut(frames[bytes.LastIndex(frames, []byte("\nid: "))+len("\nid: "):], []byte("\n"))
	if _, err = fetch(ctx, http.MethodPost, url+"/messages", d.credentials.APIKey, `{"input":"`+followUp+`"}`, ""); err == nil {
		_, err = fetch(ctx, http.MethodGet, url+"/events?after="+string(last), d.credentials.APIKey, "", secondAnswer)
	}
	return err
}
