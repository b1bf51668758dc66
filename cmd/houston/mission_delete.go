package main

import (
	"context"
	"fmt"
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
		return printJSON(map[string]string{"id": mission.ID})
	}
	fmt.Println("Deleted", mission.ID)
	return nil
}
