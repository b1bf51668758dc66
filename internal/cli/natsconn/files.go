package natsconn

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/houston/houston/internal/text/plaintext"
)

// fileOptions reads the files itself, since NATS's own options take no byte-order mark.
func (f AccessFlags) fileOptions() (options []nats.Option, err error) {
	switch {
	case f.NATSCreds != "" && f.NATSNKey != "":
		return nil, errors.New("give either --nats-creds or --nats-nkey: a .creds file holds its own seed")
	case (f.NATSCert == "") != (f.NATSKey == ""):
		return nil, errors.New("give --nats-cert and --nats-key together")
	}
	add := func(flag, file string, option nats.Option) {
		if file == "" {
			return
		}
		// An option reads its files when it is applied, and again at each reconnect.
		if failure := option(&nats.Options{}); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", flag, failure))
		}
		options = append(options, option)
	}
	add("--nats-creds", f.NATSCreds, nats.UserJWT(func() (string, error) { return parseFile(f.NATSCreds, nkeys.ParseDecoratedJWT) }, signer(f.NATSCreds)))
	add("--nats-nkey", f.NATSNKey, f.useNKey)
	// Each keeps the other's handler, which ClientTLSConfig would clear.
	add("--nats-ca", f.NATSCA, func(o *nats.Options) error { return nats.ClientTLSConfig(o.TLSCertCB, f.authorities)(o) })
	add("--nats-cert and --nats-key", f.NATSCert, func(o *nats.Options) error { return nats.ClientTLSConfig(f.certificate, o.RootCAsCB)(o) })
	return options, err
}

func parseFile[T any](path string, parse func([]byte) (T, error)) (value T, err error) {
	text, err := plaintext.ReadFile(path)
	if err != nil {
		return value, err
	}
	return parse(text)
}

func signer(seedFile string) nats.SignatureHandler {
	return func(nonce []byte) ([]byte, error) {
		pair, err := parseFile(seedFile, nkeys.ParseDecoratedUserNKey)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", seedFile, err)
		}
		return pair.Sign(nonce)
	}
}

func (f AccessFlags) useNKey(o *nats.Options) error {
	pair, err := parseFile(f.NATSNKey, nkeys.ParseDecoratedUserNKey)
	if err != nil {
		return err
	}
	user, err := pair.PublicKey()
	if err != nil {
		return err
	}
	return nats.Nkey(user, signer(f.NATSNKey))(o)
}

func (f AccessFlags) authorities() (*x509.CertPool, error) {
	return parseFile(f.NATSCA, func(pem []byte) (*x509.CertPool, error) {
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s has no certificate in PEM form", f.NATSCA)
		}
		return pool, nil
	})
}

func (f AccessFlags) certificate() (tls.Certificate, error) {
	certificate, err := plaintext.ReadFile(f.NATSCert)
	if err != nil {
		return tls.Certificate{}, err
	}
	return parseFile(f.NATSKey, func(key []byte) (tls.Certificate, error) { return tls.X509KeyPair(certificate, key) })
}
