package a2a

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/missions"
)

// The specification's bounds for a page of ListTasks.
const defaultPageSize, maxPageSize = 50, 100

// decodeParams ignores unknown fields. Missing params are {}.
func decodeParams[T any](raw json.RawMessage) (params T, err error) {
	if raw == nil {
		return params, nil
	}
	err = json.Unmarshal(raw, &params)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return params, refusal.Invalid("invalid params: '%s' cannot be of type %s", mistyped.Field, strings.Fields(mistyped.Value)[0])
	} else if err != nil {
		return params, refusal.Invalid("invalid params: 'params' must be an object")
	}
	return params, nil
}

func decodeTaskID(raw json.RawMessage) (string, error) {
	params, err := decodeParams[struct {
		ID string `json:"id"`
	}](raw)
	if err == nil && params.ID == "" {
		err = refusal.Invalid("invalid params: missing 'id', the task's id")
	}
	return params.ID, err
}

type sentPart struct {
	Kind string  `json:"kind"`
	Text *string `json:"text"`
}

type sendParams struct {
	Message struct {
		TaskID    string     `json:"taskId"`
		ContextID string     `json:"contextId"`
		Parts     []sentPart `json:"parts"`
		Metadata  struct {
			Approvals   []api.Approval `json:"approvals"`
			Scope       string         `json:"scope"`
			QueueIfBusy bool           `json:"queueIfBusy"`
		} `json:"metadata"`
	} `json:"message"`
	Configuration struct {
		Blocking          bool      `json:"blocking"`
		ReturnImmediately bool      `json:"returnImmediately"`
		Push              *struct{} `json:"taskPushNotificationConfig"`
	} `json:"configuration"`
}

type sendArguments struct {
	// request is shared by the copies of a call, so that one of them can let go of its input.
	request *missions.Request
	// context and scope are those that the continued task must be in, if the client named them.
	context, scope string
	wait           bool
	ignoredParts   []int
}

func decodeSend(raw json.RawMessage, v version) (sendArguments, error) {
	params, err := decodeParams[sendParams](raw)
	if err != nil {
		return sendArguments{}, err
	}
	message, configuration := params.Message, params.Configuration
	if v == v10 && configuration.Push != nil {
		return sendArguments{}, errNoPush
	}
	send := sendArguments{
		request: &missions.Request{MissionID: message.TaskID, Approvals: message.Metadata.Approvals, OnlyIfWaiting: v == v10},
		wait:    pick(v, configuration.Blocking, !configuration.ReturnImmediately),
	}
	if send.request.Input, send.ignoredParts, err = readParts(message.Parts, v); err != nil {
		return sendArguments{}, err
	}
	if message.Metadata.QueueIfBusy {
		send.request.WhenBusy = api.Queue
	}
	if message.TaskID == "" {
		send.request.ConversationID, send.request.Scope = message.ContextID, message.Metadata.Scope
	} else {
		send.context, send.scope = pick(v, "", message.ContextID), message.Metadata.Scope
	}
	return send, nil
}

// maxIgnoredParts bounds the list of them in the reply, which must fit in an event.
const maxIgnoredParts = 1000

// readParts joins a message's text. 1.0 refuses other parts, and 0.3 goes on without them.
func readParts(parts []sentPart, v version) (input string, ignored []int, err error) {
	var texts []string
	for i, part := range parts {
		switch saysText := strings.EqualFold(part.Kind, "text"); {
		case part.Text != nil && (saysText || part.Kind == ""):
			texts = append(texts, *part.Text)
		case v == v10:
			return "", nil, newError(codeContentType, "only text parts are supported")
		case saysText:
			return "", nil, refusal.Invalid("invalid params: missing 'input': part %d is of kind text, and has no 'text'", i)
		case len(ignored) < maxIgnoredParts:
			ignored = append(ignored, i)
		}
	}
	return strings.Join(texts, "\n"), ignored, nil
}

type listParams struct {
	ContextID        string `json:"contextId"`
	Status           string `json:"status"`
	PageSize         int    `json:"pageSize"`
	PageToken        string `json:"pageToken"`
	ChangedSince     string `json:"statusTimestampAfter"`
	IncludeArtifacts bool   `json:"includeArtifacts"`
}

type listArguments struct {
	query     missions.RecentQuery
	artifacts bool
}

// neverReached is a status that no mission has.
const neverReached api.Status = "never"

var listedStatuses = map[string]api.Status{
	"": "", "TASK_STATE_UNSPECIFIED": "",
	stateSubmitted: api.Queued, stateWorking: api.Running, stateInputRequired: api.Waiting,
	stateCompleted: api.Completed, stateFailed: api.Failed, stateCanceled: api.Canceled,
	"TASK_STATE_REJECTED": neverReached, "TASK_STATE_AUTH_REQUIRED": neverReached,
}

func decodeList(raw json.RawMessage) (listArguments, error) {
	params, err := decodeParams[listParams](raw)
	status, known := listedStatuses[params.Status]
	switch {
	case err != nil:
		return listArguments{}, err
	case !known:
		return listArguments{}, refusal.Invalid("invalid params: 'status' must be a state such as %s", stateWorking)
	case params.PageSize < 0 || params.PageSize > maxPageSize:
		return listArguments{}, refusal.Invalid("invalid params: 'pageSize' must be from 1 to %d", maxPageSize)
	}
	query := missions.RecentQuery{
		Query:          missions.Query{Limit: cmp.Or(params.PageSize, defaultPageSize), Cursor: params.PageToken, Status: status},
		ConversationID: params.ContextID,
	}
	if status == api.Completed || status == api.Waiting {
		query.Waiting = new(status == api.Waiting)
	}
	if params.ChangedSince != "" {
		if query.ChangedSince, err = time.Parse(time.RFC3339, params.ChangedSince); err != nil {
			return listArguments{}, refusal.Invalid("invalid params: 'statusTimestampAfter' must be a time such as 2026-07-12T09:31:07Z")
		}
	}
	return listArguments{query: query, artifacts: params.IncludeArtifacts}, nil
}
