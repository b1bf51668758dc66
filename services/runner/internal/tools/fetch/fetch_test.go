package fetch_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/testkit/samples"
	"github.com/houston/houston/services/runner/internal/tools/fetch"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

func run(ctx context.Context, t *testing.T, address string, allow ...string) (tool.Result, error) {
	t.Helper()
	web, err := fetch.New(config.Fetch{Allow: allow})
	if err != nil {
		t.Fatal(err)
	}
	args, _ := json.Marshal(map[string]string{"url": address})
	return web.Run(ctx, tool.Call{Args: args})
}

func get(t *testing.T, address string, allow ...string) tool.Result {
	t.Helper()
	result, err := run(t.Context(), t, address, allow...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func page(t *testing.T, contentType, body string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = []string{contentType}
		_, _ = io.WriteString(w, body)
	})
}

func TestPageBecomesMarkdown(t *testing.T) {
	t.Parallel()
	address := page(t, "text/html", `<title>Acme
		prices</title><style>p{}</style><script>track()</script><h1>Plans</h1><svg><text>logo</text></svg>
		<p>See <a href="faq">the FAQ</a> &amp; <img alt="a chart" src="data:image/png;base64,AAAA">.</p>
		<table><tr><th>Plan<th>Price<tr><td>Pro<td>$9</table>`)
	want := "URL: " + address + "/docs/\n\nTitle: Acme prices\n\n# Plans\n\nSee [the FAQ](" + address + "/docs/faq) & a chart.\n\nPlan | Price |\n\nPro | $9 |"
	if got := get(t, " "+address+"/docs/ ", "127.0.0.1"); got.IsError || got.Content != want {
		t.Errorf("got %+v\nwant %s", got, want)
	}
}

func TestKindsAndEncodings(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ contentType, body, want string }{
		{"application/ld+json", `{"a":"<b>"}`, "\n\n" + `{"a":"<b>"}`},
		{"Text/HTML; charset=ISO-8859-1", "<p>caf\xe9", "\n\ncafé"},
		{"text/html", "<meta charset=shift_jis><p>\x93\xfa\x96\x7b", "\n\n日本"},
		{"text/html", strings.Repeat(" ", 2000) + "café", "\n\ncafé"},
		{"text/plain", "\uFEFFcafé", "\n\ncafé"},
		{"text/csv; charset=utf-8", "\xff\xfe5\x00\xe9\x00", "\n\n5é"},
		{"application/octet-stream", "\xfe\xff\x005\x00\xe9", "\n\n5é"},
		{"text/html; charset=iso-8859-1", "\xff\xfe<\x00p\x00>\x00\xe9\x00", "\n\né"},
		{"text/plain; charset=iso-8859-1", "\uFEFFcafé", "\n\ncafé"},
		{"", "<html><h2>Hi", "\n\n## Hi"},
		{"application/pdf", "<html><h2>Sign in", "\n\n## Sign in"},
		{"text/html", string(samples.PDF("One", "Two")), "\n\n[Page 1]\nOne\n\n[Page 2]\nTwo"},
		{"application/zip", "PK\x03\x04", "it is application/zip, and only text and PDFs can be read."},
	} {
		got := get(t, page(t, c.contentType, c.body), "127.0.0.1")
		if !strings.HasSuffix(got.Content, c.want) || got.IsError != (c.contentType == "application/zip") {
			t.Errorf("%q gave %+v", c.contentType, got)
		}
	}
}

func TestGuardJudgesEveryHop(t *testing.T) {
	t.Parallel()
	var reached atomic.Int32
	inside := serve(t, func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	door := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, inside, http.StatusFound) })
	door = strings.Replace(door, "127.0.0.1", "localhost", 1)
	for _, got := range []tool.Result{
		get(t, inside), get(t, strings.TrimPrefix(inside, "http://")), get(t, door, "localhost"),
	} {
		if !got.IsError || !strings.Contains(got.Content, "fetch.allow") || reached.Load() != 0 {
			t.Errorf("got %+v, and the server was reached %d times", got, reached.Load())
		}
	}
	if got := get(t, door, "localhost", "127.0.0.1"); got.IsError || !strings.HasPrefix(got.Content, "URL: "+inside) {
		t.Errorf("with both allowed, got %+v", got)
	}
}

func TestFailuresAreResults(t *testing.T) {
	t.Parallel()
	for want, address := range map[string]string{
		"Status: 404 Not Found\n\n404 page not found": serve(t, http.NotFound),
		"redirects more than 10 times":                serve(t, http.RedirectHandler("/", http.StatusFound).ServeHTTP),
		"it is a PDF, and it is damaged":              page(t, "application/pdf", "%PDF-1.7"),
		"may be a scan":                               page(t, "application/pdf", string(samples.PDF(""))),
		"a PDF of over 32 MiB":                        page(t, "application/pdf", "%PDF-"+strings.Repeat(" ", 32<<20)),
		"malformed":                                   "file://" + t.TempDir(),
	} {
		if got := get(t, address, "127.0.0.1"); !got.IsError || !strings.Contains(got.Content, want) {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestSizeIsBounded(t *testing.T) {
	t.Parallel()
	compressed := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		defer packed.Close()
		_, _ = io.WriteString(packed, strings.Repeat("x", 5<<20))
	})
	if got := get(t, compressed, "127.0.0.1").Content; len(got) > 4<<20+100 || !strings.Contains(got, "Only the first 4 MiB") {
		t.Errorf("got %d bytes: %.100s", len(got), got)
	}
	for _, body := range []string{
		strings.Repeat("<blockquote>", 400) + strings.Repeat("x<br>", 2000),
		strings.Repeat("<ul><li>", 200) + strings.Repeat("x<br>", 2000),
		"<table><tr><td colspan=1000>" + strings.Repeat("wide ", 1000) + strings.Repeat("<tr><td>x", 1000),
	} {
		if got := get(t, page(t, "text/html", body), "127.0.0.1"); got.IsError || len(got.Content) > 5*len(body) {
			t.Errorf("%.30s… of %d bytes gave %d: %.100s", body, len(body), len(got.Content), got.Content)
		}
	}
}

func TestFetchesRunSideBySide(t *testing.T) {
	t.Parallel()
	const calls = 8
	var arrived, done sync.WaitGroup
	arrived.Add(calls)
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		arrived.Wait()
		_, _ = io.WriteString(w, "<html><h1>"+r.URL.RawQuery)
	})
	web, err := fetch.New(config.Fetch{Allow: []string{"127.0.0.1"}})
	if err != nil {
		t.Fatal(err)
	}
	for i := range calls {
		done.Go(func() {
			got, err := web.Run(t.Context(), tool.Call{Args: fmt.Appendf(nil, `{"url":"%s?%d"}`, address, i)})
			if err != nil || !strings.HasSuffix(got.Content, fmt.Sprint("# ", i)) {
				t.Errorf("call %d gave %+v, %v", i, got, err)
			}
		})
	}
	done.Wait()
}

func TestCancelEndsAFetch(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if got, err := run(ctx, t, address, "127.0.0.1"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestPDFLargerThanAPageIsReadWhole(t *testing.T) {
	t.Parallel()
	body := samples.PDF("First"+strings.Repeat(" ", 1<<20), "", "Last")
	body = append(body, make([]byte, 4<<20)...)
	if got := get(t, page(t, "application/pdf", string(body)), "127.0.0.1"); got.IsError || !strings.HasSuffix(got.Content, "[Page 3]\nLast") || strings.Contains(got.Content, "Only the first") {
		t.Errorf("got %.300q", got.Content)
	}
}
