package client

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

type missionSignal struct {
	missionRef
	IdempotencyKey string `placeholder:"KEY" help:"Makes a repeat of this command send nothing."`
	Name           string `arg:"" help:"The signal's name."`
	Payload        string `arg:"" optional:"" help:"A JSON value, or - for standard input (default: null)."`
}

func (m *missionSignal) Run(ctx context.Context) error {
	text, err := readInput([]string{m.Payload})
	if err != nil {
		return err
	}
	var payload json.RawMessage
	if strings.TrimSpace(text) != "" {
		if err := json.Unmarshal([]byte(text), &payload); err != nil {
			return fmt.Errorf(`the payload is not JSON of up to 1 MiB (%w); write it as in '{"paid": true}', or a text as in '"yes"'`, err)
		}
	}
	c, mission, err := m.find(ctx, apiKey)
	if err == nil {
		mission, err = c.Signal(ctx, mission.AgentSlug, mission.ID, m.Name, payload, m.IdempotencyKey)
	}
	return printMission(mission, m.JSON, err)
}
