package mcptools

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// revisions are tried in order. The handshake goes first, since 2026-07-28 opens with a request
// that a server from before it need not survive.
var revisions = []string{"2025-11-25", "2026-07-28"}

// A link carries one session: a process, or an HTTP client.
type link interface {
	mcp.Transport
	// agree tells it the revision of the protocol that the session speaks.
	agree(revision string)
	// alive reports whether it takes new requests.
	alive() bool
	// abandon says that a request was given up, on which the server may still be working.
	abandon()
	// explain adds what the link knows to an error of its session.
	explain(err error) string
	// close ends the session, which is nil if it never began, and what was abandoned in it.
	close(client *mcp.ClientSession)
}

// A session is shared by the calls that run at one time. One that breaks takes no new calls, but
// is closed only by the last to hold it, so that no call's failure costs another its answer.
type session struct {
	// holders counts its calls, and the server while it is the current one.
	holders atomic.Int32
	broken  atomic.Bool

	stopOpening context.CancelFunc
	// opened is closed once there is either a client and its link, or an error with no secret.
	opened chan struct{}
	client *mcp.ClientSession
	link   link
	err    error
}

func (s *session) usable() bool {
	select {
	case <-s.opened:
		return s.err == nil && !s.broken.Load() && s.link.alive()
	default:
		return !s.broken.Load()
	}
}

// acquire returns the current session, to be released. Calls that find none share one attempt to open it.
func (s *server) acquire(ctx context.Context) (*session, error) {
	s.mu.Lock()
	if s.turn.Err() != nil {
		s.mu.Unlock()
		return nil, errShuttingDown
	}
	if s.current == nil || !s.current.usable() {
		s.current = s.open(s.current)
	}
	session := s.current
	session.holders.Add(1)
	s.mu.Unlock()

	var err error
	select {
	case <-session.opened:
		err = session.err
	case <-ctx.Done():
		session.broken.Store(true)
		err = context.Cause(ctx)
		if said := s.noise.lastWords(); said != "" {
			err = errors.New(err.Error() + said)
		}
	}
	if err != nil {
		s.release(session)
		return nil, err
	}
	return session, nil
}

// open starts a session in place of the previous one, if any.
func (s *server) open(previous *session) *session {
	ctx, stop := context.WithCancel(s.turn)
	next := &session{stopOpening: stop, opened: make(chan struct{})}
	next.holders.Store(1)
	s.sessions.Add(1)
	go func() {
		defer close(next.opened)
		s.letGo(previous)
		next.client, next.link, next.err = s.connect(ctx)
	}()
	return next
}

// release ends a call's use of a session. What the call abandoned is stopped by the time that it
// returns, unless other calls are still running.
func (s *server) release(session *session) {
	s.mu.Lock()
	retired := s.current == session && !session.usable()
	if retired {
		s.current = nil
	}
	s.mu.Unlock()
	if retired {
		s.letGo(session)
	}
	s.letGo(session)
}

func (s *server) letGo(session *session) {
	if session == nil || session.holders.Add(-1) > 0 {
		return
	}
	session.stopOpening()
	if <-session.opened; session.err == nil {
		session.link.close(session.client)
	}
	s.sessions.Done()
}

func (s *server) connect(ctx context.Context) (_ *mcp.ClientSession, _ link, first error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "houston", Version: "1"}, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{},
		// The SDK would otherwise send a call again when its result asks for that.
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	for _, revision := range revisions {
		link, err := s.newLink()
		if err != nil {
			return nil, nil, err
		}
		connected, err := client.Connect(ctx, &wire{link: link}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
		if err == nil {
			link.agree(connected.InitializeResult().ProtocolVersion)
			return connected, link, nil
		}
		if ctx.Err() != nil {
			link.abandon()
		}
		alive := link.alive()
		if first == nil {
			first = s.failure(link, err)
		}
		if link.close(nil); !alive || ctx.Err() != nil {
			break
		}
	}
	return nil, nil, first
}

// request has send make one request through the SDK, and returns the result as the server wrote it.
func (s *session) request(ctx context.Context, send func(context.Context) error) (result any, err error) {
	var answer answerSlot
	err = send(context.WithValue(ctx, answerKey{}, &answer))
	switch response := answer.Load(); {
	case ctx.Err() != nil:
		s.link.abandon()
		return nil, context.Cause(ctx)
	case response != nil && response.Error != nil:
		err = response.Error // The SDK takes some codes for its own.
	case response != nil && err == nil:
		result, _ = decodeExact(response.Result)
	}
	// The SDK gives this type to the failures that a session outlives, the server's among them.
	if _, outlived := errors.AsType[*jsonrpc.Error](err); err != nil && !outlived {
		s.broken.Store(true)
	}
	return result, err
}
