package room

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store/stream"
)

const (
	// limitEvery is how often a server's limit is asked for, and limitWhileFull while new work is refused.
	limitEvery, limitWhileFull = time.Minute, time.Second
	// noLimit is beyond any disk.
	noLimit = 1 << 50

	codeNoStorage, codeInvalidStream, codeSubjectsOverlap = 10047, 10052, 10065
)

// serverLimit is max_file_store, or 0 if that is not known.
type serverLimit struct {
	bytes int64
	asked time.Time
}

// Measure takes the tighter of the account's limit and the fullest server's. If NATS does not
// answer, the last measure stands. The streams are in the order of [layout.Streams.All].
func (k *Keeper) Measure(ctx context.Context, streams []stream.Sighting) {
	control := streams[0]
	spent := k.spent.Load()
	try, cancel := context.WithTimeout(ctx, stream.TryTimeout)
	defer cancel()
	account, err := control.JS.AccountInfo(try)
	if err != nil {
		return
	}
	clustered := control.Conn.ConnectedClusterName() != ""
	var room *Room
	if replicas := int64(max(control.Config.Replicas, 1)); account.Limits.MaxStore >= 0 && len(account.Tiers) == 0 {
		room = roomOf(account.Limits.MaxStore/replicas, int64(account.Store)/replicas)
	}
	// A single server keeps its accounts' limits within its own.
	if room == nil || clustered {
		if age := time.Since(k.limit.asked); age > limitEvery || (k.refuses && age > limitWhileFull) {
			k.limit.asked = time.Now()
			if limit, err := findLimit(try, control, streams[1].Config.Subjects); err == nil {
				k.limit.bytes = limit
			}
		}
		used := fullestServer(streams)
		if !clustered {
			used = max(used, int64(account.Store))
		}
		if server := roomOf(k.limit.bytes, used); server.Limit > 0 && (room == nil || server.Free-server.Reserve < room.Free-room.Reserve) {
			room = server
		}
	}
	k.measured.Store(room)
	k.spent.Add(-spent)
	k.report(room)
}

func (k *Keeper) report(room *Room) {
	refused := k.refused.Swap(false)
	// A large request is refused before a small one, so it takes some room to be clear again.
	refuses := room != nil && (room.ForNewWork() == 0 || ((refused || k.refuses) && room.ForNewWork() < leastReserve))
	if refuses && !k.refuses {
		slog.Error("the storage is almost full; new work is refused until missions, files or agents are deleted, or it gets more room",
			"freeBytes", room.Free, "limitBytes", room.Limit)
	} else if k.refuses && !refuses {
		slog.Info("the storage has room again")
	}
	k.refuses = refuses
}

func fullestServer(streams []stream.Sighting) (most int64) {
	held := map[string]int64{}
	for _, s := range streams {
		servers := []string{s.Server}
		if s.Cluster != nil {
			for _, follower := range s.Cluster.Replicas {
				servers = append(servers, follower.Name)
			}
		}
		for _, server := range servers {
			held[server] += int64(s.State.Bytes)
			most = max(most, held[server])
		}
	}
	return most
}

// findLimit finds max_file_store to within a thousandth, or gives 0 if there is none. NATS shows it
// only to its system account, but tells anyone whether a stream of some size would fit.
func findLimit(ctx context.Context, s stream.Sighting, taken []string) (int64, error) {
	low, high := int64(1), int64(noLimit)
	if fits, err := wouldFit(ctx, s, high, taken); fits || err != nil {
		return 0, err
	}
	for high-low > max(low/1000, 1) {
		middle := low + (high-low)/2
		if high/low > 1024 {
			middle = low * 1024
		}
		switch fits, err := wouldFit(ctx, s, middle, taken); {
		case err != nil:
			return 0, err
		case fits:
			low = middle
		default:
			high = middle
		}
	}
	return low, nil
}

// wouldFit changes nothing: each request has a fault that NATS finds after it has checked the size.
// Taken are another stream's subjects. A cluster checks its leader's limit, and only for an update.
func wouldFit(ctx context.Context, s stream.Sighting, size int64, taken []string) (_ bool, err error) {
	config := s.Config
	config.MaxBytes, config.Discard = size, jetstream.DiscardNew
	if s.Conn.ConnectedClusterName() == "" {
		config.MaxAge = -1
		_, err = s.JS.CreateStream(ctx, config)
	} else {
		// Any server refuses the overlap, even one that has a cluster's name and runs JetStream alone.
		config.Subjects = slices.Concat(config.Subjects, taken)
		config.Placement = &jetstream.Placement{Tags: []string{"no-server-has-this-tag"}}
		_, err = s.JS.UpdateStream(ctx, config)
	}
	switch {
	case stream.RefusedWith(err, codeNoStorage):
		return false, nil
	case stream.RefusedWith(err, codeInvalidStream, codeSubjectsOverlap):
		return true, nil
	}
	return false, errors.Join(errors.New("NATS did not say whether a stream would fit"), err)
}
