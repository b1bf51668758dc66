package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// syncsCommand checks that no contender is fast by skipping syncs. It makes each sync slow, so that a
// mission's time tells how many it waits for in a row.
type syncsCommand struct {
	peers
	Missions int           `default:"10"`
	Delay    time.Duration `default:"200ms" help:"What strace adds to each sync."`
}

func (c *syncsCommand) Run(ctx context.Context) error {
	for _, name := range []string{ours, peerRestate, peerDBOS} {
		if err := c.trace(ctx, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (c *syncsCommand) trace(ctx context.Context, name string) error {
	l, err := newLab()
	if err != nil {
		return err
	}
	defer l.close()
	contender, err := c.start(ctx, l, name)
	if err == nil {
		_, err = round(ctx, contender[fiveStepsLoad], 8, time.Second) // PostgreSQL has its processes after this.
	}
	if err != nil {
		return err
	}
	const syncs = "fsync,fdatasync"
	args := []string{"--follow-forks", "--output", l.path("trace"), "--trace", syncs, "--inject", fmt.Sprintf("%s:delay_exit=%d", syncs, c.Delay.Microseconds())}
	var last string
	for _, p := range l.processes {
		for _, last = range family(strconv.Itoa(p.cmd.Process.Pid)) {
			args = append(args, "--attach", last)
		}
	}
	tracer, err := l.start("strace", exec.Command("strace", args...))
	if err == nil {
		err = tracer.await(ctx, tracer.logged("Process "+last+" attached"))
	}
	for _, load := range workloads {
		if err != nil {
			return err
		}
		var times []time.Duration
		before := syncsIn(l.path("trace"))
		for len(times) < c.Missions && err == nil {
			began := time.Now()
			err = contender[load](ctx, 0)
			times = append(times, time.Since(began))
		}
		inARow := percentile(times, 50) / float64(c.Delay.Milliseconds())
		fmt.Printf("%-8s %-5s %4.1f syncs for each mission, which waits for %4.1f in a row\n", name, load, float64(syncsIn(l.path("trace"))-before)/float64(len(times)), inARow)
		if err == nil && inARow < steps {
			err = fmt.Errorf("a mission waits for fewer syncs than its %d steps", steps)
		}
	}
	return err
}

func syncsIn(trace string) int {
	calls, _ := os.ReadFile(trace) // It is there once strace has attached.
	return bytes.Count(calls, []byte("sync("))
}

// family is a process and its descendants.
func family(pid string) []string {
	pids := []string{pid}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list) // The thread may have gone.
		for child := range strings.FieldsSeq(string(children)) {
			pids = append(pids, family(child)...)
		}
	}
	return pids
}
