// Go-worker serves the pool refunds with a durable agent. See docs/guides/workers.md.
package main

import (
	"context"
	"log"

	"github.com/houston/houston/pkg/worker"
)

func main() {
	// These stand in for calls to your own services.
	shop := shop{
		findOrder: func(_ context.Context, id string) (order, error) { return order{ID: id, Total: 40}, nil },
		refund: func(ctx context.Context, o order) error {
			log.Printf("refunded %d for %q, with the key %s", o.Total, o.ID, worker.CurrentStep(ctx).Key)
			return nil
		},
	}
	if err := worker.New("refunds", shop.refunds).Run(); err != nil {
		log.Fatal(err)
	}
}
