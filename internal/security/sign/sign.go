// Package sign computes the signatures of a webhook, for the sender and the verifier alike.
package sign

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// The headers of a delivery. The last three are those of Standard Webhooks.
const (
	HeaderEvent     = "X-Houston-Event"
	HeaderDelivery  = "X-Houston-Delivery"
	HeaderSignature = "X-Houston-Signature"

	HeaderStandardID        = "Webhook-Id"
	HeaderStandardTimestamp = "Webhook-Timestamp"
	HeaderStandardSignature = "Webhook-Signature"
)

// Signer takes a body in pieces, and then gives its headers.
type Signer struct {
	deliveryID, timestamp string
	// standard is nil unless the secret is whsec_ and base64.
	houston, standard hash.Hash
}

// New begins the signatures of one attempt.
func New(secret, deliveryID string, at time.Time) *Signer {
	s := &Signer{deliveryID: deliveryID, timestamp: strconv.FormatInt(at.Unix(), 10), houston: hmac.New(sha256.New, []byte(secret))}
	encoded, prefixed := strings.CutPrefix(secret, "whsec_")
	if key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=")); prefixed && err == nil && len(key) > 0 {
		s.standard = hmac.New(sha256.New, key)
		s.standard.Write([]byte(deliveryID + "." + s.timestamp + "."))
	}
	return s
}

// Write takes the next piece of the body. It never fails.
func (s *Signer) Write(piece []byte) (int, error) {
	if s.standard != nil {
		s.standard.Write(piece)
	}
	return s.houston.Write(piece)
}

// Headers are the signatures of what was written.
func (s *Signer) Headers() http.Header {
	header := http.Header{HeaderSignature: {"sha256=" + hex.EncodeToString(s.houston.Sum(nil))}}
	if s.standard != nil {
		header.Set(HeaderStandardID, s.deliveryID)
		header.Set(HeaderStandardTimestamp, s.timestamp)
		header.Set(HeaderStandardSignature, "v1,"+base64.StdEncoding.EncodeToString(s.standard.Sum(nil)))
	}
	return header
}
