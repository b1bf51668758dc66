package web

import (
	"context"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
)

// Attach answers with a file that a browser saves and never runs, whatever it holds.
func Attach(w http.ResponseWriter, r *http.Request, name string, size int64, send func(context.Context, io.Writer) error) {
	header := w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", dispositionOf(path.Base(name)))
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Length", strconv.FormatInt(size, 10))
	if r.Method == http.MethodHead {
		return
	}
	body := &attachment{to: w}
	err := send(r.Context(), body)
	switch {
	case err == nil:
	case !body.begun:
		header.Del("Content-Disposition")
		WriteError(w, r, err)
	default:
		_ = Refuse(r, err) // Too late for a status. The short body tells the client.
	}
}

// dispositionOf also encodes a name in which browsers would decode %41 or =?utf-8?q?A?=, since they prefer that form.
func dispositionOf(name string) string {
	plain := mime.FormatMediaType("attachment", map[string]string{"filename": name})
	if strings.HasPrefix(plain, "attachment; filename=") && strings.ContainsAny(name, "%?") {
		return plain + "; filename*=utf-8''" + strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
	}
	return plain
}

// attachment gives a client time for each chunk.
type attachment struct {
	to    http.ResponseWriter
	begun bool
}

func (a *attachment) Write(chunk []byte) (int, error) {
	a.begun = true
	ExtendDeadline(a.to)
	return a.to.Write(chunk)
}
