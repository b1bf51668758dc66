package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"
)

// The contenders' names.
const (
	ours        = "houston"
	replicated  = "houston-r3"
	peerRestate = "restate"
	peerDBOS    = "dbos"
	// onGranian is Restate's Python SDK on a faster server than the one that its documentation uses.
	onGranian = "restate-granian"
	floor     = "floor"
)

type compareCommand struct {
	Contenders []string      `default:"houston,restate,dbos,floor,houston-r3" enum:"houston,restate,restate-granian,dbos,floor,houston-r3"`
	Clients    []int         `default:"1,8,64,256" help:"Each client has an agent of its own; at most 256."`
	Rounds     int           `default:"7"`
	Round      time.Duration `default:"3s" help:"The length of a round, and of the warm-up."`
	Plot       string        `type:"path" help:"Write an SVG plot here."`
	Workloads  []workload    `default:"chat,steps" enum:"chat,steps"`
	peers
}

// peers is how the contenders are set up.
type peers struct {
	python
	Pprof             string `help:"Serve houston's profiles on this address."`
	Restate           string `type:"path" help:"The restate-server binary."`
	RestatePartitions int    `default:"1" help:"Four are no faster on two cores."`
	DBOSPool          int    `name:"dbos-pool" default:"20" help:"Connections to PostgreSQL."`
}

// results are medians, by contender and number of clients.
type results map[string]map[int]sample

func (c *compareCommand) Run(ctx context.Context) error {
	if slices.Max(c.Clients) > maxClients || slices.Min(c.Clients) < 1 || c.Rounds < 1 {
		return fmt.Errorf("give 1 to %d clients, and at least one round", maxClients)
	}
	for _, load := range c.Workloads {
		if err := c.compare(ctx, load); err != nil {
			return err
		}
	}
	return nil
}

// compare starts new servers, so that no workload runs on what another has stored.
func (c *compareCommand) compare(ctx context.Context, load workload) error {
	l, err := newLab()
	if err != nil {
		return err
	}
	defer l.close()
	names := slices.DeleteFunc(slices.Clone(c.Contenders), func(name string) bool { return name == floor && load != fiveStepsLoad })
	missions := map[string]mission{}
	for _, name := range names {
		fmt.Fprintln(os.Stderr, "starting and warming up", name)
		contender, err := c.start(ctx, l, name)
		if missions[name] = contender[load]; err == nil {
			_, err = round(ctx, missions[name], slices.Max(c.Clients), c.Round)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}

	medians := results{}
	for _, clients := range c.Clients {
		rounds := map[string][]sample{}
		for i := range c.Rounds * len(names) {
			// Each round begins with another contender, so that none always follows the same one.
			name := names[(i+i/len(names))%len(names)]
			s, err := round(ctx, missions[name], clients, c.Round)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			fmt.Fprintf(os.Stderr, "%-15s %3d clients %7.0f missions/s  p50 %7.2f ms  p99 %7.2f ms\n", name, clients, s.PerSecond, s.P50, s.P99)
			rounds[name] = append(rounds[name], s)
		}
		for name, samples := range rounds {
			if medians[name] == nil {
				medians[name] = map[int]sample{}
			}
			medians[name][clients] = median(samples)
		}
	}
	if c.printTable(load, names, medians); load != fiveStepsLoad {
		return nil
	}
	return c.report(medians)
}

func (c *peers) start(ctx context.Context, l *lab, name string) (contender, error) {
	var d *deployment
	var err error
	switch {
	case name == peerRestate, name == onGranian:
		return startRestate(ctx, l, name, c.python, c.Restate, c.RestatePartitions)
	case name == peerDBOS:
		return startDBOS(ctx, l, c.python, c.DBOSPool)
	case name == floor:
		appends, err := startFloor(ctx, l)
		return contender{fiveStepsLoad: appends}, err
	case name == replicated:
		d, err = startHouston(ctx, l, name, 3, "", inGo, inChat)
	case c.Python != "":
		d, err = c.startHouston(ctx, l, c.Pprof)
	default:
		d, err = startHouston(ctx, l, name, 1, c.Pprof, inGo, inChat)
	}
	return d.contender(), err
}

func (c *compareCommand) printTable(load workload, names []string, medians results) {
	fmt.Printf("\n%-18s", string(load)+": missions/s")
	for _, clients := range c.Clients {
		fmt.Printf(" %22s", fmt.Sprintf("%d clients (p50)", clients))
	}
	for _, name := range names {
		fmt.Printf("\n%-18s", name)
		for _, clients := range c.Clients {
			fmt.Printf(" %22s", fmt.Sprintf("%.0f (%.2f ms)", medians[name][clients].PerSecond, medians[name][clients].P50))
		}
	}
	fmt.Println()
}

// report ends with one line of JSON. A ratio is left out unless houston and a peer both ran.
func (c *compareCommand) report(medians results) error {
	if c.Plot != "" {
		if err := os.WriteFile(c.Plot, plot(medians, c.Contenders, c.Clients), 0o600); err != nil {
			return err
		}
	}

	summary := struct {
		ThroughputRatio float64 `json:"throughputRatio,omitzero"`
		LatencyRatio    float64 `json:"latencyRatio,omitzero"`
		Results         results `json:"results"`
	}{Results: medians}
	var peerRates, peerLatencies []float64
	for name := range medians {
		if name == peerRestate || name == onGranian || name == peerDBOS {
			peerRates, peerLatencies = append(peerRates, medians[name][maxClients].PerSecond), append(peerLatencies, medians[name][1].P50)
		}
	}
	if len(peerRates) > 0 && slices.Contains(c.Clients, maxClients) {
		summary.ThroughputRatio = medians[ours][maxClients].PerSecond / slices.Max(peerRates)
	}
	if len(peerRates) > 0 && slices.Contains(c.Clients, 1) {
		summary.LatencyRatio = medians[ours][1].P50 / slices.Min(peerLatencies)
	}
	return json.NewEncoder(os.Stdout).Encode(summary)
}
