package webhooker

import (
	"bytes"
	"context"
	"io"
	"sync/atomic"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// body is a stored request body. Only its first chunk, which is usually all of it, is kept in
// memory, so slow receivers of large results cost no more than others.
type body struct {
	log   *store.Log
	size  int64
	first []byte
	rest  []*eventsv1.Chunk
	// failure is the log's error, which the HTTP client would report as the connection's.
	failure atomic.Pointer[error]
}

func loadBody(ctx context.Context, log *store.Log, stored *eventsv1.Blob) (*body, error) {
	chunks := stored.GetChunks()
	if len(chunks) == 0 {
		return nil, blob.ErrLost
	}
	first, err := log.Blobs.Get(ctx, &eventsv1.Blob{Chunks: chunks[:1]})
	return &body{log: log, size: int64(stored.GetSize()), first: first, rest: chunks[1:]}, err
}

// open reads the body from its start.
func (b *body) open(ctx context.Context) io.Reader {
	if len(b.rest) == 0 {
		// The HTTP client knows this type, and sends it in one packet with the headers.
		return bytes.NewReader(b.first)
	}
	return &bodyReader{ctx: ctx, body: b, chunk: b.first, rest: b.rest}
}

type bodyReader struct {
	ctx   context.Context
	body  *body
	chunk []byte
	rest  []*eventsv1.Chunk
}

func (r *bodyReader) Read(into []byte) (int, error) {
	if len(r.chunk) == 0 {
		if len(r.rest) == 0 {
			return 0, io.EOF
		}
		chunk, err := r.body.log.Blobs.Get(r.ctx, &eventsv1.Blob{Chunks: r.rest[:1]})
		if err != nil {
			r.body.failure.Store(&err)
			return 0, err
		}
		r.chunk, r.rest = chunk, r.rest[1:]
	}
	n := copy(into, r.chunk)
	r.chunk = r.chunk[n:]
	return n, nil
}
