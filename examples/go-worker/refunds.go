package main

import (
	"context"
	"errors"

	"github.com/houston/houston/pkg/worker"
)

type order struct {
	ID    string `json:"id"`
	Total int    `json:"total"`
}

type shop struct {
	findOrder func(ctx context.Context, id string) (order, error)
	refund    func(context.Context, order) error
}

// refunds pays an order back if a person approves, and never twice.
func (s shop) refunds(ctx context.Context, turn *worker.Turn) (string, error) {
	found, err := worker.Step(ctx, "look up", s.findOrder, turn.Input, worker.Idempotent(), worker.Retry{Attempts: 3})
	if err != nil {
		return "", err
	}
	if err := turn.Text(ctx, "Found it. "); err != nil {
		return "", err
	}
	approved, err := turn.Approve(ctx, "refund", found)
	if err != nil || !approved {
		return "Declined.", err
	}
	err = worker.Do(ctx, "refund", s.refund, found)
	if errors.Is(err, worker.ErrOutcomeUnknown) {
		return "Please check whether the refund was paid.", nil
	}
	return "Refunded.", err
}
