package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

type healthCommand struct {
	URL string `arg:"" help:"Such as http://127.0.0.1:8080/readyz."`
}

func (c *healthCommand) Run(ctx context.Context) error {
	_, err := probe(ctx, c.URL)
	return err
}

// probe returns the body of a URL that answers 200 in time.
func probe(ctx context.Context, url string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if url = strings.TrimSpace(url); !strings.Contains(url, "://") {
		url = "http://" + url
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s: %.200s", request.URL.Redacted(), response.Status, strings.TrimSpace(string(body)))
	}
	return body, err
}
