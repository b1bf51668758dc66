// Package workers carries workers' requests to the runners that hold their turns. It stores nothing,
// and keeps nothing between two requests.
package workers

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/lookup"
)

const (
	// maxLeases bounds the leases of one request.
	maxLeases = 1000
	// maxLabel bounds a worker's id, name and SDK, in characters.
	maxLabel = 64
	// How long a runner has to answer. A heartbeat's answer is not worth holding up the next.
	beatWait, writeWait, readWait = pools.Beat / 2, 2 * time.Second, 20 * time.Second
	// encodedTimes is how many times its size an answer takes, once it is loaded, decoded and in JSON.
	encodedTimes = 4
)

// Service serves the worker protocol.
type Service struct {
	conn      *nats.Conn
	directory *directory.Directory
	read      *lookup.Reader
	// serving ends when the gateway stops, which ends the polls.
	serving context.Context

	mu   sync.Mutex
	held map[held]int
}

// New serves until ctx ends.
func New(ctx context.Context, conn *nats.Conn, dir *directory.Directory, read *lookup.Reader) *Service {
	return &Service{conn: conn, directory: dir, read: read, serving: ctx, held: map[held]int{}}
}

// Caller is a worker whose token is good.
type Caller struct {
	pools.Pool
	token string
}

// Authenticate finds the pool that a token opens.
func (s *Service) Authenticate(ctx context.Context, token string) (Caller, error) {
	pool, err := s.directory.AuthenticateWorker(ctx, token)
	return Caller{Pool: pool, token: token}, err
}

func (c Caller) serves(pool string) error {
	if !strings.EqualFold(strings.TrimSpace(pool), c.Name) {
		return refusal.New(http.StatusForbidden, "", fmt.Sprintf("this token opens the pool %q, and not %.80q: make one with `houston worker token --pool NAME`", c.Name, pool))
	}
	return nil
}

var errWorkerID = refusal.Invalid("'workerId' has 1 to %d characters", maxLabel)

func isWorkerID(id string) bool { return id != "" && utf8.RuneCountInString(id) <= maxLabel }

// Heartbeat tells all that the worker is up, and each holder that it has its turn.
func (s *Service) Heartbeat(ctx context.Context, caller Caller, beat *workerv1.HeartbeatRequest) (*workerv1.HeartbeatResponse, error) {
	leases := beat.GetLeases()
	if err := caller.serves(beat.GetPool()); err != nil {
		return nil, err
	} else if !isWorkerID(beat.GetWorkerId()) || len(leases) > maxLeases {
		return nil, refusal.Invalid("a heartbeat needs a 'workerId' of up to %d characters, and may name %d leases", maxLabel, maxLeases)
	}
	beat.Name, beat.Sdk = view.Clip(beat.GetName(), maxLabel), view.Clip(beat.GetSdk(), maxLabel)
	soon, cancel := context.WithTimeout(ctx, 2*beatWait)
	defer cancel()
	receipts := s.receipts(soon, caller, beats(beat.GetWorkerId(), leases), beatWait)
	// A gateway that is cut off from NATS must send the worker to another before its leases run out.
	if slices.ContainsFunc(receipts, func(r *workerv1.Receipt) bool { return r.GetStatus() == workerv1.Status_STATUS_RETRY }) {
		if err := s.conn.FlushTimeout(beatWait); err != nil {
			return nil, fmt.Errorf("%w: %w", stream.ErrUnavailable, err)
		}
	}
	// Last, so that no runner hears that the pool is up before it hears of this worker's turns.
	_ = pools.Announce(s.conn, caller.Pool, beat) // The next one follows in a second.
	response := &workerv1.HeartbeatResponse{}
	for i, receipt := range receipts {
		if receipt.GetStatus() == workerv1.Status_STATUS_GONE {
			response.Gone = append(response.Gone, leases[i])
		}
	}
	return response, nil
}

// Write answers once each write is stored, or is known not to be answered in time.
func (s *Service) Write(ctx context.Context, caller Caller, request *workerv1.WriteRequest) (*workerv1.WriteResponse, error) {
	if len(request.GetWrites()) > maxLeases {
		return nil, refusal.Invalid("a request may have %d writes", maxLeases)
	}
	return &workerv1.WriteResponse{Receipts: s.receipts(ctx, caller, writes(request.GetWrites()), writeWait)}, nil
}

// Read fetches what the holder has of a turn.
func (s *Service) Read(ctx context.Context, caller Caller, request *workerv1.ReadRequest) (*workerv1.ReadResponse, error) {
	answer, status := s.relay(ctx, caller, ask(request.GetLease(), &workerv1.Relayed{Body: &workerv1.Relayed_Read{Read: request}}), readWait)
	if response := (&workerv1.ReadResponse{}); answer != nil && s.open(ctx, answer, response) == nil {
		return response, nil
	}
	return &workerv1.ReadResponse{Status: status}, nil
}

func (s *Service) open(ctx context.Context, msg *nats.Msg, into proto.Message) error {
	if err := budget.Hold(budget.Weighted(ctx, encodedTimes), int64(pools.Size(msg))); err != nil {
		return err
	}
	return pools.Open(ctx, s.conn, msg, into)
}
