package web

import (
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/services/gateway/internal/budget"
)

// piece is what a client must take or send within the budget's patience.
const piece = 64 << 10

// paced is a request's connection. It cuts off a client that stalls while others wait for its memory.
type paced struct {
	http.ResponseWriter
	account  *budget.Account
	patience time.Duration
}

// Unwrap is for [http.ResponseController].
func (p *paced) Unwrap() http.ResponseWriter { return p.ResponseWriter }

func (p *paced) Write(data []byte) (written int, err error) {
	if !p.account.InDebt() {
		return p.ResponseWriter.Write(data)
	}
	for part := range slices.Chunk(data, piece) {
		var n int
		p.watch((*http.ResponseController).SetWriteDeadline, func() { n, err = p.ResponseWriter.Write(part) })
		if written += n; err != nil {
			break
		}
	}
	return written, err
}

// FlushError is for [http.ResponseController].
func (p *paced) FlushError() (err error) {
	p.watch((*http.ResponseController).SetWriteDeadline, func() { err = http.NewResponseController(p.ResponseWriter).Flush() })
	return err
}

// Flush is for Connect, which wants an [http.Flusher].
func (p *paced) Flush() { _ = p.FlushError() }

// pacedBody is the other direction.
type pacedBody struct {
	io.ReadCloser
	connection *paced
}

// Read fills a piece if it can, or a byte now and then would count as progress.
func (b pacedBody) Read(data []byte) (n int, err error) {
	data = data[:min(len(data), piece)]
	b.connection.watch((*http.ResponseController).SetReadDeadline, func() {
		for more := 0; n < len(data) && err == nil; n += more {
			more, err = b.ReadCloser.Read(data[n:])
		}
	})
	return n, err
}

// watch makes a transfer fail, by its deadline, if it outlasts the patience while others wait.
func (p *paced) watch(setDeadline func(*http.ResponseController, time.Time) error, transfer func()) {
	if !p.account.InDebt() {
		transfer()
		return
	}
	var mu sync.Mutex
	var timer *time.Timer
	mu.Lock()
	timer = time.AfterFunc(p.patience, func() {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case timer == nil:
		case p.account.KeepsOthersWaiting():
			metrics.StalledClients.Inc()
			_ = setDeadline(http.NewResponseController(p.ResponseWriter), time.Unix(1, 0)) // Fails only on a closed connection.
		default:
			timer.Reset(p.patience / 4)
		}
	})
	mu.Unlock()
	transfer()
	mu.Lock()
	defer mu.Unlock()
	timer.Stop()
	timer = nil
}
