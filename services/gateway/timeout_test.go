package gateway

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

func TestSlowRequestsTimeOutAndStreamsDoNot(t *testing.T) {
	t.Parallel()
	s := newRig(t, func(server *http.Server) {
		server.ReadHeaderTimeout /= 10
		server.ReadTimeout /= 10
	}).newScene()
	s.startMission()
	token, org := s.people[owner].token, s.manager.OrgID
	stream, err := s.server.Client().Do(s.request(http.MethodGet, s.fill(missionPath+"/events", owner), "", token, org))
	check(err)
	defer stream.Body.Close()

	// A client that trickles must fare no better than one that stalls.
	trickle := func(start string) *bufio.Reader {
		conn := must(net.Dial("tcp", s.server.Listener.Addr().String()))
		t.Cleanup(func() { _ = conn.Close() })
		check(conn.SetReadDeadline(time.Now().Add(patience)))
		go func() {
			for _, err := io.WriteString(conn, start); err == nil; _, err = io.WriteString(conn, " ") {
				time.Sleep(100 * time.Millisecond)
			}
		}()
		return bufio.NewReader(conn)
	}
	const head = "POST /v1/keys HTTP/1.1\r\nHost: houston\r\n"
	headers := trickle(head + "X-Slow: ")
	body := trickle(fmt.Sprintf("%sAuthorization: Bearer %s\r\nContent-Length: 100000\r\n\r\n{", head, token))

	if _, err := io.ReadAll(headers); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("slow headers kept their connection")
	}
	if status, err := body.ReadString('\n'); !strings.Contains(status, "408") {
		t.Errorf("a slow body got %q, %v", status, err)
	}

	// The stream is older than the request that has just timed out.
	must(s.missions.Cancel(t.Context(), s.manager, s.agent, s.mission))
	if frames, err := io.ReadAll(stream.Body); err != nil || !strings.Contains(string(frames), `"type":"done"`) {
		t.Errorf("the stream did not outlive the read timeout: %s, %v", frames, err)
	}
}

func TestAClientThatWritesFirstHearsThatItsBodyIsTooLarge(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	conn := must(net.Dial("tcp", g.server.Listener.Addr().String()))
	defer conn.Close()
	request := g.request(http.MethodPost, "/v1/keys", strings.Repeat(" ", 12<<20), g.operator.AccountToken, "")
	request.Close = true
	if err := request.Write(conn); err != nil {
		t.Fatal(err)
	}
	if status, err := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, "413") {
		t.Errorf("got %q, %v", status, err)
	}
}
