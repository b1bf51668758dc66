package server

import (
	"context"

	"github.com/houston/houston/internal/cli/endpoint"
)

type healthCommand struct {
	URL string `arg:"" help:"Such as http://127.0.0.1:8080/readyz."`
}

func (c *healthCommand) Run(ctx context.Context) error {
	_, err := endpoint.Probe(ctx, c.URL)
	return err
}
