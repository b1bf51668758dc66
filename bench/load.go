package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// workload names a kind of mission.
type workload string

const (
	chatLoad      workload = "chat"
	fiveStepsLoad workload = "steps"
)

// workloads are in the order of their reports. The last line is that of the five steps.
var workloads = []workload{chatLoad, fiveStepsLoad}

// contender has the workloads that it can run.
type contender map[workload]mission

// The five-step workload, the same for all: an input, five stored steps, and a result.
const (
	steps      = 5
	input      = "Summarize the week"
	result     = "five steps are stored"
	maxClients = 256
)

var stepOutput = strings.Repeat("x", 100)

// mission runs one mission to its end for a client, which has an agent of its own.
type mission func(ctx context.Context, client int) error

// sample is one round of one contender.
type sample struct {
	PerSecond float64 `json:"perSecond"`
	P50       float64 `json:"p50Ms"`
	P99       float64 `json:"p99Ms"`
}

// round has each client run missions back to back for a time. The rate counts until the last has
// ended, so work that is still in flight at the deadline is neither free nor lost.
func round(ctx context.Context, run mission, clients int, length time.Duration) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, length+2*time.Minute)
	defer cancel()
	workers, ctx := errgroup.WithContext(ctx)
	latencies, began := make([][]time.Duration, clients), time.Now()
	for client := range clients {
		workers.Go(func() error {
			for start := began; start.Sub(began) < length; start = time.Now() {
				if err := run(ctx, client); err != nil {
					return err
				}
				latencies[client] = append(latencies[client], time.Since(start))
			}
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return sample{}, err
	}
	all := slices.Concat(latencies...)
	return sample{PerSecond: float64(len(all)) / time.Since(began).Seconds(), P50: percentile(all, 50), P99: percentile(all, 99)}, nil
}

// percentile is in milliseconds.
func percentile(durations []time.Duration, percent int) float64 {
	slices.Sort(durations)
	return durations[(len(durations)-1)*percent/100].Seconds() * 1000
}

// median takes each figure's median over rounds.
func median(rounds []sample) sample {
	of := func(figure func(sample) float64) float64 {
		var values []float64
		for _, s := range rounds {
			values = append(values, figure(s))
		}
		slices.Sort(values)
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return sample{
		PerSecond: of(func(s sample) float64 { return s.PerSecond }),
		P50:       of(func(s sample) float64 { return s.P50 }),
		P99:       of(func(s sample) float64 { return s.P99 }),
	}
}
