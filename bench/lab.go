package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// lab is a scratch folder and the processes that were started in it.
type lab struct {
	dir       string
	processes []*process
}

type process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

func newLab() (*lab, error) {
	dir, err := os.MkdirTemp("", "houston-bench-")
	if err != nil {
		return nil, err
	}
	// PostgreSQL may run as another user.
	return &lab{dir: dir}, os.Chmod(dir, 0o711) //nolint:gosec // Others may pass through, not list.
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

// self is a command that runs one of this program's servers.
func self(args ...string) *exec.Cmd {
	binary, _ := os.Executable() // Start reports an empty path.
	return exec.Command(binary, args...)
}

func (l *lab) start(name string, cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, log: l.path(name + ".log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.Dir = log, log, l.dir
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	go func() {
		_ = cmd.Wait() // Whoever waits for the process reports its log.
		close(p.exited)
	}()
	l.processes = append(l.processes, p)
	return p, nil
}

// await polls until a process is ready.
func (p *process) await(ctx context.Context, ready func() error) error {
	for deadline := time.Now().Add(5 * time.Minute); ; {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(5 * time.Millisecond):
			if time.Now().Before(deadline) {
				continue
			}
		case <-p.exited:
		case <-ctx.Done():
		}
		log, _ := os.ReadFile(p.log)
		return fmt.Errorf("%s is not ready: %w\n%s", filepath.Base(p.log), err, log[max(len(log)-2000, 0):])
	}
}

// logged is a check for await.
func (p *process) logged(words string) func() error {
	return func() error {
		if log, _ := os.ReadFile(p.log); !bytes.Contains(log, []byte(words)) {
			return fmt.Errorf("it has not said %q", words)
		}
		return nil
	}
}

func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGINT) // It may have gone.
	select {
	case <-p.exited:
	case <-time.After(10 * time.Second):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

func (l *lab) close() {
	for _, p := range slices.Backward(l.processes) {
		p.stop()
	}
	_ = os.RemoveAll(l.dir) // It is in the temporary folder.
}

// freeAddress is a loopback address that nothing listened on a moment ago.
func freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// web is the one HTTP client of every contender, with a kept connection for each worker.
var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true}}

func open(ctx context.Context, method, url, token, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	return web.Do(request)
}

// fetch returns the body of a successful reply, which must hold want.
func fetch(ctx context.Context, method, url, token, body, want string) ([]byte, error) {
	response, err := open(ctx, method, url, token, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode >= http.StatusMultipleChoices || !bytes.Contains(reply, []byte(want))) {
		err = fmt.Errorf("%s %s: %s %.500s", method, url, response.Status, reply)
	}
	return reply, err
}

func probe(ctx context.Context, url string) func() error {
	return func() error {
		_, err := fetch(ctx, http.MethodGet, url, "", "", "")
		return err
	}
}

// serveHTTP serves until ctx ends.
func serveHTTP(ctx context.Context, address string, handler http.Handler) error {
	server := &http.Server{Addr: address, Handler: handler, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServe(); ctx.Err() == nil {
		return err
	}
	return nil
}
