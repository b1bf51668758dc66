package a2a

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/missions"
)

// Notification is a [missions.Notification]: the task, as a send that waited for the turn would give it.
func Notification(name string, mission api.Mission) ([]byte, error) {
	v := v03
	if name == deliveries.A2A10 {
		v = v10
	}
	return jsonline.Marshal(v.event("task", v.task(mission, mission.CompletedAt.Time)))
}

// These types serve both versions. 0.3 has schemes and wraps a config, where 1.0 has a scheme and a config has its taskId.
type (
	pushConfig struct {
		TaskID         string   `json:"taskId,omitempty"`
		ID             string   `json:"id,omitempty"`
		URL            string   `json:"url,omitempty"`
		Token          string   `json:"token,omitempty"`
		Authentication pushAuth `json:"authentication,omitzero"`
		// Wrapped is the config in 0.3.
		Wrapped *pushConfig `json:"pushNotificationConfig,omitempty"`
	}
	pushAuth struct {
		Scheme      string   `json:"scheme,omitempty"`
		Schemes     []string `json:"schemes,omitempty"`
		Credentials string   `json:"credentials,omitempty"`
	}
	pushList struct {
		Configs       []pushConfig `json:"configs"`
		NextPageToken string       `json:"nextPageToken"`
	}
)

func (c pushConfig) read(v version) missions.Push {
	secret := deliveries.PushSecret{Token: c.Token, Credentials: c.Authentication.Credentials}
	for _, scheme := range append([]string{c.Authentication.Scheme}, c.Authentication.Schemes...) {
		if scheme = strings.TrimSpace(scheme); scheme != "" {
			secret.Schemes = append(secret.Schemes, scheme)
		}
	}
	return missions.Push{ID: c.ID, URL: c.URL, PushSecret: secret, Version: pick(v, deliveries.A2A03, deliveries.A2A10)}
}

func (v version) pushConfig(taskID string, push missions.Push) pushConfig {
	config := pushConfig{ID: push.ID, URL: push.URL, Token: push.Token}
	if len(push.Schemes) > 0 {
		config.Authentication = pick(v, pushAuth{Schemes: push.Schemes}, pushAuth{Scheme: push.Schemes[0]})
		config.Authentication.Credentials = push.Credentials
	}
	if v == v03 {
		return pushConfig{TaskID: taskID, Wrapped: &config}
	}
	config.TaskID = taskID
	return config
}

type pushArguments struct {
	// Push has only its ID, unless it is to be set.
	missions.Push
	// pageToken is the id of the first config of a page.
	pageToken string
	pageSize  int
}

func (c *call) decodePush(raw json.RawMessage) error {
	params, err := decodeParams[struct {
		pushConfig
		OldID     string `json:"pushNotificationConfigId"`
		PageSize  int    `json:"pageSize"`
		PageToken string `json:"pageToken"`
	}](raw)
	v, sets := c.version, c.operation == opSetPush
	c.taskID, c.push = params.TaskID, pushArguments{Push: params.read(v), pageToken: params.PageToken, pageSize: params.PageSize}
	if v == v03 && sets {
		c.push.Push = cmp.Or(params.Wrapped, &pushConfig{}).read(v)
	} else if v == v03 {
		c.taskID, c.push.ID = params.ID, params.OldID
	}
	switch {
	case err != nil:
		return err
	case c.taskID == "" && v == v03 && !sets:
		return errNoTaskID
	case c.taskID == "":
		return refusal.Invalid("invalid params: missing 'taskId'")
	case c.push.ID == "" && (c.operation == opDeletePush || (c.operation == opGetPush && v == v10)):
		return refusal.Invalid("invalid params: missing '%s', the config's id", pick(v, "pushNotificationConfigId", "id"))
	case params.PageSize < 0:
		return refusal.Invalid("invalid params: 'pageSize' cannot be negative")
	}
	return nil
}

func (x exchange) setPush() error {
	push, err := x.missions.SetPush(x.ctx, x.caller, x.agent, x.taskID, x.push.Push)
	if err == nil {
		x.reply.result(x.version.pushConfig(x.taskID, push))
	}
	return err
}

func (x exchange) deletePush() error {
	err := x.missions.DeletePush(x.ctx, x.caller, x.agent, x.taskID, x.push.ID)
	if err == nil {
		x.reply.result(json.RawMessage(pick(x.version, "null", "{}")))
	}
	return err
}

// getPush gives the last to be set where 0.3 names none.
func (x exchange) getPush() error {
	pushes, err := x.missions.Pushes(x.ctx, x.caller, x.agent, x.taskID)
	for _, push := range slices.Backward(pushes) {
		if push.ID == x.push.ID || x.push.ID == "" {
			x.reply.result(x.version.pushConfig(x.taskID, push))
			return nil
		}
	}
	return cmp.Or[error](err, missions.ErrPushNotFound)
}

func (x exchange) listPushes() error {
	pushes, err := x.missions.Pushes(x.ctx, x.caller, x.agent, x.taskID)
	if err != nil {
		return err
	}
	slices.SortFunc(pushes, func(a, b missions.Push) int { return strings.Compare(a.ID, b.ID) })
	list := pushList{Configs: []pushConfig{}}
	for _, push := range pushes {
		if x.push.pageSize > 0 && len(list.Configs) == x.push.pageSize {
			list.NextPageToken = push.ID
			break
		} else if push.ID >= x.push.pageToken {
			list.Configs = append(list.Configs, x.version.pushConfig(x.taskID, push))
		}
	}
	x.reply.result(pick[any](x.version, list.Configs, list))
	return nil
}
