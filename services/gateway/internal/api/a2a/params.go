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
		return params, errMistyped(mistyped.Field, mistyped)
	} else if err != nil {
		return params, refusal.Invalid("invalid params: 'params' must be an object")
	}
	return params, nil
}

func errMistyped(field string, mistyped *json.UnmarshalTypeError) error {
	return refusal.Invalid("invalid params: '%s' cannot be of type %s", field, strings.Fields(mistyped.Value)[0])
}

var errNoTaskID = refusal.Invalid("invalid params: missing 'id', the task's id")

func (c *call) decodeTask(raw json.RawMessage) error {
	params, err := decodeParams[struct {
		ID            string `json:"id"`
		HistoryLength int    `json:"historyLength"`
	}](raw)
	if c.taskID = params.ID; err == nil && params.ID == "" {
		err = errNoTaskID
	}
	return cmp.Or(err, c.askHistory(params.HistoryLength))
}

func (c *call) askHistory(length int) error {
	if c.historyLength = length; length < 0 {
		return refusal.Invalid("invalid params: 'historyLength' cannot be negative")
	}
	return nil
}

type sendParams struct {
	Message struct {
		TaskID    string       `json:"taskId"`
		ContextID string       `json:"contextId"`
		Parts     []sentPart   `json:"parts"`
		Metadata  sentMetadata `json:"metadata"`
	} `json:"message"`
	Configuration struct {
		Blocking          bool        `json:"blocking"`
		ReturnImmediately bool        `json:"returnImmediately"`
		HistoryLength     int         `json:"historyLength"`
		OldPush           *pushConfig `json:"pushNotificationConfig"`
		Push              *pushConfig `json:"taskPushNotificationConfig"`
	} `json:"configuration"`
	Metadata json.RawMessage `json:"metadata"`
}

type sendArguments struct {
	// request is shared by the copies of a call, so that one of them can let go of its input.
	request *missions.Request
	// context and scope are those that the continued task must be in, if the client named them.
	context, scope string
	wait           bool
	// ignored names the metadata that the mission does not get.
	ignored []string
}

func (c *call) decodeSend(raw json.RawMessage) error {
	params, err := decodeParams[sendParams](raw)
	v, message, configuration := c.version, params.Message, params.Configuration
	if err := cmp.Or(err, c.askHistory(configuration.HistoryLength)); err != nil {
		return err
	}
	request := &missions.Request{MissionID: message.TaskID, OnlyIfWaiting: v == v10}
	if request.Input, request.Attachments, err = readParts(message.Parts); err != nil {
		return err
	}
	send := sendArguments{request: request, wait: pick(v, configuration.Blocking, !configuration.ReturnImmediately)}
	if send.ignored, err = message.Metadata.into(request); err != nil {
		return err
	}
	if len(params.Metadata) > len("null") {
		send.ignored = append(send.ignored, "metadata")
	}
	if config := cmp.Or(configuration.Push, configuration.OldPush); config != nil {
		request.Push = new(config.read(v))
	}
	if message.TaskID == "" {
		request.ConversationID = message.ContextID
	} else {
		send.context, send.scope, request.Scope = pick(v, "", message.ContextID), request.Scope, ""
	}
	c.send = send
	return nil
}

type listParams struct {
	ContextID        string `json:"contextId"`
	Status           string `json:"status"`
	PageSize         int    `json:"pageSize"`
	PageToken        string `json:"pageToken"`
	ChangedSince     string `json:"statusTimestampAfter"`
	IncludeArtifacts bool   `json:"includeArtifacts"`
	HistoryLength    int    `json:"historyLength"`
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

func (c *call) decodeList(raw json.RawMessage) error {
	params, err := decodeParams[listParams](raw)
	status, known := listedStatuses[params.Status]
	switch {
	case err != nil:
		return err
	case !known:
		return refusal.Invalid("invalid params: 'status' must be a state such as %s", stateWorking)
	case params.PageSize < 0 || params.PageSize > maxPageSize:
		return refusal.Invalid("invalid params: 'pageSize' must be from 1 to %d", maxPageSize)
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
			return refusal.Invalid("invalid params: 'statusTimestampAfter' must be a time such as 2026-07-12T09:31:07Z")
		}
	}
	c.list = listArguments{query: query, artifacts: params.IncludeArtifacts}
	return c.askHistory(params.HistoryLength)
}
