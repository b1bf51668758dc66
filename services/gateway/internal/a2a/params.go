package a2a

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/houston/houston/internal/refusal"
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

type sendParams struct {
	Message struct {
		TaskID    string `json:"taskId"`
		ContextID string `json:"contextId"`
		Parts     []struct {
			Kind string  `json:"kind"`
			Text *string `json:"text"`
		} `json:"parts"`
		Metadata struct {
			Approvals []api.Approval `json:"approvals"`
		} `json:"metadata"`
	} `json:"message"`
	Configuration struct {
		Blocking          bool      `json:"blocking"`
		ReturnImmediately bool      `json:"returnImmediately"`
		Push              *struct{} `json:"taskPushNotificationConfig"`
	} `json:"configuration"`
}

type sendArguments struct {
	request missions.Request
	// context is the conversation that the continued task must be in, if the client named one.
	context string
	wait    bool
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
	var texts []string
	for _, part := range message.Parts {
		if part.Text != nil && cmp.Or(part.Kind, "text") == "text" {
			texts = append(texts, *part.Text)
		} else if v == v10 {
			return sendArguments{}, newError(codeContentType, "only text parts are supported")
		}
	}
	send := sendArguments{
		request: missions.Request{MissionID: message.TaskID, Approvals: message.Metadata.Approvals, OnlyIfWaiting: v == v10},
		wait:    pick(v, configuration.Blocking, !configuration.ReturnImmediately),
	}
	send.request.Input = strings.Join(texts, "\n")
	if message.TaskID == "" {
		send.request.ConversationID = message.ContextID
	} else if v == v10 {
		send.context = message.ContextID
	}
	return send, nil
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
	stateWorking: api.Running, stateCompleted: api.Completed, stateInputRequired: api.Completed, stateFailed: api.Failed, stateCanceled: api.Canceled,
	"TASK_STATE_SUBMITTED": neverReached, "TASK_STATE_REJECTED": neverReached, "TASK_STATE_AUTH_REQUIRED": neverReached,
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
	if status == api.Completed {
		query.Waiting = new(params.Status == stateInputRequired)
	}
	if params.ChangedSince != "" {
		if query.ChangedSince, err = time.Parse(time.RFC3339, params.ChangedSince); err != nil {
			return listArguments{}, refusal.Invalid("invalid params: 'statusTimestampAfter' must be a time such as 2026-07-12T09:31:07Z")
		}
	}
	return listArguments{query: query, artifacts: params.IncludeArtifacts}, nil
}
