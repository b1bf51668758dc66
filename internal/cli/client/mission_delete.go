package client

import (
	"context"
	"fmt"

	"github.com/houston/houston/internal/cli/output"
)

type missionDelete struct{ missionRef }

func (m *missionDelete) Run(ctx context.Context) error {
	c, err := m.account()
	if err != nil {
		return err
	}
	mission, err := m.findWith(ctx, c)
	if err != nil {
		return err
	}
	if err := c.Delete(ctx, mission.AgentSlug, mission.ID); err != nil {
		return err
	}
	if m.JSON {
		return output.JSON(map[string]string{"id": mission.ID})
	}
	fmt.Println("Deleted", mission.ID)
	return nil
}
