package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// pool is that of bench/python/on_houston.py.
const pool = "steps"

// python runs the programs of bench/python.
type python struct {
	Python string `type:"path" help:"Write the steps in Python, on this interpreter. Run from the repository's root."`
}

func (p python) command(env []string, args ...string) *exec.Cmd {
	programs, _ := filepath.Abs("bench/python") // With a wrong path, the program says what it lacks.
	sdk, _ := filepath.Abs("sdk/python/src")
	cmd := exec.Command(p.Python, args...)
	cmd.Env = slices.Concat(os.Environ(), env, []string{"PYTHONDONTWRITEBYTECODE=1", "PYTHONPATH=" + programs + ":" + sdk})
	return cmd
}

// granian serves an ASGI app in one process, as the worker has.
func (p python) granian(module, address string, env ...string) *exec.Cmd {
	host, port, _ := net.SplitHostPort(address)
	return p.command(env, "-m", "granian", "--interface", "asgi", "--loop", "uvloop", "--host", host, "--port", port, "--backpressure", "1024", "--log-level", "warning", module+":app")
}

func (p python) startHouston(ctx context.Context, l *lab, pprofAddress string) (*deployment, error) {
	d, err := startHouston(ctx, l, ours, 1, pprofAddress, &eventsv1.Settings{Worker: pool})
	if err != nil {
		return nil, err
	}
	token, err := d.workerToken(ctx)
	if err != nil {
		return nil, err
	}
	worker, err := l.start("worker", p.command([]string{"HOUSTON_URL=" + d.url, "HOUSTON_WORKER_TOKEN=" + token}, "-m", "on_houston"))
	if err != nil {
		return nil, err
	}
	return d, worker.await(ctx, worker.logged("serves "+pool))
}

func (d *deployment) workerToken(ctx context.Context) (string, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	dir, operator, err := d.asOperator(ctx)
	if err != nil {
		return "", err
	}
	_, token, err := dir.CreateCredential(ctx, operator, directory.Keyring{Workers: true, Pool: pool}, "")
	return token, err
}

// stepsCommand shows whether a step's cost depends on how many came before it.
type stepsCommand struct {
	python
	Steps []int `default:"1000,10000"`
}

func (c *stepsCommand) Run(ctx context.Context) error {
	l, err := newLab()
	if err != nil {
		return err
	}
	defer l.close()
	d, err := c.startHouston(ctx, l, "")
	if err != nil {
		return err
	}
	for _, count := range c.Steps {
		timed, err := d.longRun(ctx, count)
		if err != nil {
			return err
		} else if len(timed.Steps) != count || count < 10 {
			return fmt.Errorf("%d of %d steps were timed, and 10 are needed", len(timed.Steps), count)
		}
		first, last := timed.Steps[:count/10], timed.Steps[count-count/10:]
		slices.Sort(first)
		slices.Sort(last)
		fmt.Printf("%6d steps: a median of %.2f ms in the first tenth and %.2f ms in the last; %.0f ms to resume after a wait\n",
			count, 1000*first[len(first)/2], 1000*last[len(last)/2], 1000*timed.Resumed)
	}
	return nil
}

// timedRun is in seconds.
type timedRun struct {
	Steps   []float64
	Resumed float64
}

func (d *deployment) longRun(ctx context.Context, steps int) (timed timedRun, _ error) {
	var mission api.Mission
	reply, err := fetch(ctx, http.MethodPost, d.missionsURL(0), d.credentials.APIKey, `{"input":"`+strconv.Itoa(steps)+`"}`, "")
	for err == nil {
		if err = json.Unmarshal(reply, &mission); err != nil {
			break
		} else if mission.Status == api.Completed {
			err = json.Unmarshal([]byte(mission.Result), &timed)
			return timed, err
		} else if !mission.Status.Active() {
			return timed, fmt.Errorf("the mission failed: %s", mission.Error)
		}
		reply, err = fetch(ctx, http.MethodGet, d.missionsURL(0)+"/"+mission.ID+"?wait=50", d.credentials.APIKey, "", "")
	}
	return timed, err
}
