package webhooker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/houston/houston/internal/security/egress"
)

const (
	attemptTimeout = 10 * time.Second
	// A reply's body is read only so that the connection can be used again.
	maxReply, maxReplyWait = 4 << 10, 100 * time.Millisecond
)

var errTimeout = fmt.Errorf("no answer within %s", attemptTimeout)

// post makes one request, and fails unless a 2xx status arrives in time.
func post(ctx context.Context, client *http.Client, url string, header http.Header, body *body) (status int, err error) {
	timed, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	// The body is read under ctx, or a receiver's slowness could pass for an outage of the log.
	request, err := http.NewRequestWithContext(timed, http.MethodPost, url, body.open(ctx))
	if err != nil {
		return 0, errors.New("the URL is malformed")
	}
	request.Header, request.ContentLength = header, body.size
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(body.open(ctx)), nil }
	reply, err := client.Do(request)
	if err != nil {
		if failure := body.failure.Load(); failure != nil {
			return 0, *failure
		}
		return 0, explain(err)
	}
	defer reply.Body.Close()
	defer time.AfterFunc(maxReplyWait, cancel).Stop()
	_, _ = io.CopyN(io.Discard, reply.Body, maxReply)

	switch status = reply.StatusCode; status / 100 {
	case 2:
		return status, nil
	case 3:
		return status, fmt.Errorf("the receiver answered %d, and redirects are not followed", status)
	default:
		return status, fmt.Errorf("the receiver answered %d", status)
	}
}

// explain puts a failure in words of our own. The client's errors quote the URL, which may hold
// secrets, our side's addresses, and what the receiver sent.
func explain(err error) error {
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, egress.ErrNotPublic):
		return egress.ErrNotPublic
	case errors.Is(err, egress.ErrNotHTTPS):
		return egress.ErrNotHTTPS
	case isA[*net.DNSError](err):
		return errors.New("the receiver's name does not resolve")
	case errors.Is(err, context.DeadlineExceeded):
		return errTimeout
	case isA[*tls.CertificateVerificationError](err):
		return errors.New("the receiver's TLS certificate is expired, untrusted or for another name")
	case errors.Is(err, http.ErrSchemeMismatch), isA[tls.RecordHeaderError](err):
		return errors.New("the receiver does not speak TLS on that port")
	case fromSystem:
		return fmt.Errorf("cannot reach the receiver: %w", errno)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the receiver closed the connection without an answer")
	default:
		return errors.New("the receiver broke off the exchange, or its answer is not valid HTTP")
	}
}

func isA[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
