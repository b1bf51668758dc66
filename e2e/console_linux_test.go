package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/houston/houston/e2e/harness"
)

// newTerminal opens a pseudo-terminal. What is written to the device at path is read from screen.
func newTerminal(t *testing.T) (screen *os.File, path string) {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { screen.Close() })
	var locked, number uint32
	for request, value := range map[uintptr]*uint32{syscall.TIOCSPTLCK: &locked, syscall.TIOCGPTN: &number} {
		if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, screen.Fd(), request, uintptr(unsafe.Pointer(value))); errno != 0 {
			t.Fatal(errno)
		}
	}
	return screen, fmt.Sprintf("/dev/pts/%d", number)
}

func TestServePrintsASignInLinkOnlyToATerminal(t *testing.T) {
	t.Parallel()
	screen, terminal := newTerminal(t)
	serve := harness.StartProgram(t, "sh", nil, "-c", `exec "$@" >"$0"`, terminal, harness.Binary, "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0")
	go func() { _, _ = io.Copy(serve, screen) }() // It ends with an error when serve exits.
	browser := &harness.Client{T: t, URL: serve.Await(`is ready at (\S+)\s`)}
	link := serve.Await(`(\S+#hsl_\S+)\s`)
	if page, _, _ := strings.Cut(link, "#"); page != browser.URL+"/console/sign-in" {
		t.Errorf("the link leads to %s", page)
	}
	for i, want := range []int{http.StatusOK, http.StatusUnauthorized} {
		got := browser.Do(http.MethodPost, "/console/sign-in", url.Values{"secret": {link}}.Encode())
		if cookie := got.Header.Get("Set-Cookie"); got.Status != want || (cookie != "") != (want == http.StatusOK) {
			t.Errorf("use %d of the link got %d %s, and the cookie %q", i+1, got.Status, got.Body, cookie)
		}
	}

	piped := harness.Serve(t, "")
	piped.Await("`houston console")
	piped.Stop()
	if strings.Contains(piped.Output(), "hsl_") {
		t.Error("a link was printed to a pipe")
	}
}
