// Package natsconn reaches NATS: an outside one that flags name, or the one of a data folder.
package natsconn

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/stream"
)

// Flags name an outside NATS.
type Flags struct {
	NATS string `name:"nats" env:"HOUSTON_NATS" required:"" placeholder:"URLS" help:"NATS servers, separated by commas: nats://[USER:PASSWORD@ or TOKEN@]HOST:PORT, or tls://."`
	AccessFlags
}

// AccessFlags hold the credentials and certificates that it asks for.
type AccessFlags struct {
	NATSCreds    string `name:"nats-creds" env:"HOUSTON_NATS_CREDS" placeholder:"FILE" help:"A NATS user's .creds file."`
	NATSNKey     string `name:"nats-nkey" env:"HOUSTON_NATS_NKEY" placeholder:"FILE" help:"A file with a NATS user's nkey seed."`
	NATSCA       string `name:"nats-ca" env:"HOUSTON_NATS_CA" placeholder:"FILE" help:"The authority that signed the servers' certificates (default: the system's)."`
	NATSCert     string `name:"nats-cert" env:"HOUSTON_NATS_CERT" placeholder:"FILE" help:"A client certificate."`
	NATSKey      string `name:"nats-key" env:"HOUSTON_NATS_KEY" placeholder:"FILE" help:"The client certificate's key."`
	NATSTLSFirst bool   `name:"nats-tls-first" env:"HOUSTON_NATS_TLS_FIRST" help:"For servers with handshake_first."`
}

// Connect returns at once. The connection tries for ever, since what is wrong may be mended on
// the servers, and logs why it fails.
func (f Flags) Connect(service string) (*nats.Conn, error) {
	logged := map[bool]time.Time{} // A server that is down must not hide one that refuses.
	return f.dial(service, func(err error) {
		refused, err := explainNATS(err)
		if time.Since(logged[refused]) > 10*time.Second {
			logged[refused] = time.Now()
			slog.Warn("cannot connect to NATS; still trying", "error", err)
		}
	})
}

// ConnectNow waits for a NATS that is not up yet, but not for one that refuses this client.
func (f Flags) ConnectNow(ctx context.Context, service string) (*nats.Conn, error) {
	// After one server's refusal, the others get this long.
	const secondOpinion = 2 * time.Second
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var cause atomic.Pointer[error]
	cause.Store(&nats.ErrNoServers)
	wasRefused := false
	conn, err := f.dial(service, func(err error) {
		if wasRefused {
			return
		}
		wasRefused, err = explainNATS(err)
		if cause.Store(&err); wasRefused {
			time.AfterFunc(secondOpinion, giveUp)
		}
	})
	if err != nil {
		return nil, err
	}
	for !conn.IsConnected() {
		if !pace.Pause(ctx, 10*time.Millisecond) {
			conn.Close()
			return nil, fmt.Errorf("cannot connect to NATS: %w", *cause.Load())
		}
	}
	return conn, nil
}

// dial tells failed of each try that fails, one call at a time.
func (f Flags) dial(service string, failed func(error)) (*nats.Conn, error) {
	servers, user, err := splitCredentials(f.NATS)
	if err != nil {
		return nil, err
	}
	options, err := f.fileOptions()
	if err != nil {
		return nil, err
	}
	if password, has := user.Password(); has {
		options = append(options, nats.UserInfo(user.Username(), password))
	} else if user != nil {
		options = append(options, nats.Token(user.Username()))
	}
	if f.NATSTLSFirst {
		options = append(options, nats.TLSHandshakeFirst())
	}
	// The client's own lookup has no timeout and blocks every call on the connection, so requests
	// would hang while DNS is cut off too. The dialer's lookup is within the connect timeout.
	options = append(options, nats.SkipHostLookup(), nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { failed(err) }))
	return stream.Connect(servers, "houston "+service, options...)
}

// splitCredentials takes the credentials out of a list of URLs, so that no error or log line can
// quote them. Those of one URL serve for all.
func splitCredentials(list string) (servers string, user *url.Userinfo, err error) {
	var bare []string
	for i, text := range strings.Split(list, ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		if !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		server, err := url.Parse(text)
		if err != nil || server.Hostname() == "" || (server.User == nil && strings.Contains(text, "@")) {
			return "", nil, fmt.Errorf("--nats: server %d is not a URL such as nats://USER:PASSWORD@HOST:4222; in a password, write , / ? # %% as %%2C %%2F %%3F %%23 %%25", i+1)
		}
		if server.User != nil {
			if user != nil && user.String() != server.User.String() {
				return "", nil, errors.New("--nats: the servers have different credentials; give them once, or the same for each")
			}
			user, server.User = server.User, nil
		}
		bare = append(bare, server.String())
	}
	if len(bare) == 0 {
		return "", nil, errors.New("--nats names no server")
	}
	return strings.Join(bare, ","), user, nil
}

// explainNATS adds the fix to a failure to connect, and says whether waiting is unlikely to help.
func explainNATS(err error) (refused bool, explained error) {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, _ := errors.AsType[*net.OpError](err)
	var fix string
	switch {
	case untrusted:
		fix = "the server's certificate is not trusted; check --nats-ca, and that the certificate names the host in --nats"
	case network != nil && network.Op == "remote error":
		fix = "the server wants a client certificate from its own authority; check --nats-cert and --nats-key"
	case errors.Is(err, nats.ErrSecureConnWanted):
		fix = "the server has no TLS; turn it on there, or leave out tls:// and the certificate flags"
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked), errors.Is(err, nats.ErrNkeysNotSupported):
		fix = "the server refused the credentials; check those in --nats, --nats-creds or --nats-nkey"
	default:
		return false, fmt.Errorf("no server answers; check --nats: %w", err)
	}
	return true, fmt.Errorf("%s: %w", fix, err)
}
