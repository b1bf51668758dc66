package e2e

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// loopConfig names a provider for each format, with a window of 10,000 tokens, and the MCP server crm.
func loopConfig(model *mockmodel.Server, crm *mockmcp.Server) string {
	config := fmt.Appendf(nil, "mcpServers: {crm: {url: %q}}\nproviders:\n", crm.URL)
	for _, format := range mockmodel.Formats {
		config = fmt.Appendf(config, "  %s: {kind: %[1]s, baseUrl: %q, contextWindow: 10000}\n", format, model.BaseURL(format))
	}
	return string(config)
}

// loopCRM has an unsafe tool, an idempotent one, a read-only one, and more.
func loopCRM(t *testing.T, more ...mockmcp.Tool) *mockmcp.Server {
	return mockmcp.Start(t, append(more, mockmcp.Tool{Name: "send"}, mockmcp.Tool{Name: "set", Idempotent: true}, mockmcp.Tool{Name: "look", ReadOnly: true})...)
}

func loopAgent(c *harness.Client, format string, flags ...string) string {
	c.T.Helper()
	return c.CreateAgent("Agent", append(flags, "--model", format+"/m", "--mcp", "crm")...)
}

// loopEachFormat runs a test on each wire format, with a client of its own.
func loopEachFormat(t *testing.T, server *harness.Server, test func(t *testing.T, c *harness.Client, format string)) {
	for _, format := range mockmodel.Formats {
		t.Run(format, func(t *testing.T) {
			c := *server.Client
			c.T = t
			test(t, &c, format)
		})
	}
}

// loopCalls returns the calls of a tool that a mission made.
func loopCalls(crm *mockmcp.Server, tool string, mission api.Mission) []mockmcp.Call {
	return slices.DeleteFunc(crm.Calls(tool), func(call mockmcp.Call) bool { return call.Meta["houston/missionId"] != mission.ID })
}

// loopWant checks that a scripted mission completed, and how each result in its answer begins.
func loopWant(t testing.TB, mission api.Mission, results ...string) {
	t.Helper()
	if mission.Status != api.Completed || !slices.EqualFunc(strings.Split(mission.Result, "\n"), results, strings.HasPrefix) {
		t.Errorf("got %s, want the results %q", harness.JSON(mission), results)
	}
}

// ledgerTrap stands between a runner and NATS. It keeps back one chosen write of each agent and
// all that follow, so that one kill finds every turn at another boundary.
type ledgerTrap struct {
	URL string
	// Caught gets each chosen write.
	Caught chan ledgerCatch

	mu sync.Mutex
	// left is how many steps of an agent may still pass.
	left map[string]int
	seen map[string]bool
}

func newLedgerTrap(t *testing.T, natsURL string, passing map[string]int) *ledgerTrap {
	trap := &ledgerTrap{Caught: make(chan ledgerCatch, len(passing)), left: passing, seen: map[string]bool{}}
	trap.URL = filterNATS(t, natsURL, func(msg *nats.Msg) bool {
		return !strings.HasPrefix(msg.Subject, layout.WriteSubject("houston.log.")) || trap.passes(msg)
	})
	return trap
}

// filterNATS returns the URL of a relay to NATS, which drops the messages that do not pass.
func filterNATS(t *testing.T, natsURL string, passes func(*nats.Msg) bool) string {
	address, err := url.Parse(natsURL)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for runner, err := listener.Accept(); err == nil; runner, err = listener.Accept() {
			go relayNATS(runner, address.Host, passes)
		}
	}()
	return (&url.URL{Scheme: "nats", User: address.User, Host: listener.Addr().String()}).String()
}

func relayNATS(runner net.Conn, address string, passes func(*nats.Msg) bool) {
	defer runner.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go ledgerPoseAsCluster(runner, server)
	for reader := bufio.NewReader(runner); ; {
		line, err := reader.ReadString('\n')
		if err != nil {
			return
		}
		var body []byte
		if fields := strings.Fields(line); strings.HasSuffix(fields[0], "PUB") {
			size, _ := strconv.Atoi(fields[len(fields)-1])
			body = make([]byte, size+len("\r\n"))
			if _, err := io.ReadFull(reader, body); err != nil {
				return
			}
			msg := &nats.Msg{Subject: fields[1], Data: body[:size]}
			if fields[0] == "HPUB" {
				headerSize, _ := strconv.Atoi(fields[len(fields)-2])
				msg.Header, _ = nats.DecodeHeadersMsg(body[:headerSize])
				msg.Data = body[headerSize:size]
			}
			if !passes(msg) {
				continue
			}
		}
		if _, err := server.Write(append([]byte(line), body...)); err != nil {
			return
		}
	}
}

// ledgerPoseAsCluster relays what NATS says. On a cluster a runner sends each write alone, while
// on one server a write that is kept back would stall the others in its batch.
func ledgerPoseAsCluster(runner, server net.Conn) {
	for reader := bufio.NewReader(server); ; {
		line, err := reader.ReadString('\n')
		if info, ok := strings.CutPrefix(line, "INFO {"); ok {
			line = `INFO {"cluster":"trap",` + info
		}
		if _, failed := io.WriteString(runner, line); err != nil || failed != nil {
			return
		}
	}
}

func ledgerAgentOf(write *nats.Msg) string { return strings.Split(write.Subject, ".")[6] }

func (trap *ledgerTrap) passes(write *nats.Msg) bool {
	trap.mu.Lock()
	defer trap.mu.Unlock()
	agent, operation := ledgerAgentOf(write), write.Header.Get("Houston-Operation")
	if !trap.seen[operation] {
		trap.seen[operation] = true
		for i, part := range ledgerParts(write) {
			if slices.Contains([]string{"claimed", "text", "thinking", "sync"}, events.KindOf(part).Name) {
				continue
			}
			if trap.left[agent]--; trap.left[agent] == -1 {
				trap.Caught <- ledgerCatch{write, i}
			}
		}
	}
	return trap.left[agent] >= 0
}

// ledgerCatch is a write that was kept back, and the place in it of the step that was waited for.
type ledgerCatch struct {
	*nats.Msg
	part int
}

func ledgerParts(write *nats.Msg) []*eventsv1.Event {
	return events.Parts(agentlog.Outline(stream.Message{Header: write.Header, Data: write.Data}).Event)
}

// upTo is the write as the runner would have sent it, had no later event come in time to share it.
func (c ledgerCatch) upTo(last int) *nats.Msg {
	parts := ledgerParts(c.Msg)
	if last == len(parts)-1 {
		return c.Msg
	}
	event, header := parts[last], maps.Clone(c.Header)
	event.Before = parts[:last]
	header.Set("Houston-Type", events.KindOf(event).Name)
	data, _ := protojson.Marshal(event)
	return &nats.Msg{Subject: c.Subject[:strings.LastIndex(c.Subject, ".")+1] + string(events.ClassProgress), Header: header, Data: data}
}
