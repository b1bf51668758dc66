package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/houston/houston/pkg/runtimes"
)

const (
	// maxStream bounds a response with its framing, which is many times the size of the text in it.
	maxStream    = 16 * runtimes.MaxOutput
	maxErrorBody = 64 << 10
	// Go keeps two idle connections to a host, and a runner has many turns on one provider.
	maxIdleConnections = 256
)

// HTTPClient carries the SDKs' requests, so that every wire format has the same bounds and errors.
type HTTPClient struct {
	transport *http.Transport
	stall     time.Duration
}

// NewHTTPClient returns a client that gives up on a server that stays silent for stall.
func NewHTTPClient(stall time.Duration) *HTTPClient {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = maxIdleConnections, maxIdleConnections
	return &HTTPClient{transport: transport, stall: stall}
}

// Do returns a response with status 200, or else an [*Error]. It follows no redirect, which would carry the key along.
func (c *HTTPClient) Do(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &watchedBody{ctx: ctx, cancel: cancel, stall: c.stall}
	body.timer = time.AfterFunc(c.stall, func() {
		cancel(&Error{Cause: Stalled, Detail: fmt.Sprintf("it sent nothing for %s", c.stall)})
	})
	// llama.cpp closes a connection after a stream, unannounced. With this key, which is not sent,
	// Go repeats a request that met such a connection.
	request.Header["Idempotency-Key"] = nil
	response, err := c.transport.RoundTrip(request.WithContext(ctx))
	body.timer.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, Dropped(body.explain(err))
	}
	body.ReadCloser, response.Body = response.Body, body

	if response.StatusCode != http.StatusOK {
		defer body.Close()
		text, _ := io.ReadAll(io.LimitReader(body, maxErrorBody)) // The status stands without it.
		return nil, statusError(response, text)
	}
	return response, nil
}

// watchedBody times only its reads, so that a slow consumer never looks like a silent server.
type watchedBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	stall  time.Duration
	size   int
}

func (b *watchedBody) Read(p []byte) (int, error) {
	if b.size > maxStream {
		return 0, &Error{Cause: Rejected, Detail: fmt.Sprintf("its stream passed the limit of %d MiB", maxStream>>20)}
	}
	b.timer.Reset(b.stall)
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop()
	b.size += n
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// explain replaces the error of a request that was canceled with the reason why.
func (b *watchedBody) explain(err error) error {
	if cause := context.Cause(b.ctx); cause != nil {
		return cause
	}
	return err
}
