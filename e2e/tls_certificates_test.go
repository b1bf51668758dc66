package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
)

// tlsIdentity is a certificate and its key, with their files.
type tlsIdentity struct {
	certificate       *x509.Certificate
	key               ed25519.PrivateKey
	certFile, keyFile string
}

// tlsIssue makes a certificate for 127.0.0.1 or, with no authority, a new authority.
func tlsIssue(t *testing.T, authority *tlsIdentity) *tlsIdentity {
	t.Helper()
	public, key, _ := ed25519.GenerateKey(nil)
	identity := &tlsIdentity{key: key, certificate: &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), BasicConstraintsValid: true, IsCA: authority == nil, IPAddresses: []net.IP{{127, 0, 0, 1}},
	}}
	identity.certificate.Subject.CommonName = rand.Text()
	if authority == nil {
		authority = identity
	}
	signed, err := x509.CreateCertificate(rand.Reader, identity.certificate, authority.certificate, public, authority.key)
	if err != nil {
		t.Fatal(err)
	}
	encodedKey, _ := x509.MarshalPKCS8PrivateKey(key)
	identity.certFile = saveFile(t, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
	identity.keyFile = saveFile(t, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}))
	return identity
}

// tlsSettings make a server demand a client certificate from the authority.
func tlsSettings(t *testing.T, authority *tlsIdentity, more string) string {
	server := tlsIssue(t, authority)
	return fmt.Sprintf("tls {cert_file: %q, key_file: %q, ca_file: %q, verify: true, timeout: 30, %s}\n", server.certFile, server.keyFile, authority.certFile, more)
}

func newNKey(create func() (nkeys.KeyPair, error)) (pair nkeys.KeyPair, public string, seed []byte) {
	pair, _ = create()
	public, _ = pair.PublicKey()
	seed, _ = pair.Seed()
	return pair, public, seed
}

// operatorMode gives a server's settings for JWT accounts, and the .creds file of a user.
func operatorMode(t *testing.T) (settings, credsFile string) {
	t.Helper()
	sign := func(claims jwt.Claims, issuer nkeys.KeyPair) string {
		token, err := claims.Encode(issuer)
		if err != nil {
			t.Fatal(err)
		}
		return token
	}
	operator, operatorID, _ := newNKey(nkeys.CreateOperator)
	_, systemID, _ := newNKey(nkeys.CreateAccount)
	account, accountID, _ := newNKey(nkeys.CreateAccount)
	_, userID, seed := newNKey(nkeys.CreateUser)
	claims := jwt.NewAccountClaims(accountID)
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: -1, MemoryStorage: -1, Streams: -1, Consumer: -1}
	creds, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(userID), account), seed)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {%[2]s: %s, %s: %s}\n",
		sign(jwt.NewOperatorClaims(operatorID), operator), systemID, sign(jwt.NewAccountClaims(systemID), operator),
		accountID, sign(claims, operator)), saveFile(t, "user.creds", creds)
}
