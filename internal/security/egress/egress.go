// Package egress keeps the requests whose address a tenant chooses away from the operator's network.
package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"code.dny.dev/ssrf"
)

const (
	// lookupTimeout bounds how long a slow name server holds up [Guard.Check].
	lookupTimeout = 2 * time.Second
	// maxURL is the request line that common servers take.
	maxURL = 8 << 10

	exception = "; the operator can make an exception in webhooks.allow"
)

// The guard's refusals. None quotes the URL, which may hold secrets.
var (
	ErrNotPublic = errors.New("the URL leads to a private, loopback, link-local or internal address" + exception)
	ErrNotHTTPS  = errors.New("the URL must begin with https://" + exception)

	errMalformed = errors.New("the URL is malformed: write https://, a host, and then any port and path")
	errTooLong   = fmt.Errorf("the URL is longer than %d bytes", maxURL)
	errHost      = errors.New("the URL's host must be an IP address in its usual form or a name in ASCII (xn-- for other letters)")
)

var (
	hostName = regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z0-9_-]+$`)
	// C resolvers take 2130706433, 127.1 and 0x7f.1 for addresses.
	endsInNumber = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
	// These suffixes, like a name with no dot, mean something only inside a network.
	internalName = regexp.MustCompile(`^[^.]*$|\.(localhost|localdomain|local|internal|home\.arpa)$`)

	public = ssrf.New()
)

// Guard admits public https addresses, and whatever its allow list names.
type Guard struct {
	names    []string
	prefixes []netip.Prefix
	lookup   func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// New makes a guard. The allow list holds names, addresses and CIDRs, which may be private and
// may use http.
func New(allow []string) (*Guard, error) {
	g := &Guard{lookup: net.DefaultResolver.LookupNetIP}
	for _, entry := range allow {
		entry = canonical(strings.TrimSpace(entry))
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			g.prefixes = append(g.prefixes, prefix)
		} else if address, err := netip.ParseAddr(entry); err == nil {
			g.prefixes = append(g.prefixes, netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()))
		} else if isName(entry) {
			g.names = append(g.names, entry)
		} else {
			return nil, fmt.Errorf("the allow list's %q is not a host or a CIDR; write it with no scheme, port or wildcard", entry)
		}
	}
	return g, nil
}

// Check says why a URL is refused, in words for whoever sent it. It is a courtesy: a name that
// does not resolve passes, and any name may change, so [Guard.Client] checks again as it dials.
func (g *Guard) Check(ctx context.Context, rawURL string) error {
	if len(rawURL) > maxURL {
		return errTooLong
	}
	target, err := url.Parse(rawURL)
	if err != nil {
		return errMalformed
	}
	if err := wellFormed(target); err != nil {
		return err
	}
	host := canonical(target.Hostname())
	if address, err := netip.ParseAddr(host); err == nil {
		return g.judge(target.Scheme, host, address)
	}
	if slices.Contains(g.names, host) {
		return nil
	}
	// Where only a listed address could help and none is listed, no name server need be asked.
	if err := g.judge(target.Scheme, host); err != nil && len(g.prefixes) == 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, _ := g.lookup(ctx, "ip", target.Hostname())
	return g.judge(target.Scheme, host, addresses...)
}

// judge is the whole policy. One listed address is enough, since a dial skips those it refuses.
func (g *Guard) judge(scheme, host string, addresses ...netip.Addr) error {
	switch {
	case slices.Contains(g.names, host), slices.ContainsFunc(addresses, g.lists):
		return nil
	case scheme != "https":
		return ErrNotHTTPS
	case isName(host) && internalName.MatchString(host), slices.ContainsFunc(addresses, isPrivate):
		return ErrNotPublic
	}
	return nil
}

func (g *Guard) lists(address netip.Addr) bool {
	return slices.ContainsFunc(g.prefixes, func(prefix netip.Prefix) bool { return prefix.Contains(address.Unmap()) })
}

func isPrivate(address netip.Addr) bool { return public.SafeAddr(address.Unmap()) != nil }

func wellFormed(target *url.URL) error {
	if (target.Scheme != "https" && target.Scheme != "http") || target.Hostname() == "" {
		return errMalformed
	}
	if port, err := strconv.ParseUint(target.Port(), 10, 16); target.Port() != "" && (err != nil || port == 0) {
		return errMalformed
	}
	host := canonical(target.Hostname())
	if _, err := netip.ParseAddr(host); err != nil && !isName(host) {
		return errHost
	}
	return nil
}

func isName(host string) bool { return hostName.MatchString(host) && !endsInNumber.MatchString(host) }

func canonical(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }
