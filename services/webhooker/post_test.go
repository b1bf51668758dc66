package webhooker

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/houston/houston/internal/security/egress"
)

func emptyObject() *body { return &body{size: 2, first: []byte("{}")} }

// postToPipe posts to a receiver that reads the request, replies after a delay, and then stays silent.
func postToPipe(t *testing.T, delay time.Duration, reply io.Reader) (took time.Duration, err error) {
	ours, theirs := net.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		request, err := http.ReadRequest(bufio.NewReader(theirs))
		if err != nil {
			t.Error(err)
			return
		}
		_, _ = io.Copy(io.Discard, request.Body)
		time.Sleep(delay)
		_, _ = io.Copy(theirs, reply)
	}()
	client := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return ours, nil }}}
	began := time.Now()
	_, err = post(t.Context(), client, "http://receiver.example", http.Header{}, emptyObject())
	took = time.Since(began)
	ours.Close()
	<-done
	return took, err
}

func TestAReceiverHasTenSeconds(t *testing.T) {
	t.Parallel()
	const ok = "HTTP/1.1 204 No Content\r\n\r\n"
	synctest.Test(t, func(t *testing.T) {
		if _, err := postToPipe(t, 10*time.Second-time.Millisecond, strings.NewReader(ok)); err != nil {
			t.Errorf("just in time: %v", err)
		}
		took, err := postToPipe(t, 10*time.Second+time.Millisecond, strings.NewReader(ok))
		if fmt.Sprint(err) != "no answer within 10s" || took != 10*time.Second {
			t.Errorf("just too late: %v after %s", err, took)
		}
	})
}

func TestLittleOfAReplyIsReadOrWaitedFor(t *testing.T) {
	t.Parallel()
	const head = "HTTP/1.1 200 OK\r\nContent-Length: 100000000\r\n\r\n"
	synctest.Test(t, func(t *testing.T) {
		long := strings.NewReader(head + strings.Repeat("x", 1<<20))
		_, err := postToPipe(t, 0, struct{ io.Reader }{long})
		if read := long.Size() - int64(long.Len()); err != nil || read > 64<<10 {
			t.Errorf("a long reply: %v, with %d bytes read", err, read)
		}
		if took, err := postToPipe(t, 0, strings.NewReader(head)); err != nil || took != maxReplyWait {
			t.Errorf("a stalled reply: %v after %s", err, took)
		}
	})
}

func TestFailuresAreExplainedWithoutTheURL(t *testing.T) {
	t.Parallel()
	raw := func(reply string) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, reply)
			conn.Close()
		})
	}
	redirecting := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/moved" {
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		}
	})
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	closed := httptest.NewServer(http.NotFoundHandler())

	cases := []struct{ url, allow, want string }{
		{redirecting, "127.0.0.1", "the receiver answered 307, and redirects are not followed"},
		{raw(""), "127.0.0.1", "the receiver closed the connection without an answer"},
		{raw("s3cret\r\n\r\n"), "127.0.0.1", "the receiver broke off the exchange, or its answer is not valid HTTP"},
		{untrusted.URL, "127.0.0.1", "the receiver's TLS certificate is expired, untrusted or for another name"},
		{strings.Replace(redirecting, "http:", "https:", 1), "127.0.0.1", "the receiver does not speak TLS on that port"},
		{untrusted.URL, "hooks.internal", egress.ErrNotPublic.Error()},
		{closed.URL, "127.0.0.1", "cannot reach the receiver: connection refused"},
	}
	for _, c := range cases {
		guard, err := egress.New([]string{c.allow})
		if err != nil {
			t.Fatal(err)
		}
		if c.url == closed.URL {
			closed.Close()
		}
		if _, err := post(t.Context(), guard.Client(), c.url+"/s3cret?token=s3cret", http.Header{}, emptyObject()); fmt.Sprint(err) != c.want {
			t.Errorf("got %q, want %q", err, c.want)
		}
	}
}
