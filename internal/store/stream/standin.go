package stream

import "context"

// StandIn takes the place of NATS in the simulation. Each call is one try, which fails as a request to NATS does,
// so the rules for retries and for writes in doubt stay those of a [Stream].
type StandIn interface {
	// Store checks all the guards, and gives the last write's position.
	Store(ctx context.Context, stream string, writes []Write) (uint64, error)
	// Get gives the last message that matches lastFor, the first from a position that matches nextFor, or else the one at that position.
	Get(ctx context.Context, stream string, position uint64, lastFor, nextFor string) (Message, error)
	End(stream string) uint64
	Erase(ctx context.Context, stream string, position uint64) error
	Follow(ctx context.Context, stream string, from Stamp, subjects []string, vouch Voucher, apply func(batch []Message, waiting uint64) error) error
}
