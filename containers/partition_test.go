//go:build containers

package containers

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

const programs = `
programs:
  cat: {command: [cat], onCrash: restart}
  where: {command: [hostname], onCrash: restart}
  stuck: {command: [sh, -c, 'hostname; [ $HOUSTON_ATTEMPT != 1 ] || exec sleep 600'], onCrash: restart}
`

func TestNetworkPartitions(t *testing.T) {
	c := startCluster(t, programs)
	proxy := c.client(c.proxy)
	where, stuck := c.createAgent("where"), c.createAgent("stuck")
	load := startTraffic(t, proxy, c.createAgent("cat"))
	load.awaitProgress(t)

	cutLeader(t, c, load)
	cutRunner(t, c, proxy, stuck, where)
	load.awaitProgress(t)
	cutGateway(t, c, load, stuck, where)

	load.check(t, c.client(c.gateways[0]), c.client(c.gateways[1]))
}

func cutLeader(t *testing.T, c *cluster, load *traffic) {
	heal, began := c.cut(c.leader()), time.Now()
	load.awaitProgress(t)
	t.Log("missions ran again after", time.Since(began))
	heal()
	c.leader()
	load.awaitProgress(t)
}

func cutRunner(t *testing.T, c *cluster, proxy *client.Client, stuck, where string) {
	mission := start(t, proxy, stuck, "x")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var holder node
	for frame, err := range proxy.Events(ctx, stuck, mission.ID, 0) {
		if must(frame, err)(t).Type == api.FrameText {
			holder = c.runners[slices.IndexFunc(c.runners, func(n node) bool { return strings.Contains(string(frame.Data), n.name) })]
			break
		}
	}
	programRuns := func() bool { return strings.Contains(c.exec(holder, nil, "ps"), "sleep 600") }
	eventually(t, "the program runs", programRuns)

	heal := c.cut(holder)
	if got := finish(t, proxy, mission); got.Status != api.Completed || !strings.HasPrefix(got.Result, "runner-") || strings.Contains(got.Result, holder.name) {
		t.Errorf("with %s cut off: %+v", holder.name, got)
	}
	heal()
	eventually(t, "the deposed runner ends its program", func() bool { return !programRuns() })
	eventually(t, "the healed runner takes turns again", func() bool {
		return strings.Contains(finish(t, proxy, start(t, proxy, where, "x")).Result, holder.name)
	})
}

func cutGateway(t *testing.T, c *cluster, load *traffic, stuck, where string) {
	direct := c.client(c.gateways[0])
	once := *direct
	once.RetryFor = 0
	open := start(t, direct, stuck, "x")
	watched := make(chan error, 1)
	var watching atomic.Bool
	go func() {
		for frame, err := range once.Events(t.Context(), stuck, open.ID, 0) {
			if err != nil {
				watched <- err
			} else if frame.Type == api.FrameUser {
				watching.Store(true)
			}
		}
	}()
	eventually(t, "the stream is open", watching.Load)

	heal, began := c.cut(c.gateways[0]), time.Now()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	_, err := once.Start(ctx, where, api.StartRequest{Input: "x"}, "")
	if refusal, ok := errors.AsType[*api.Error](err); !ok || (refusal.Status != http.StatusServiceUnavailable && refusal.Status != http.StatusBadGateway) {
		t.Errorf("a start on the gateway that is cut off: %v", err)
	}
	t.Log("it refused after", time.Since(began))
	eventually(t, "the gateway closes its stream, so that the client can resume elsewhere", func() bool { return len(watched) > 0 })
	t.Log("it closed its stream within", time.Since(began))
	load.awaitProgress(t)
	heal()
	if got := finish(t, direct, start(t, direct, where, "x")); got.Status != api.Completed {
		t.Errorf("on the healed gateway: %+v", got)
	}
	load.awaitProgress(t)
}
