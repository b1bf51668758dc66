package missions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// Signal is news from outside, for a turn that waits for it or will.
type Signal struct {
	Name string
	// Payload is any JSON value. None stands for null.
	Payload json.RawMessage
	// IdempotencyKey may be empty.
	IdempotencyKey string
	// Ends, unless it is 0, is the seq of a suspension. The signal is then refused unless it is the one that ends that wait.
	Ends uint32
}

var errWaitOver = refusal.New(http.StatusConflict, "", "the mission no longer waits for this signal, so it was not sent: look at what it does now")

// signalRequest is a signal as it is stored and compared.
type signalRequest struct{ Name, Payload string }

func (given Signal) tidied() (r signalRequest, err error) {
	if r.Name, err = events.SignalName(given.Name); err != nil {
		return r, refusal.Invalid("%v", err)
	}
	var payload bytes.Buffer
	if len(given.Payload) > 0 && (json.Compact(&payload, given.Payload) != nil || !utf8.Valid(given.Payload)) {
		return r, refusal.Invalid("a signal's body must be JSON in UTF-8")
	}
	r.Payload = cmp.Or(payload.String(), "null")
	return r, nil
}

// Signal returns once the signal is on disk, where it stays until a turn of the mission waits for its name.
func (s *Service) Signal(ctx context.Context, caller directory.Caller, agentID, missionID string, signal Signal) (api.Mission, error) {
	if caller.Scoped() { // A signal speaks for a system that the agent trusts, such as a payment's.
		return api.Mission{}, refusal.ErrScopedToken
	}
	agent, err := s.directory.Agent(ctx, caller, agentID)
	if err != nil {
		return api.Mission{}, err
	}
	request, err := signal.tidied()
	if err != nil {
		return api.Mission{}, err
	}
	signaled := &eventsv1.Signaled{Name: request.Name, Payload: request.Payload}
	if key := strings.TrimSpace(signal.IdempotencyKey); key != "" {
		// Each mission has keys of its own, so that one piece of news can go to many under its id.
		signaled.Idempotency = once(s, caller.UserID+"\x00signal "+missionID+key, request)
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	// The guard does not cover the ending of a turn that ran, which a client may have seen.
	row, err := s.read.FreshRow(ctx, agent.Log, missionID)
	if err != nil {
		return api.Mission{}, err
	}
	mission, err := s.show(ctx, agent.Log, row)
	if err != nil {
		return api.Mission{}, err
	}
	tracing.Current(ctx).About(missionID, uint32(mission.Turn))
	_, err = s.desk.Write(ctx, agent.Log, inbox.Request{Decide: func(r *inbox.Round) error {
		if _, _, err := refuseRepeat(r, signaled.GetIdempotency()); err != nil {
			return err
		}
		row, err := r.Row(missionID)
		if err := cmp.Or(err, signal.checkWait(row), refuseSignal(row), s.log.Admit(len(request.Payload))); err != nil {
			return err
		}
		return r.Note(events.Note{MissionID: missionID, Actor: caller.Actor(), Note: &eventsv1.Event{Body: &eventsv1.Event_Signaled{Signaled: signaled}}})
	}})
	if errors.Is(err, errRepeated) {
		err = nil
	}
	return mission, err
}

// checkWait keeps a signal that was meant for one wait from being stored for a later one.
func (given Signal) checkWait(row index.Mission) error {
	if given.Ends != 0 && (!row.Suspended() || row.Last().LastSeq != given.Ends || row.Signal() != 0 || row.Waking() != 0) {
		return errWaitOver
	}
	return nil
}

func refuseSignal(row index.Mission) error {
	switch {
	case row.ID == "":
		return refusal.ErrMissionNotFound
	case !row.Status.Active() && !row.MayWait():
		return refusal.ErrMissionFinished
	case row.UnreadSignals() >= events.MaxSignals:
		return refusal.QueueFull("the mission has %d signals that it has not read: send this one once it has read some", events.MaxSignals)
	}
	return nil
}
