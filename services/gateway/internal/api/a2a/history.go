package a2a

import (
	"cmp"
	"context"
	"strconv"

	"github.com/houston/houston/pkg/api"
)

// saidMetadata has what a message of the history has no part for.
type saidMetadata struct {
	Attachments []api.Attached `json:"attachments,omitempty"`
	Approvals   []api.Answered `json:"approvals,omitempty"`
	// State is how the turn ended that an agent's message is from.
	State string `json:"state,omitempty"`
}

// addHistory gives a task the messages that the call asks for, and returns the size of their texts.
func (x exchange) addHistory(ctx context.Context, shown *task, m api.Mission) (size int, err error) {
	if x.historyLength == 0 {
		return 0, nil
	}
	said, err := x.history.Last(ctx, x.caller, x.agent, m.ID, x.historyLength)
	for _, one := range said {
		shown.History, size = append(shown.History, x.version.said(m, one)), size+len(one.Content)+len(one.Output)+len(one.Error)
	}
	return size, err
}

func (v version) said(m api.Mission, one api.Message) message {
	said := v.message(m, cmp.Or(one.Content, one.Error))
	said.MessageID = m.ID + "-" + strconv.FormatInt(one.CreatedAt.UnixNano(), 36)
	said.Metadata = saidMetadata{Attachments: one.Attachments, Approvals: one.Approvals}
	if one.Role == api.RoleUser {
		said.Role = pick(v, "user", "ROLE_USER")
	} else {
		said.Parts = append(said.Parts, v.data(one.Output)...)
		said.Metadata.State = v.status(api.Mission{Status: one.Status, PendingInteraction: one.PendingInteraction}, one.CreatedAt.Time).State
	}
	return *said
}
