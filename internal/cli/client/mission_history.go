package client

import (
	"context"
	"fmt"
	"strings"

	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/pkg/api"
)

type missionHistory struct{ missionRef }

func (m *missionHistory) Run(ctx context.Context) error {
	c, mission, err := m.find(ctx, apiKey)
	if err != nil {
		return err
	}
	for message, err := range c.Messages(ctx, mission.AgentSlug, mission.ID) {
		if err == nil && m.JSON {
			err = output.JSON(message)
		} else if err == nil {
			printMessage(message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// printMessage indents the text, so that none of it can pass for a heading.
func printMessage(message api.Message) {
	heading := []string{message.Role, showTime(message.CreatedAt)}
	switch {
	case message.Queued:
		heading = append(heading, "queued")
	case message.Withdrawn:
		heading = append(heading, "never read")
	case message.Status != "" && message.Status != api.Completed:
		heading = append(heading, string(message.Status))
	}
	for _, file := range message.Attachments {
		heading = append(heading, "with "+showName(file.Name))
	}
	for _, answer := range message.Approvals {
		heading = append(heading, map[bool]string{true: "approved ", false: "declined "}[answer.Approved]+showName(answer.ID))
	}
	fmt.Println(strings.Join(heading, ", "))
	for line := range strings.Lines(message.Content + message.Error) {
		output.Text("  " + strings.TrimSuffix(line, "\n") + "\n")
	}
}
