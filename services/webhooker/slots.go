package webhooker

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"strings"

	"github.com/houston/houston/internal/store/jobs/fair"
)

// The attempts that one instance has in flight. Each bound is at most half of any that contains
// it, so whatever hangs leaves room for its neighbours.
const (
	perEndpoint = 32  // One organization's URL, less the query.
	perServer   = 64  // One organization's URLs on one host and port.
	perHost     = 256 // One host, whatever the port and organization.
	maxAttempts = 512
)

// receiverGroups are the bounds on an attempt at a URL.
func receiverGroups(rawURL string) []fair.Group {
	target, err := url.Parse(rawURL)
	if err != nil {
		target = &url.URL{} // Its attempt fails at once.
	}
	host := strings.ToLower(target.Hostname())
	return []fair.Group{
		{Name: digest(host + " " + target.Port()), Limit: perServer, Pool: digest(host), PoolSize: perHost},
		{Name: digest(target.Path), Limit: perEndpoint},
	}
}

// digest keeps a URL, which may be long and hold a token, out of what instances tell each other.
func digest(part string) string {
	sum := sha256.Sum256([]byte(part))
	return hex.EncodeToString(sum[:8])
}
