package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"strconv"
	"strings"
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

// consolePages times the console's pages that read across all the agents, until their last byte.
func (s *filled) consolePages(ctx context.Context, rounds int) error {
	jar, _ := cookiejar.New(nil) // It fails only with options.
	browser := &http.Client{Jar: jar}
	load := func(method, path, form, want string) error {
		request, err := http.NewRequestWithContext(ctx, method, s.url+"/console/"+path, strings.NewReader(form))
		if err != nil {
			return err
		}
		response, err := browser.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		if err == nil && (response.StatusCode != http.StatusOK || !bytes.Contains(page, []byte(want))) {
			err = fmt.Errorf("the console's %s answered %s, without %q", path, response.Status, want)
		}
		return err
	}
	if err := load(http.MethodPost, "sign-in", "secret="+s.credentials.AccountToken, "location"); err != nil {
		return err
	}
	// # stands for a random ticket.
	for _, page := range []struct{ path, want string }{
		{"", "Completed</span>"}, {"?status=waiting", "No missions match"}, {"?metadata=ticket=#", "customer c# "}, {"?q=c#", "customer c# "},
		{"/inbox", "Nothing waits"}, {"/usage", "Failures"},
	} {
		var latencies []time.Duration
		for range rounds {
			ticket, began := strings.NewReplacer("#", strconv.Itoa(rand.N(s.missions))), time.Now()
			if err := load(http.MethodGet, "orgs/"+s.credentials.OrgID+ticket.Replace(page.path), "", ticket.Replace(page.want)); err != nil {
				return err
			}
			latencies = append(latencies, time.Since(began))
		}
		fmt.Printf("%d missions, the console's page ORG%s: p50 %.1f ms, p99 %.1f ms\n", s.missions, page.path, percentile(latencies, 50), percentile(latencies, 99))
	}
	return nil
}
