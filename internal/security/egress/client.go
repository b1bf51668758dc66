package egress

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"
)

const (
	// dialTimeout ends a dial or a handshake that its request has abandoned.
	dialTimeout = 15 * time.Second
	// idleTimeout is below Node's 5 s, so that no request meets a connection as it closes.
	idleTimeout    = 4 * time.Second
	maxReplyHeader = 64 << 10
)

// Client returns a client that judges each address as it dials it, and uses no proxy. It follows
// no redirect; if the caller sets another CheckRedirect, each hop is judged in the same way.
// The caller bounds the time of a request, and how much of the reply it reads.
func (g *Guard) Client() *http.Client {
	return &http.Client{
		Transport:     transports{"http": g.transport("http"), "https": g.transport("https")},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// transports has one for each scheme, because a dialler is not told the scheme.
type transports map[string]*http.Transport

func (t transports) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := wellFormed(request.URL); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	return t[request.URL.Scheme].RoundTrip(request)
}

func (t transports) CloseIdleConnections() {
	for _, transport := range t {
		transport.CloseIdleConnections()
	}
}

func (g *Guard) transport(scheme string) *http.Transport {
	return &http.Transport{
		// A proxy would dial for us, unchecked.
		Proxy: nil,
		DialContext: func(ctx context.Context, network, hostPort string) (net.Conn, error) {
			host, _, err := net.SplitHostPort(hostPort)
			if err != nil {
				return nil, err
			}
			dialer := net.Dialer{Timeout: dialTimeout, Control: g.control(scheme, host)}
			return dialer.DialContext(ctx, network, hostPort)
		},
		TLSHandshakeTimeout:    dialTimeout,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConns:           256,
		MaxIdleConnsPerHost:    32,
		MaxResponseHeaderBytes: maxReplyHeader,
	}
}

// control runs between resolving and connecting, once for each address tried.
func (g *Guard) control(scheme, host string) func(network, resolved string, _ syscall.RawConn) error {
	return func(_, resolved string, _ syscall.RawConn) error {
		address, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return g.judge(scheme, canonical(host), address.Addr())
	}
}
