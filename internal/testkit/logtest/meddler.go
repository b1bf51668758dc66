package logtest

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

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/testkit/natstest"
)

// meddler is a connection that can spoil requests and answers, as a deposed leader would.
type meddler struct {
	net.Conn
	*Faults
}

// Faults say what a meddled connection does next.
type Faults struct {
	// RefuseWith turns an acknowledgement into a refusal, as if a deposed leader had answered first.
	RefuseWith atomic.Int32
	// LoseAck breaks the connection in place of an acknowledgement, and ThenVanish for good after one.
	LoseAck, ThenVanish atomic.Bool
	// SpoilGuard makes the server refuse a write whose guard is good.
	SpoilGuard atomic.Bool
	// Denials is how many reads go unanswered by replicas, and get "not found" before the leader's answer.
	Denials atomic.Int32
	// MuteReplicas leaves all reads to the leader.
	MuteReplicas atomic.Bool
	// RivalInfo comes before the next answer about a stream's state.
	RivalInfo atomic.Pointer[string]
}

// Pending reports whether a fault of a write has yet to strike.
func (f *Faults) Pending() bool {
	return f.RefuseWith.Load() != 0 || f.LoseAck.Load() || f.SpoilGuard.Load()
}

var (
	ackPattern  = regexp.MustCompile(`\{"stream":"HOUSTON_LOG_0","seq".*\}`)
	headPattern = regexp.MustCompile(`Nats-Expected-Last-Subject-Sequence: \d`)
	gotPattern  = regexp.MustCompile(`(MSG \S+ \d+) \d+\r\n\{"type":"io.nats.jetstream.api.v1.stream_msg_get_response"`)
	infoPattern = regexp.MustCompile(`(MSG \S+ \d+) \d+\r\n\{"type":"io.nats.jetstream.api.v1.stream_info_response"`)
)

// Meddled opens a prepared log on such a connection.
func Meddled(t *testing.T, cluster *natstest.Cluster) (*store.Log, *Faults) {
	m := meddler{Faults: new(Faults)}
	log, err := store.Open(t.Context(), cluster.Connect(nats.SetCustomDialer(m)))
	if err != nil {
		t.Fatal(err)
	}
	return log, m.Faults
}

func (m meddler) Dial(network, address string) (conn net.Conn, err error) {
	if m.ThenVanish.Load() {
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
	if at := gotPattern.FindSubmatchIndex(buffer[:n]); at != nil && m.Denials.Add(-1) >= 0 {
		return precede(at, `{"error":{"err_code":10037}}`), err
	}
	if at := infoPattern.FindSubmatchIndex(buffer[:n]); at != nil && m.RivalInfo.Load() != nil {
		return precede(at, *m.RivalInfo.Swap(nil)), err
	}
	ack := ackPattern.Find(buffer[:n])
	if ack == nil {
		return n, err
	}
	if m.LoseAck.Swap(false) {
		return 0, errors.Join(net.ErrClosed, m.Close())
	}
	if code := m.RefuseWith.Swap(0); code != 0 {
		copy(ack, fmt.Sprintf("%-*s", len(ack), fmt.Sprintf(`{"error":{"err_code":%d}}`, code)))
	}
	if m.ThenVanish.Load() {
		err = m.Close()
	}
	return n, err
}

func (m meddler) Write(data []byte) (int, error) {
	if at := headPattern.FindIndex(data); at != nil && m.SpoilGuard.CompareAndSwap(true, false) {
		data = bytes.Clone(data)
		data[at[1]-1] ^= 1
	}
	if m.Denials.Load() > 0 || m.MuteReplicas.Load() {
		data = bytes.ReplaceAll(data, []byte("API.DIRECT.GET."), []byte("OFF.DIRECT.GET."))
	}
	return m.Conn.Write(data)
}
