package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// silence is how long a worker may be unheard before it is dismissed.
const silence = 300 * time.Millisecond

// write is a worker's. Each text is to become one event, and the last write ends the turn.
type write struct {
	session string
	number  uint32
	texts   []string
	last    bool
	// stored is closed once a runner says so.
	stored chan struct{}
}

// door has the writes that have reached an attempt.
type door struct {
	writes []write
	knock  bell
}

// standIn is a model of the runtime in package worker. The product's [pools.Session] decides what is stored.
func (a *attempt) standIn() (events.Command, error) {
	for {
		if a.session.ID == "" {
			id := ids.New(ids.Short)
			a.session.Begin(id)
			a.outside.Go(func() { a.work(a.job, id) })
		}
		w, heard := a.hear()
		if !heard {
			if a.session.Lost+1 >= events.MaxRunners {
				return events.End{Lease: a.lease, Status: eventsv1.Status_STATUS_FAILED, Error: "gave up"}, nil
			}
			dismissed := &eventsv1.Dismissed{Session: a.session.ID, Lost: true}
			if err := a.record(&eventsv1.Event{Body: &eventsv1.Event_Dismissed{Dismissed: dismissed}}); err != nil {
				return nil, err
			}
			continue
		}
		switch a.session.Take(w.session, w.number) {
		case pools.Foreign:
			continue
		case pools.Taken:
			for _, text := range w.texts {
				if mark := a.session.Next(); mark != nil {
					if err := a.record(&eventsv1.Event{Mark: mark, Body: &eventsv1.Event_Text{Text: text}}); err != nil {
						return nil, err
					}
				}
			}
			if w.last {
				return events.End{Lease: a.lease, Status: eventsv1.Status_STATUS_COMPLETED, Result: a.signature()}, nil
			} else if err := a.flush(); err != nil {
				return nil, err
			} else if a.chance(0.05) {
				return events.Release{Lease: a.lease}, nil // The runner is told to stop, before it has answered.
			}
		}
		if !closed(w.stored) && !a.fault("lost answer") {
			close(w.stored)
		}
	}
}

func (a *attempt) hear() (_ write, heard bool) {
	ctx, cancel := context.WithTimeout(a.life, silence)
	defer cancel()
	if len(a.door.writes) == 0 && !a.Await(ctx, a.door.knock.next()) {
		return write{}, false
	}
	w := a.door.writes[0]
	a.door.writes = a.door.writes[1:]
	return w, true
}

// work is a worker in one session. It sends each write until it is answered, and is never told that it was dismissed.
func (w *world) work(j *job, session string) {
	var writes []write
	var all []string
	for number := range uint32(1 + w.random.IntN(3)) {
		next := write{session: session, number: number + 1, stored: make(chan struct{})}
		for part := range 1 + w.random.IntN(3) {
			next.texts = append(next.texts, fmt.Sprint(session, " ", number+1, ".", part+1))
		}
		writes, all = append(writes, next), append(all, next.texts...)
	}
	writes[len(writes)-1].last = true
	w.judge.expectOf(session, all)
	for _, next := range writes {
		if w.rarely("dead worker") || (w.rarely("silent worker") && !w.outside.sleep(3*silence)) {
			return
		}
		for tries := 0; !closed(next.stored); tries++ {
			if j.done || tries == 20 || w.outside.dead() {
				return
			}
			for w.relay(j, next, 3*time.Millisecond); w.chance(0.15); {
				w.relay(j, next, 60*time.Millisecond)
			}
			ctx, cancel := context.WithTimeout(w.outside.life, silence/4)
			w.outside.Await(ctx, next.stored)
			cancel()
		}
		w.judge.acknowledgedOf(session, next.texts)
	}
}

// relay stands for a gateway, which passes a write to all who think that they hold the turn.
func (w *world) relay(j *job, sent write, delay time.Duration) {
	w.outside.Go(func() {
		if !w.outside.sleep(delay) || w.fault("lost write") {
			return
		}
		for _, a := range slices.Clone(j.attempts) {
			a.door.writes = append(a.door.writes, sent)
			a.door.knock.ring()
		}
	})
}
