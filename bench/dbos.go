package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
)

// dbosApp is the workload as a DBOS workflow behind HTTP. It is spared a lock per agent, and
// waits on the handle in memory, which is DBOS's fastest way and works only on the same process.
type dbosApp struct{ Listen, Database string }

func fiveStepWorkflow(ctx dbos.Context, _ string) (string, error) {
	for range steps {
		if _, err := dbos.RunAsStep(ctx, func(context.Context) (string, error) { return stepOutput, nil }); err != nil {
			return "", err
		}
	}
	return result, nil
}

func chatWorkflow(ctx dbos.Context, heard []string) (string, error) {
	said, err := chatInSteps(heard, func(step func() string) (string, error) {
		return dbos.RunAsStep(ctx, func(context.Context) (string, error) { return step(), nil })
	})
	return strings.Join(said, "\n"), err
}

func (a *dbosApp) Run(ctx context.Context) error {
	quiet := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	app, err := dbos.NewContext(ctx, dbos.Config{AppName: "bench", DatabaseURL: a.Database, Logger: quiet})
	if err != nil {
		return err
	}
	dbos.RegisterWorkflow(app, fiveStepWorkflow)
	dbos.RegisterWorkflow(app, chatWorkflow)
	if err := dbos.Launch(app); err != nil {
		return err
	}
	answer := func(w http.ResponseWriter, text string, err error) {
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_, _ = io.WriteString(w, text) //nolint:gosec // Only the benchmark reads it, and checks it.
	}
	var handles sync.Map
	mux := http.NewServeMux()
	starts := func(run func(body string) (dbos.WorkflowHandle[string], error)) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			handle, err := run(string(body))
			if err != nil {
				answer(w, "", err)
				return
			}
			handles.Store(handle.GetWorkflowID(), handle)
			answer(w, handle.GetWorkflowID(), nil)
		}
	}
	mux.HandleFunc("POST /start", starts(func(body string) (dbos.WorkflowHandle[string], error) {
		return dbos.RunWorkflow(app, fiveStepWorkflow, body)
	}))
	// The client keeps the conversation, which spares DBOS a read.
	mux.HandleFunc("POST /chat", starts(func(body string) (dbos.WorkflowHandle[string], error) {
		return dbos.RunWorkflow(app, chatWorkflow, strings.Split(body, "\n"))
	}))
	mux.HandleFunc("GET /wait/{id}", func(w http.ResponseWriter, r *http.Request) {
		handle, _ := handles.LoadAndDelete(r.PathValue("id"))
		text, err := handle.(dbos.WorkflowHandle[string]).GetResult()
		answer(w, text, err)
	})
	return serveHTTP(ctx, a.Listen, mux)
}

func startDBOS(ctx context.Context, l *lab, py python, connections int) (contender, error) {
	database, err := startPostgres(ctx, l)
	if err != nil {
		return nil, err
	}
	address := freeAddress()
	app := self("dbos-app", "--listen", address, "--database", database+"&pool_max_conns="+strconv.Itoa(connections))
	if py.Python != "" {
		app = py.granian("on_dbos", address, "DATABASE="+database, "POOL="+strconv.Itoa(connections))
	}
	p, err := l.start("dbos", app)
	if err != nil {
		return nil, err
	}
	invoke := func(ctx context.Context, path, body, want string) ([]byte, error) {
		id, err := fetch(ctx, http.MethodPost, "http://"+address+path, "", body, "")
		if err != nil {
			return nil, err
		}
		return fetch(ctx, http.MethodGet, "http://"+address+"/wait/"+string(id), "", "", want)
	}
	run := func(ctx context.Context, _ int) error {
		_, err := invoke(ctx, "/start", input, result)
		return err
	}
	chat := func(ctx context.Context, _ int) error {
		said, err := invoke(ctx, "/chat", input, firstAnswer)
		if err == nil {
			_, err = invoke(ctx, "/chat", string(said)+"\n"+followUp, secondAnswer)
		}
		return err
	}
	return contender{fiveStepsLoad: run, chatLoad: chat}, p.await(ctx, func() error { return run(ctx, 0) })
}

// startPostgres keeps fsync and synchronous_commit on, as they are by default.
func startPostgres(ctx context.Context, l *lab) (url string, err error) {
	initdb, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		initdb, err = debian[len(debian)-1], nil
	}
	if err != nil {
		return "", errors.New("DBOS needs PostgreSQL: install it (apt-get install postgresql), or put initdb on PATH")
	}
	data, owner := l.path("postgres"), &syscall.SysProcAttr{}
	if err := os.Mkdir(data, 0o700); err != nil {
		return "", err
	}
	if os.Geteuid() == 0 {
		// PostgreSQL refuses to run as root.
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return "", err
		}
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		owner.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := os.Chown(data, uid, gid); err != nil {
			return "", err
		}
	}
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(initdb), program), args...)
		cmd.SysProcAttr, cmd.Dir = owner, data
		return cmd
	}
	if output, err := command("initdb", "-D", data, "-U", "bench", "-A", "trust", "--no-locale", "-E", "UTF8", "--no-sync").CombinedOutput(); err != nil {
		return "", fmt.Errorf("initdb: %w\n%s", err, output)
	}
	address := freeAddress()
	host, port, _ := net.SplitHostPort(address)
	p, err := l.start("postgres", command("postgres", "-D", data, "-h", host, "-p", port, "-k", "",
		"-c", "shared_buffers=1GB", "-c", "max_wal_size=8GB", "-c", "max_connections=200"))
	if err != nil {
		return "", err
	}
	return "postgresql://bench@" + address + "/postgres?sslmode=disable", p.await(ctx, func() error { return command("pg_isready", "-h", host, "-p", port).Run() })
}
