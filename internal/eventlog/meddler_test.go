package eventlog_test

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/testkit/natstest"
)

// meddler is a connection that can spoil requests and answers, as a deposed leader would.
type meddler struct {
	net.Conn
	*faults
}

type faults struct {
	// refuseWith turns an acknowledgement into a refusal, as if a deposed leader had answered first.
	refuseWith atomic.Int32
	// loseAck breaks the connection in place of an acknowledgement, and thenVanish for good after one.
	loseAck, thenVanish atomic.Bool
	// spoilGuard makes the server refuse a write whose guard is good.
	spoilGuard atomic.Bool
	// denials is how many reads go unanswered by replicas, and get "not found" before the leader's answer.
	denials atomic.Int32
	// muteReplicas leaves all reads to the leader.
	muteReplicas atomic.Bool
	// rivalInfo comes before the next answer about a stream's state.
	rivalInfo atomic.Pointer[string]
}

func (f *faults) pending() bool {
	return f.refuseWith.Load() != 0 || f.loseAck.Load() || f.spoilGuard.Load()
}

var (
	ackPattern  = regexp.MustCompile(`\{"stream":"HOUSTON_LOG_0","seq".*\}`)
	headPattern = regexp.MustCompile(`Nats-Expected-Last-Subject-Sequence: \d`)
	gotPattern  = regexp.MustCompile(`(MSG \S+ \d+) \d+\r\n\{"type":"io.nats.jetstream.api.v1.stream_msg_get_response"`)
	infoPattern = regexp.MustCompile(`(MSG \S+ \d+) \d+\r\n\{"type":"io.nats.jetstream.api.v1.stream_info_response"`)
)

func meddled(t *testing.T, cluster *natstest.Cluster) (*eventlog.Log, *faults) {
	m := meddler{faults: new(faults)}
	log, err := eventlog.Open(t.Context(), cluster.Connect(nats.SetCustomDialer(m)))
	if err != nil {
		t.Fatal(err)
	}
	return log, m.faults
}

func (m meddler) Dial(network, address string) (conn net.Conn, err error) {
	if m.thenVanish.Load() {
		return nil, net.ErrClosed
	}
	m.Conn, err = net.Dial(network, address)
	return m, err
}

func (m meddler) Read(buffer []byte) (int, error) {
	n, err := m.Conn.Read(buffer)
	precede := func(at []int, answer string) int {
		forged := fmt.Appendf(nil, "%s %d\r\n%s\r\n", buffer[at[2]:at[3]], len(answer), answer)
		return copy(buffer, slices.Concat(buffer[:at[0]], forged, buffer[at[0]:n]))
	}
	if at := gotPattern.FindSubmatchIndex(buffer[:n]); at != nil && m.denials.Add(-1) >= 0 {
		return precede(at, `{"error":{"err_code":10037}}`), err
	}
	if at := infoPattern.FindSubmatchIndex(buffer[:n]); at != nil && m.rivalInfo.Load() != nil {
		return precede(at, *m.rivalInfo.Swap(nil)), err
	}
	ack := ackPattern.Find(buffer[:n])
	if ack == nil {
		return n, err
	}
	if m.loseAck.Swap(false) {
		return 0, errors.Join(net.ErrClosed, m.Close())
	}
	if code := m.refuseWith.Swap(0); code != 0 {
		copy(ack, fmt.Sprintf("%-*s", len(ack), fmt.Sprintf(`{"error":{"err_code":%d}}`, code)))
	}
	if m.thenVanish.Load() {
		err = m.Close()
	}
	return n, err
}

func (m meddler) Write(data []byte) (int, error) {
	if at := headPattern.FindIndex(data); at != nil && m.spoilGuard.CompareAndSwap(true, false) {
		data = bytes.Clone(data)
		data[at[1]-1] ^= 1
	}
	if m.denials.Load() > 0 || m.muteReplicas.Load() {
		data = bytes.ReplaceAll(data, []byte("API.DIRECT.GET."), []byte("OFF.DIRECT.GET."))
	}
	return m.Conn.Write(data)
}
