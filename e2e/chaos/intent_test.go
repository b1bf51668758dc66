//go:build chaos

package chaos

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/gen/workerv1"
)

// attempt is a step in one session.
type attempt struct{ Session, Key string }

// intent is a worker's first request to start a payStep. The log cannot tell of it: that has no worker's name,
// and an election can hold a start up for seconds after its worker has died.
type intent struct {
	Attempt attempt
	Worker  string
	at      time.Time
}

// intentTeller is a worker's transport. The desk hears of each intent before a gateway does.
// It embeds the whole transport, since a worker also closes its idle connections.
type intentTeller struct{ *http.Transport }

func (t intentTeller) RoundTrip(r *http.Request) (*http.Response, error) {
	if !strings.HasSuffix(r.URL.Path, "/Write") {
		return t.Transport.RoundTrip(r)
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	var request workerv1.WriteRequest
	if err := protojson.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	for _, write := range request.GetWrites() {
		lease, _ := pools.ParseLease(write.GetLease())
		for _, entry := range write.GetEntries() {
			if entry.GetStart().GetName() != payStep {
				continue
			}
			meant := intent{Attempt: attempt{lease.Session, entry.GetStart().GetId()}, Worker: os.Getenv(nameVariable)}
			if _, err := tellDesk(intentsPath, harness.JSON(meant)); err != nil {
				return nil, err
			}
		}
	}
	r = r.Clone(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(body))
	return t.Transport.RoundTrip(r)
}
