package pools

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/gen/workerv1"
)

// scene plays gateways to a roster.
type scene struct{ *Roster }

var scenePool = Pool{Org: "org", Name: "pool"}

func message(topic string, body proto.Message) *nats.Msg {
	data, _ := proto.Marshal(body)
	return &nats.Msg{Subject: scenePool.subject(topic), Data: data}
}

func (s scene) beat(worker string) {
	s.hear(message("here", &workerv1.Present{Worker: &workerv1.HeartbeatRequest{WorkerId: worker}}))
}

func (s scene) dial(worker string, number uint32) {
	s.hearLine(message("line", &workerv1.Line{WorkerId: worker, Number: number}))
}

func (s scene) hangUp(worker string, number uint32) {
	s.hearLine(message("line", &workerv1.Line{WorkerId: worker, Number: number, HungUp: true}))
}

func TestAHangUpIsADeathOnlyWhileAnotherWorkerGetsThrough(t *testing.T) {
	const most = RedialWithin - time.Millisecond
	for name, c := range map[string]struct {
		// then follows a's hanging up, and the verdict comes RedialWithin after it.
		then func(scene)
		died bool
	}{
		"it stays away":                {func(scene) {}, true},
		"its last heartbeat is late":   {func(s scene) { time.Sleep(inFlight); s.beat("a") }, true},
		"the other's line is renewed":  {func(s scene) { time.Sleep(most); s.dial("b", 2) }, true},
		"it dials again":               {func(s scene) { time.Sleep(most); s.dial("a", 2) }, false},
		"it had dialed again":          {func(s scene) { s.dial("a", 2); s.hangUp("a", 1) }, false},
		"only its lines fail":          {func(s scene) { time.Sleep(most); s.beat("a") }, false},
		"the proxy of both has died":   {func(s scene) { s.hangUp("b", 1) }, false},
		"the other's gateway has died": {func(s scene) { time.Sleep(Beat); s.beat("b") }, false},
		"the other is cut off":         {func(s scene) { time.Sleep(upFor); s.dial("b", 1) }, false},
		"a successor comes late":       {func(s scene) { time.Sleep(3 * Beat); s.forget(); s.dial("c", 1); s.beat("c") }, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := scene{&Roster{pools: map[Pool]map[string]Worker{}, lines: map[Pool]map[string]line{}}}
			for _, worker := range []string{"a", "b"} {
				s.beat(worker)
				s.dial(worker, 1)
			}
			if s.hangUp("a", 1); s.Died(scenePool, "a") {
				t.Errorf("%s: it was given no time", name)
			}
			c.then(s)
			if time.Sleep(RedialWithin); s.Died(scenePool, "a") != c.died || s.Died(scenePool, "") {
				t.Errorf("%s: want died %t", name, c.died)
			}
		})
	}
}
