package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/testkit/natstest"
)

// Server is a `houston serve` or a `houston gateway`, and the operator's client of it.
type Server struct {
	*Process
	*Client
	// Dir is the data folder.
	Dir string
	// Args and Env may be changed before a restart.
	Args, Env []string

	t      testing.TB
	binary string
}

// WriteConfig saves a configuration file, and returns its path.
func WriteConfig(t testing.TB, config string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "houston.yaml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Serve runs `houston serve` on a new folder, with a configuration file and variables, until ready.
// Subtests that share it should not be parallel: it would idle, at a cost, until all other tests had begun.
func Serve(t testing.TB, config string, env ...string) *Server {
	t.Helper()
	return ServeOn(t, t.TempDir(), config, env...)
}

// ServeOn is [Serve] on a folder that may hold data.
func ServeOn(t testing.TB, dir, config string, env ...string) *Server {
	t.Helper()
	s := &Server{t: t, binary: Binary, Dir: dir, Env: env}
	s.Args = []string{"serve", "--data", s.Dir, "--config", WriteConfig(t, config)}
	url := s.launch("127.0.0.1:0")
	s.Client = operator(t, url, s.Dir)
	return s
}

func (s *Server) launch(address string) (url string) {
	s.t.Helper()
	s.Process = StartProgram(s.t, s.binary, s.Env, append(s.Args, "--listen", address)...)
	return s.Await(`is ready.*(http://\S+)\n`)
}

// Restart kills the server if it runs, and starts it again on the same folder and address.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	s.launch(strings.TrimPrefix(s.URL, "http://"))
}

// NATSURL reaches the NATS inside a `houston serve`.
func (s *Server) NATSURL() string {
	s.t.Helper()
	serving, err := datadir.Read[datadir.Serving](datadir.Dir(s.Dir), datadir.Addresses)
	if err != nil {
		s.t.Fatal(err)
	}
	return serving.NATSURL
}

func operator(t testing.TB, url, dir string) *Client {
	t.Helper()
	credentials, err := datadir.Read[directory.Credentials](datadir.Dir(dir), datadir.Credentials)
	if err != nil {
		t.Fatal(err)
	}
	return &Client{T: t, URL: url, Key: credentials.APIKey, AccountToken: credentials.AccountToken, PersonalOrg: credentials.OrgID}
}

// Deployment is an outside NATS on which `houston init` has run, and no services yet.
type Deployment struct {
	NATS *natstest.Cluster
	// Env is given to every service. It names NATS, the secret key and the configuration file.
	Env []string
	// Binary runs the services that are started next.
	Binary string

	t   testing.TB
	dir string
}

// Deploy prepares a NATS of one node or three.
func Deploy(t testing.TB, nodes int, config string, env ...string) *Deployment {
	t.Helper()
	return DeployWith(t, Binary, nodes, config, env...)
}

// DeployWith is [Deploy] by another binary.
func DeployWith(t testing.TB, binary string, nodes int, config string, env ...string) *Deployment {
	t.Helper()
	d := emptyDeployment(t, nodes, t.TempDir(), config, env)
	d.Binary = binary
	if result := run(t, binary, d.Env, "", []string{"init", "--data", d.dir}); result.Code != 0 {
		t.Fatalf("init: %s", result.Stderr)
	}
	return d
}

func emptyDeployment(t testing.TB, nodes int, dir, config string, env []string) *Deployment {
	t.Helper()
	d := &Deployment{t: t, Binary: Binary, NATS: natstest.Start(t, nodes), dir: dir}
	d.Env = append(slices.Clone(env), "HOUSTON_NATS="+d.NATS.URLs(), "HOUSTON_NATS_MONITOR="+d.NATS.Monitors(),
		"HOUSTON_SECRET_KEY="+natstest.SecretKey, "HOUSTON_CONFIG="+WriteConfig(t, config))
	return d
}

// Successor is an empty NATS onto which a backup of the server can be restored. The server was
// given [natstest.SecretKey].
func (s *Server) Successor(nodes int, config string) *Deployment {
	s.t.Helper()
	return emptyDeployment(s.t, nodes, s.Dir, config, nil)
}

// Gateway starts another gateway.
func (d *Deployment) Gateway(args ...string) *Server {
	d.t.Helper()
	return d.GatewayOn(d.t.TempDir(), args...)
}

// GatewayOn is [Deployment.Gateway] on a data folder that may hold an index.
func (d *Deployment) GatewayOn(dir string, args ...string) *Server {
	d.t.Helper()
	s := &Server{t: d.t, binary: d.Binary, Dir: dir, Env: d.Env}
	s.Args = append([]string{"gateway", "--data", s.Dir}, args...)
	s.Client = operator(d.t, s.launch("127.0.0.1:0"), d.dir)
	return s
}

// Runner starts another runner.
func (d *Deployment) Runner(args ...string) *Process {
	d.t.Helper()
	return d.RunnerOn(d.t.TempDir(), args...)
}

// RunnerOn is [Deployment.Runner] on a data folder that an earlier runner may have used.
func (d *Deployment) RunnerOn(dir string, args ...string) *Process {
	d.t.Helper()
	return d.service(append([]string{"runner", "--data", dir}, args...))
}

// Webhooker starts another webhooker.
func (d *Deployment) Webhooker() *Process {
	d.t.Helper()
	return d.service([]string{"webhooker"})
}

func (d *Deployment) service(args []string) *Process {
	d.t.Helper()
	process := StartProgram(d.t, d.Binary, d.Env, args...)
	process.Await("is ready")
	return process
}
