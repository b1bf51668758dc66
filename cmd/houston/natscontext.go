package main

import "github.com/houston/houston/internal/cli/datadir"

const natsContextFile = "nats-context.json"

// natsContext is what `nats --context FILE` reads.
type natsContext struct {
	Description string `json:"description"`
	URL         string `json:"url"`
	User        string `json:"user"`
	Password    string `json:"password"`
}

// writeNATSContext lets the `nats` CLI into a `serve`, whose port and password are new at each start.
func writeNATSContext(dir datadir.Dir, natsURL string) error {
	server, user, err := splitCredentials(natsURL)
	if err != nil {
		return err
	}
	password, _ := user.Password()
	return datadir.Write(dir, natsContextFile, natsContext{Description: "houston serve", URL: server, User: user.Username(), Password: password})
}
