// Package webhooker delivers a webhook for each ended turn of a mission that has one.
//
// It works two queues, which any number of instances share. From the agents' logs it takes each
// ending, and opens a delivery. From the log of deliveries it takes each record that is due, and
// makes an attempt. Either way a job is acknowledged only once the record that follows it is stored.
package webhooker

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/deliveries"
	"github.com/houston/houston/internal/egress"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/ops"
	"github.com/houston/houston/internal/seal"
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
	ctx, finish := s.log.WhileCurrent(ctx)
	defer finish(&err)
	leave, err := ops.Announce(ctx, ops.Service{Name: ops.Webhooker, Log: s.log})
	if err != nil {
		return err
	}
	defer leave()
	s.run(ctx, options.Ready)
	return nil
}

type service struct {
	log      *eventlog.Log
	keys     *eventlog.Keys
	client   *http.Client
	schedule []time.Duration
	now      func() time.Time

	held  held
	slots *slots
	// Spilled endings have a lane of their own, so that they hold up no ordinary one.
	smallLane, largeLane chan struct{}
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
	log, err := eventlog.Open(ctx, options.NATS)
	if err != nil {
		return nil, err
	}
	keys, err := log.Keys(ctx, key)
	return &service{
		log:       log,
		keys:      keys,
		client:    guard.Client(),
		schedule:  file.Webhooks.RetrySchedule,
		now:       time.Now,
		slots:     newSlots(),
		smallLane: make(chan struct{}, smallOpenings),
		largeLane: make(chan struct{}, largeOpenings),
	}, err
}

func (s *service) run(ctx context.Context, ready func()) {
	working, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer cutOff()
	var keeper, pulling sync.WaitGroup
	keeper.Go(func() { s.held.keep(working) })
	pulling.Go(func() {
		s.log.EachPartition(ctx, func(partition int) {
			endings := eventlog.ClassSubject(partition, events.ClassEnded)
			consume(ctx, s.log.Partition(partition), endings, nil, func(job eventlog.Job) { s.takeEnding(ctx, job) })
		})
	})
	consume(ctx, s.log.Deliveries, deliveries.AllSubjects, ready, func(job eventlog.Job) { s.takeRecord(ctx, working, job) })
	pulling.Wait()

	grace := time.AfterFunc(stopGrace, cutOff)
	defer grace.Stop()
	s.held.running.Wait()
	cutOff()
	keeper.Wait()
	s.client.CloseIdleConnections()
	// If the last answers are lost, the leases run out instead.
	_ = s.log.Conn().FlushTimeout(time.Second)
}
