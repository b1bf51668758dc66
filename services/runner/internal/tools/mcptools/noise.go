package mcptools

import (
	"bytes"
	"log/slog"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/time/rate"
)

const (
	// Secrets are replaced in what is kept of a text before it is cut to what is shown,
	// since a part of one would not be found. Both are in bytes.
	noiseKept  = 64 << 10
	noiseShown = 1 << 10
	// A server gets this many lines of the log at once in a turn, and then one a second.
	noiseBurst = 20
)

var colourCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// noise takes what a server writes beside its messages.
type noise struct {
	server, mission string
	secrets         *strings.Replacer
	limiter         *rate.Limiter

	mu       sync.Mutex
	unlogged int
	// tail is the end of what the latest process wrote, here and on standard error.
	tail []byte
}

// log notes a line, unless it is blank or there have been too many. The log gets only its size,
// since a server may print what a tenant sent it.
func (n *noise) log(line []byte) {
	if len(bytes.Trim(line, " \t\r\n\uFEFF")) == 0 {
		return
	}
	if !n.limiter.Allow() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.unlogged++
		return
	}
	n.countUnlogged()
	slog.Info("an MCP server wrote something that is no message", "server", n.server, "mission", n.mission, "bytes", len(line))
}

func (n *noise) countUnlogged() {
	n.mu.Lock()
	count := n.unlogged
	n.unlogged = 0
	n.mu.Unlock()
	if count > 0 {
		slog.Info("an MCP server wrote more than is logged", "server", n.server, "mission", n.mission, "lines", count)
	}
}

// excerpt is the beginning of a text, fit to be shown.
func (n *noise) excerpt(text []byte) string {
	clean := n.clean(text[:min(len(text), noiseKept)])
	if len(clean) > noiseShown {
		return strings.ToValidUTF8(clean[:noiseShown], "") + "…"
	}
	return clean
}

func (n *noise) clean(text []byte) string {
	return strings.TrimSpace(strings.ToValidUTF8(n.secrets.Replace(string(colourCode.ReplaceAll(text, nil))), "\uFFFD"))
}

// Write keeps the end of what a process writes.
func (n *noise) Write(data []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.tail = append(n.tail, data[max(0, len(data)-noiseKept):]...)
	n.tail = n.tail[max(0, len(n.tail)-noiseKept):]
	return len(data), nil
}

func (n *noise) forget() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.tail = nil
}

// lastWords goes at the end of an error. It is "" if no process wrote anything.
func (n *noise) lastWords() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	said := n.clean(n.tail)
	if said == "" {
		return ""
	}
	return "; it last wrote: " + strings.ToValidUTF8(said[max(0, len(said)-noiseShown):], "")
}
