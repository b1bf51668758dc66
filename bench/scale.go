package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
)

// scaleCommand measures the real binary, with its services as separate processes where a figure
// is about one of them.
type scaleCommand struct {
	Binary string   `required:"" type:"existingfile" help:"The houston binary."`
	Only   []string `default:"idle,bytes,tokens,streams,waiting,history,drain,handoff,lanes,sleepers,serve-sleepers,children,turns,calls,uploads" enum:"idle,bytes,tokens,streams,waiting,history,drain,handoff,lanes,sleepers,serve-sleepers,children,turns,calls,uploads"`
	Shrink int      `default:"1" help:"Divide every count by this, to check that the benchmark runs."`
	Turns  int      `default:"50" help:"The turns of the shorter conversation."`
	Pprof  string   `help:"Serve the profiles of the houston that runs the lanes, or of serve with its sleepers, here."`
}

func (c *scaleCommand) Run(ctx context.Context) error {
	figures := map[string]func(context.Context, *lab) error{
		"idle": c.idle, "bytes": c.bytes, "tokens": c.tokens, "streams": c.streams, "waiting": c.waiting, "history": c.history,
		"drain": c.drain, "handoff": c.handoff, "lanes": c.lanes, "sleepers": c.sleepers, "serve-sleepers": c.serveSleepers, "children": c.children,
		"turns": c.turns, "calls": c.calls, "uploads": c.uploads,
	}
	for _, name := range c.Only {
		l, err := newLab()
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(ctx)
		err = figures[name](ctx, l)
		stop()
		if l.close(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (c *scaleCommand) scaled(count int) int { return max(count/c.Shrink, 2) }

func (c *scaleCommand) houston(args ...string) *exec.Cmd {
	cmd := exec.Command(c.Binary, args...)
	cmd.Env = []string{"HOUSTON_SECRET_KEY=" + secretKey, "HOUSTON_DRAIN_TIMEOUT=1ms", "HOUSTON_MAX_TURNS=2048"} // One organization cannot have all the slots.
	return cmd
}

// idle gives the median of five first starts, each on an empty folder.
func (c *scaleCommand) idle(ctx context.Context, l *lab) error {
	var starts []time.Duration
	var memory int
	for i := range 5 {
		address, began := freeAddress(), time.Now()
		p, err := l.start("serve", c.houston("serve", "--data", l.path(fmt.Sprint("serve-", i)), "--listen", address))
		if err == nil {
			err = p.await(ctx, probe(ctx, "http://"+address+"/readyz"))
		}
		if starts = append(starts, time.Since(began)); err == nil && i == 4 {
			time.Sleep(10 * time.Second / time.Duration(c.Shrink))
			memory, err = p.memory("VmRSS")
		}
		if err != nil {
			return err
		}
		p.stop()
	}
	fmt.Printf("serve, idle: ready in %.0f ms, %d MB resident\n", percentile(starts, 50), memory>>20)
	return nil
}

// separate is a deployment whose services are processes of their own.
type separate struct {
	*deployment
	scale           *scaleCommand
	lab             *lab
	config          string
	gateway, runner *process
}

func (c *scaleCommand) separate(ctx context.Context, l *lab, natsURL, config string) (*separate, error) {
	d, err := prepare(ctx, natsURL)
	if err != nil {
		return nil, err
	}
	s := &separate{deployment: d, scale: c, lab: l, config: l.path("houston.yaml")}
	if err := os.WriteFile(s.config, []byte(unthrottled+config), 0o600); err != nil {
		return nil, err
	}
	s.runner, err = l.start("runner", c.houston("runner", "--nats", natsURL, "--data", l.path("runner"), "--config", s.config))
	return s, err
}

// serve starts `houston serve`, which is its own gateway and runner.
func (c *scaleCommand) serve(ctx context.Context, l *lab, config string) (*separate, error) {
	address, dir := freeAddress(), datadir.Dir(l.path("serve"))
	s := &separate{deployment: &deployment{url: "http://" + address}, scale: c, lab: l, config: l.path("houston.yaml")}
	if err := os.WriteFile(s.config, []byte(unthrottled+config), 0o600); err != nil {
		return nil, err
	}
	p, err := l.start("serve", c.houston("serve", "--data", string(dir), "--listen", address, "--config", s.config, "--ops-listen", c.Pprof))
	if err == nil {
		err = p.await(ctx, probe(ctx, s.url+"/readyz"))
	}
	if err != nil {
		return nil, err
	}
	serving, addressErr := datadir.Read[datadir.Serving](dir, datadir.Addresses)
	s.credentials, err = datadir.Read[directory.Credentials](dir, datadir.Credentials)
	if err = errors.Join(err, addressErr); err != nil {
		return nil, err
	}
	s.gateway, s.runner, s.natsURL = p, p, serving.NATSURL
	conn, err := stream.Connect(s.natsURL, "bench")
	if err == nil {
		s.log, err = store.Open(ctx, conn)
	}
	return s, err
}

// startGateway returns how long the gateway took to be ready.
func (s *separate) startGateway(ctx context.Context, folder string) (took time.Duration, err error) {
	address, began := freeAddress(), time.Now()
	s.url = "http://" + address
	s.gateway, err = s.lab.start(folder, s.scale.houston("gateway", "--nats", s.natsURL, "--data", s.lab.path(folder), "--listen", address, "--config", s.config))
	if err == nil {
		err = s.gateway.await(ctx, probe(ctx, s.url+"/readyz"))
	}
	return time.Since(began), err
}

// memory reads a line of the kernel's status of the process, in bytes: VmRSS is all that is
// resident, VmHWM its peak, and RssAnon the part that is heap and stacks.
func (p *process) memory(line string) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	match := regexp.MustCompile(line + `:\s+(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return 0, errors.Join(errors.New("memory is measured on Linux only"), err)
	}
	kilobytes, err := strconv.Atoi(string(match[1]))
	return kilobytes << 10, err
}

// processorTime is all that the process has used so far.
func (p *process) processorTime() (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	const userField, tick = 13, 10 * time.Millisecond
	var user, system time.Duration
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[userField:], " "), &user, &system)
	return (user + system) * tick, err
}
