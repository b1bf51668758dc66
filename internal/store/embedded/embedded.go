// Package embedded runs the NATS server inside `houston serve`.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// User is the name under which the services and the operator's tools connect.
const User = "houston"

// Options are the settings of a server that keeps its streams in dir. It syncs before every
// acknowledgement, and takes only connections from this machine that know the password.
func Options(dir, password string) *server.Options {
	return &server.Options{
		ServerName: "houston",
		Host:       "127.0.0.1",
		Port:       server.RANDOM_PORT,
		Username:   User,
		Password:   password,
		JetStream:  true,
		StoreDir:   dir,
		SyncAlways: true,
		NoSigs:     true,

		JetStreamMaxStore: noStoreLimit,
	}
}

// Server is a NATS server that may be replaced by a new one, on the same port and files.
type Server struct {
	options     *server.Options
	current     atomic.Pointer[instance]
	stopKeepers func()
	replacing   sync.Mutex
	// suspects are the streams in which damage was found, and suspect the one that the next start mends.
	suspects chan string
	suspect  atomic.Pointer[string]
	queues   sync.Map // string → *stream.Queue
}

type instance struct {
	nats *server.Server
	log  *logger
	// stopUpkeep may be called again.
	stopUpkeep func()

	// committing keeps the files open for [Server.StoreEach], and guards stopped.
	committing sync.RWMutex
	stopped    bool
	streams    sync.Map // string → *jetStream
}

func (i *instance) stop() {
	i.committing.Lock()
	i.stopped = true
	i.committing.Unlock()
	i.stopUpkeep()
	shutDown(i.nats)
}

// Start returns once the server has recovered its streams and takes connections.
func Start(options *server.Options) (*Server, error) {
	s := &Server{options: options.Clone(), stopKeepers: func() {}, suspects: make(chan string, 1)}
	s.suspect.Store(new(""))
	if err := s.start(); err != nil {
		return nil, err
	}
	// Tools have been told the port, so a replacement must not pick another.
	s.options.Port = s.NATS().Addr().(*net.TCPAddr).Port
	if s.single() {
		s.stopKeepers = background(s.keepDisk, s.keepSound)
	}
	return s, nil
}

// NATS is the server that runs now.
func (s *Server) NATS() *server.Server { return s.current.Load().nats }

// Address is the host and port on which the server and its replacements listen.
func (s *Server) Address() string {
	return net.JoinHostPort(s.options.Host, strconv.Itoa(s.options.Port))
}

// InProcessConn connects without a socket. A client that reconnects through it reaches the replacement.
func (s *Server) InProcessConn() (net.Conn, error) { return s.NATS().InProcessConn() }

// Stop returns once the server has closed its files.
func (s *Server) Stop() {
	s.stopKeepers()
	s.current.Load().stop()
}

// replace also tells the services, by their reconnect, that deliveries were lost and readers must
// start again. Restarting only JetStream would not do: the old one stays subscribed to its API, so
// that every request is then carried out twice.
func (s *Server) replace() error {
	s.replacing.Lock()
	defer s.replacing.Unlock()
	s.current.Load().stop()
	return s.start()
}

func (s *Server) start() error {
	if err := errors.Join(removeHalfWritten(s.options.StoreDir), finishSettings(s.options.StoreDir)); err != nil {
		return fmt.Errorf("start NATS: %w", err)
	}
	// A replica with a hole would differ from the others in silence.
	if s.single() {
		if err := mendStreams(s.options.StoreDir, *s.suspect.Swap(new(""))); err != nil {
			return fmt.Errorf("start NATS: %w", err)
		}
	}
	running, err := server.NewServer(s.options.Clone())
	if err != nil {
		return fmt.Errorf("start NATS: %w", err)
	}
	log := &logger{}
	running.SetLogger(log, false, false)
	running.Start()
	stopUpkeep := func() {}
	if cause := log.fatal.Load(); cause != nil {
		err = errors.New(*cause)
	} else if !running.ReadyForConnections(time.Minute) {
		err = errors.New("not ready after a minute")
	} else if s.single() {
		stopUpkeep, err = s.startUpkeep(running)
	}
	if err != nil {
		shutDown(running)
		return fmt.Errorf("start NATS: %w", err)
	}
	s.current.Store(&instance{nats: running, log: log, stopUpkeep: stopUpkeep})
	return nil
}

func (s *Server) single() bool { return s.options.Cluster.Port == 0 }

// startUpkeep answers mends before wipes, since a server that is found to wipe is taken to mend.
func (s *Server) startUpkeep(running *server.Server) (stop func(), err error) {
	mends, err := s.answerMends(running)
	if err != nil {
		return nil, err
	}
	stopWiper, err := s.startWiper(running)
	if err != nil {
		mends.Close()
		return nil, err
	}
	return func() { stopWiper(); mends.Close() }, nil
}

// answer subscribes on a connection of its own, which does not follow a replacement.
func (s *Server) answer(running *server.Server, name, subject string, handle nats.MsgHandler) (*nats.Conn, error) {
	conn, err := nats.Connect("", nats.InProcessServer(running), nats.UserInfo(s.options.Username, s.options.Password), nats.Name(name), nats.NoCallbacksAfterClientClose())
	if err != nil {
		return nil, err
	}
	_, err = conn.Subscribe(subject, handle)
	if err = errors.Join(err, conn.Flush()); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// background runs loops until stop, which waits for them and may be called again.
func background(loops ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	return func() { cancel(); running.Wait() }
}

func shutDown(nats *server.Server) {
	nats.Shutdown()
	nats.WaitForShutdown()
}
