package console

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTheCookieIsSecureOverHTTPS(t *testing.T) {
	for _, test := range []struct {
		origin, publicURL string
		secure            bool
	}{
		{"https://houston.example", "", true},
		{"", "https://houston.example", true},
		{"null", "https://houston.example", true},
		{"http://gateway.example:8080", "https://houston.example", false},
		{"", "", false},
	} {
		w, r := httptest.NewRecorder(), &http.Request{Header: http.Header{"Origin": {test.origin}}}
		(&console{Options: Options{PublicURL: test.publicURL}}).setCookie(w, r, "secret", 1)
		if cookie := w.Header().Get("Set-Cookie"); strings.Contains(cookie, "Secure") != test.secure {
			t.Errorf("%+v: got %s", test, cookie)
		}
	}
}
