package main

import (
	"context"
	"fmt"

	"github.com/houston/houston/internal/store/layout"
)

// bytes gives what a mission of each workload adds to the log, as NATS counts it, under `houston serve`.
func (c *scaleCommand) bytes(ctx context.Context, l *lab) error {
	d, err := startHouston(ctx, l, "bytes", 1, "", inGo, inChat)
	if err != nil {
		return err
	}
	log, err := d.log.JS.Stream(ctx, layout.PartitionStream(0))
	missions := c.scaled(2000)
	for _, load := range workloads {
		if err != nil {
			return err
		}
		before := log.CachedInfo().State
		for i := 0; i < missions && err == nil; i++ {
			err = d.contender()[load](ctx, i%maxClients)
		}
		if err == nil {
			_, err = log.Info(ctx)
		}
		after := log.CachedInfo().State
		fmt.Printf("%s: a mission stores %d bytes in %.1f messages\n", load, (after.Bytes-before.Bytes)/uint64(missions), float64(after.Msgs-before.Msgs)/float64(missions))
	}
	return err
}
