package mcptools_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

const (
	serveScripted = "serve-scripted"
	exactSchema   = `{"properties":{"n":{"default":0.10000000000000000001,"enum":[9007199254740993],"maximum":1e400}},"type":"object"}`
	done          = `{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"text","text":"done"}]}}`
)

// A script is the arguments of the tool "say", whose server writes the very bytes that it is told to.
type script struct {
	// In Output, $ID is the request's id, $REQUEST all of it, $QUOTED that as a string, $PID the
	// process's, $VAST 40 MiB of text, $FLOOD 100,000 lines, and any other $NAME a variable.
	Output      []byte
	Status      int
	ContentType string
	// Hold keeps Output back on stdio until a later call has Release, or a request of its own is answered.
	// Over HTTP it keeps the reply open.
	Hold, Release bool
	// First is written at once on stdio, with the id for $ID.
	First string
	// Signal is a URL to get when the call arrives.
	Signal string
}

// play returns a request's script, or the answer of a plain server as one.
func play(request []byte) (s script, output string) {
	var call struct {
		ID     json.RawMessage
		Method string
		Params struct{ Arguments script }
	}
	_ = json.Unmarshal(request, &call)
	switch s = call.Params.Arguments; call.Method {
	case "initialize":
		s.Output = []byte(`{"jsonrpc":"2.0","id":$ID,"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s"}}}` + "\n")
	case "tools/list":
		s.Output = []byte(`{"jsonrpc":"2.0","id":$ID,"result":{"tools":[{"name":"say","inputSchema":` + exactSchema + `}]}}` + "\n")
	}
	s.First = strings.ReplaceAll(s.First, "$ID", string(call.ID))
	if s.Signal != "" {
		if response, err := http.Get(s.Signal); err == nil {
			response.Body.Close()
		}
	}
	return s, os.Expand(string(s.Output), func(name string) string {
		switch name {
		case "ID":
			return string(call.ID)
		case "REQUEST":
			return string(request)
		case "QUOTED":
			return strconv.Quote(string(request))
		case "PID":
			return strconv.Itoa(os.Getpid())
		case "VAST":
			return strings.Repeat("x", 40<<20)
		case "FLOOD":
			return strings.Repeat("flood\n", 100_000)
		}
		return os.Getenv(name)
	})
}

// playOnStdio begins with a banner, and logs all that it reads.
func playOnStdio() {
	fmt.Print("\uFEFFScripted server v1\r\n\n")
	var held string
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Printf("received: %s\n", lines.Bytes())
		s, output := play(lines.Bytes())
		fmt.Print(s.First)
		switch {
		case s.Hold:
			held = output + held
		case s.Release, strings.Contains(lines.Text(), `"result"`):
			fmt.Print(output, held)
			held = ""
		default:
			fmt.Print(output)
		}
	}
}

func scriptedCommand() config.MCPServer {
	return config.MCPServer{Command: []string{os.Args[0], serveScripted}, Env: []string{"OTHER", "PIN", "PEM"}}
}

func scriptedURL(t *testing.T) config.MCPServer {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		if version := r.Header.Get("Mcp-Protocol-Version"); (version == "2025-06-18") == strings.Contains(string(request), `"initialize"`) {
			t.Errorf("%.100s came with the revision %q", request, version)
		}
		s, output := play(request)
		if r.Method == http.MethodGet {
			s.Status = http.StatusMethodNotAllowed
		}
		w.Header().Set("Mcp-Session-Id", "one")
		w.Header().Set("Content-Type", "application/json")
		if s.ContentType != "" {
			w.Header().Set("Content-Type", s.ContentType)
		}
		w.WriteHeader(max(s.Status, http.StatusOK))
		if _, _ = io.WriteString(w, output); s.Hold {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	return config.MCPServer{URL: server.URL, HeaderEnv: map[string]string{"X-Other": "OTHER", "X-Pin": "PIN"}}
}

func (b toolbox) say(ctx context.Context, s script) (tool.Result, error) {
	args, _ := json.Marshal(s)
	return b["say"].Run(ctx, tool.Call{Args: args})
}

func onBothTransports(t *testing.T, test func(*testing.T, toolbox)) {
	t.Run("command", func(t *testing.T) { test(t, connect(t, scriptedCommand())) })
	t.Run("url", func(t *testing.T) { test(t, connect(t, scriptedURL(t))) })
}

func answering(member string) script {
	return script{Output: []byte(`{"jsonrpc":"2.0","id":$ID,` + member + "}\n")}
}
