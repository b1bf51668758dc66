package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// teams is prime, so that each agent has missions of each team.
const teams = 7

func ticketMetadata(n int) map[string]string {
	return map[string]string{"ticket": strconv.Itoa(n), "team": strconv.Itoa(n % teams)}
}

func ticketTitle(n int) string { return fmt.Sprintf("The printer of customer c%d does not print", n) }

// searches times filters over all the agents, each for a random ticket.
func (s *filled) searches(ctx context.Context, rounds int) error {
	for _, search := range []struct {
		name  string
		query func(n int) (query, want string)
	}{
		{"one ticket", func(n int) (string, string) { return fmt.Sprint("metadata.ticket=", n), ticketTitle(n) }},
		{"a team's newest 50", func(n int) (string, string) {
			return fmt.Sprint("metadata.team=", n%teams), fmt.Sprintf(`"team":"%d"`, n%teams)
		}},
		{"a ticket, its team and a status", func(n int) (string, string) {
			return fmt.Sprintf("metadata.ticket=%d&metadata.team=%d&status=completed", n, n%teams), ticketTitle(n)
		}},
		{"a word of one title", func(n int) (string, string) { return fmt.Sprint("q=c", n), ticketTitle(n) }},
	} {
		var latencies []time.Duration
		for range rounds {
			query, want := search.query(rand.N(s.missions))
			began := time.Now()
			if _, err := fetch(ctx, http.MethodGet, s.url+"/v1/missions?"+query, s.credentials.APIKey, "", want); err != nil {
				return err
			}
			latencies = append(latencies, time.Since(began))
		}
		fmt.Printf("%d missions, search for %s: p50 %.1f ms, p99 %.1f ms\n", s.missions, search.name, percentile(latencies, 50), percentile(latencies, 99))
	}
	return nil
}
