// Package webhooker delivers a webhook for each ended turn of a mission that has one.
//
// It works two queues, which any number of instances share. From the agents' logs it takes each
// ending, and opens a delivery. From the log of deliveries it takes each record that is due, and
// makes an attempt. Either way a job is acknowledged only once the record that follows it is stored.
// Gateways open the deliveries of A2A's push notifications, which are then attempted in the same way.
package webhooker

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/ops"
	"github.com/houston/houston/internal/security/egress"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/jobs/fair"
	"github.com/houston/houston/internal/store/keyring"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/pkg/events"
)

// stopGrace is how long attempts in flight may still take at shutdown. It spares most receivers
// a repeat; what is cut off after it is not counted.
const stopGrace = 2 * time.Second

// Options configure [Run].
type Options struct {
	// NATS stays open when Run returns.
	NATS *nats.Conn
	// SecretKey is the deployment's HOUSTON_SECRET_KEY.
	SecretKey string
	// ConfigFile is the path of the operator's configuration, or empty for the defaults.
	ConfigFile string
	// Ready, if set, is called once deliveries are being made.
	Ready func()
}

// Run delivers webhooks until ctx ends, and then hands what it holds to the other instances and
// returns nil. It waits out any outage of NATS, so an error means that the options are wrong, or
// that the streams now have a newer format or another key.
func Run(ctx context.Context, options Options) (err error) {
	s, err := newService(ctx, options)
	if err != nil {
		if ctx.Err() != nil {
			return nil // Stopped while waiting for NATS.
		}
		return err
	}
	ctx, finish, err := s.log.Attend(ctx, ops.Webhooker, "")
	defer finish(&err)
	if err != nil {
		return nil // Stopped while waiting for NATS.
	}
	leave, err := ops.Announce(ctx, ops.Service{Name: ops.Webhooker, Log: s.log})
	if err != nil {
		return err
	}
	defer leave()
	return s.run(ctx, options.Ready)
}

type service struct {
	log      *store.Log
	keys     *keyring.Keys
	client   *http.Client
	schedule []time.Duration
	now      func() time.Time
}

func newService(ctx context.Context, options Options) (*service, error) {
	key, err := seal.ParseKey(options.SecretKey)
	if err != nil {
		return nil, err
	}
	file, err := config.Load(options.ConfigFile)
	if err != nil {
		return nil, err
	}
	guard, err := egress.New(file.Webhooks.Allow)
	if err != nil {
		return nil, err
	}
	log, err := store.Open(ctx, options.NATS)
	if err != nil {
		return nil, err
	}
	keys, err := log.Keys(ctx, key)
	return &service{
		log:      log,
		keys:     keys,
		client:   guard.Client(),
		schedule: file.Webhooks.RetrySchedule,
		now:      time.Now,
	}, err
}

func (s *service) run(ctx context.Context, ready func()) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// Waiting for room ends with ctx, and an attempt that has begun ends with working.
	working, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer cutOff()
	endings, err := s.join(ctx, "endings", maxOpenings, sortEnding, func(job jobs.Job) jobs.Answer { return s.openEnding(ctx, job) })
	if err != nil {
		return err
	}
	attempts, err := s.join(ctx, "attempts", maxAttempts, s.sortRecord, func(job jobs.Job) jobs.Answer {
		return s.attempt(working, deliveries.Decode(job.Message))
	})
	if err != nil {
		return err
	}
	var pulling sync.WaitGroup
	pulling.Go(func() {
		s.log.EachPartition(ctx, func(partition int) {
			endings.Consume(s.log.Partition(partition), events.ClassSubject(partition, events.ClassEnded), nil)
		})
	})
	attempts.Consume(s.log.Deliveries, layout.DeliverySubjects, ready)
	pulling.Wait()

	grace := time.AfterFunc(stopGrace, cutOff)
	defer grace.Stop()
	endings.Leave()
	attempts.Leave()
	s.client.CloseIdleConnections()
	// If the last answers are lost, the leases run out instead.
	_ = s.log.Conn.FlushTimeout(time.Second)
	return nil
}

const (
	// lease is how long a dead instance's jobs wait for another.
	lease = 5 * time.Second
	// outageWait spaces the tries of what NATS could not serve.
	outageWait = time.Second
)

// join takes part in one of the webhookers' two lines until ctx ends.
func (s *service) join(ctx context.Context, name string, size int, sort func(jobs.Job) (fair.Demand, bool), do func(jobs.Job) jobs.Answer) (*fair.Line, error) {
	return fair.Join(ctx, fair.Options{Log: s.log, Name: name, Worker: &jobs.Worker{Queue: jobs.Webhookers, Lease: lease}, Size: size, Sort: sort, Do: do})
}

// interrupted is the answer for work that an outage or a shutdown stopped.
func interrupted(ctx context.Context, missionID string, err error) jobs.Answer {
	if ctx.Err() != nil {
		return jobs.Later(0)
	}
	slog.Warn("a webhook waits for the log", "mission", missionID, "error", err)
	return jobs.Later(outageWait)
}
