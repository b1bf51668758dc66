// Package redeliver lists webhook deliveries and sends them again. They are read from their own
// log, not the index.
package redeliver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
)

const (
	defaultPage, largestPage = 100, 1000
	// resendPage bounds the appends, and so the time, of one call.
	resendPage = 100
)

var (
	errNoDelivery = refusal.New(http.StatusNotFound, "", "delivery not found: there is one for each ended turn of a mission that has a webhook or a push config")
	errAttempted  = refusal.New(http.StatusConflict, "", "the webhook has been sent in the meantime: look at how that went first")
)

// Desk holds no state of its own. Every method decides access through the directory.
type Desk struct {
	directory *directory.Directory
	log       *store.Log
}

// NewDesk makes a desk.
func NewDesk(dir *directory.Directory, log *store.Log) Desk { return Desk{directory: dir, log: log} }

// Read shows visit the records of a mission's webhook after a position, oldest first.
func (d Desk) Read(ctx context.Context, caller directory.Caller, agentID, missionID string, after uint64, visit func(deliveries.Entry)) error {
	key, _, err := d.visible(ctx, caller, agentID, missionID)
	if err != nil {
		return err
	}
	head, err := deliveries.Head(ctx, d.log, key)
	if errors.Is(err, stream.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = deliveries.Scan(ctx, d.log, key, time.Time{}, deliveries.Span{After: after, UpTo: head.Position}, func(entry deliveries.Entry) (bool, error) {
		if entry.GetDelivery().GetPushConfig() == 0 {
			visit(entry)
		}
		return true, nil
	})
	return err
}

// ListAttempts returns a page of attempts, oldest first.
func (d Desk) ListAttempts(ctx context.Context, caller directory.Caller, request *webhooksv1.ListAttemptsRequest) (*webhooksv1.ListAttemptsResponse, error) {
	size := min(int(request.GetPageSize()), largestPage)
	if size == 0 {
		size = defaultPage
	}
	response := &webhooksv1.ListAttemptsResponse{}
	var err error
	response.NextPageToken, err = d.scan(ctx, caller, request, request.GetMissionId(), func(entry deliveries.Entry) (bool, error) {
		if entry.GetAttempt() != nil {
			response.Attempts = append(response.Attempts, &webhooksv1.ListedAttempt{Attempt: entry.GetAttempt(), Delivery: shown(entry.Record)})
		}
		return len(response.GetAttempts()) < size, nil
	})
	return response, err
}

// Resend makes one turn's webhook and push notifications due now.
func (d Desk) Resend(ctx context.Context, caller directory.Caller, request *webhooksv1.ResendRequest) (*webhooksv1.ResendResponse, error) {
	if cleanID(request.GetMissionId()) == "" {
		return nil, refusal.Invalid("missing 'missionId'")
	}
	key, agents, err := d.visible(ctx, caller, request.GetAgentId(), request.GetMissionId())
	if err != nil {
		return nil, err
	}
	key.Turn = request.GetTurn()
	keys, err := deliveries.OfTurn(ctx, d.log, key)
	if err != nil {
		return nil, err
	}
	var resent []*webhooksv1.Delivery
	for _, key := range keys {
		if !agents[key.Agent] {
			continue
		}
		if record, err := d.resend(ctx, caller, key, 0); err != nil {
			return nil, err
		} else if record != nil {
			resent = append(resent, shown(record))
		}
	}
	if len(resent) == 0 {
		return nil, errNoDelivery
	}
	return &webhooksv1.ResendResponse{Delivery: resent[0], Others: resent[1:]}, nil
}

// ResendWebhook makes one attempt of a turn's webhook due now. It refuses an attempt that was made, so a repeat sends nothing.
func (d Desk) ResendWebhook(ctx context.Context, caller directory.Caller, agentID, missionID string, turn, attempt uint32) error {
	key, _, err := d.visible(ctx, caller, agentID, missionID)
	if err != nil {
		return err
	} else if key.Agent == "" || key.Mission == "" || turn == 0 {
		return errNoDelivery
	}
	key.Turn = turn
	record, err := d.resend(ctx, caller, key, attempt)
	if err == nil && record == nil {
		return errNoDelivery
	}
	return err
}

// resend gives the record that has a delivery due, or nil if it cannot be sent. An attempt of 0 is whichever comes next.
func (d Desk) resend(ctx context.Context, caller directory.Caller, key deliveries.Key, attempt uint32) (*webhooksv1.Record, error) {
	for {
		head, err := deliveries.Head(ctx, d.log, key)
		if err == nil {
			_, err = deliveries.Destination(ctx, d.log, head.Record)
		}
		switch {
		case errors.Is(err, stream.ErrNotFound), errors.Is(err, deliveries.ErrConfigDeleted):
			return nil, nil
		case err != nil || !head.Readable():
			return nil, err
		case attempt != 0 && head.GetDelivery().GetAttempts() >= attempt:
			return nil, errAttempted
		}
		next := deliveries.Resent(head.Record, caller.Actor(), time.Now())
		if next == nil {
			return head.Record, nil
		}
		if err := deliveries.Append(ctx, d.log, head.Position, next); !errors.Is(err, stream.ErrConflict) {
			return next, err
		}
	}
}

// ResendFailed makes a page of the deliveries that were given up due now.
func (d Desk) ResendFailed(ctx context.Context, caller directory.Caller, request *webhooksv1.ResendFailedRequest) (*webhooksv1.ResendFailedResponse, error) {
	if request.GetSince() == nil {
		return nil, refusal.Invalid("missing 'since': give a time such as 2026-07-12T09:00:00Z")
	}
	response, tried := &webhooksv1.ResendFailedResponse{}, 0
	var err error
	response.NextPageToken, err = d.scan(ctx, caller, request, "", func(entry deliveries.Entry) (bool, error) {
		if entry.GetDelivery().GetLastError() == "" {
			return true, nil
		}
		tried++
		if _, err := deliveries.Destination(ctx, d.log, entry.Record); errors.Is(err, deliveries.ErrConfigDeleted) {
			return tried < resendPage, nil
		} else if err != nil {
			return false, err
		}
		next := deliveries.Resent(entry.Record, caller.Actor(), time.Now())
		// A conflict means that this delivery has been resent since it was given up.
		if err := deliveries.Append(ctx, d.log, entry.Position, next); err == nil {
			response.Deliveries = append(response.Deliveries, shown(next))
		} else if !errors.Is(err, stream.ErrConflict) {
			return false, err
		}
		return tried < resendPage, nil
	})
	return response, err
}

type pagedRequest interface {
	GetAgentId() string
	GetSince() *timestamppb.Timestamp
	GetPageToken() string
}

// scan shows visit one page of the records that the caller may see, and returns the next one's token.
func (d Desk) scan(ctx context.Context, caller directory.Caller, request pagedRequest, missionID string, visit func(deliveries.Entry) (bool, error)) (string, error) {
	key, agents, err := d.visible(ctx, caller, request.GetAgentId(), missionID)
	if err != nil {
		return "", err
	}
	span, err := d.readToken(ctx, request.GetPageToken())
	if err != nil {
		return "", err
	}
	span, err = deliveries.Scan(ctx, d.log, key, request.GetSince().AsTime(), span, func(entry deliveries.Entry) (bool, error) {
		if !agents[entry.GetDelivery().GetAgentId()] {
			return true, nil
		}
		return visit(entry)
	})
	return token(span), err
}

// visible is the key for ids that may be empty, and the agents under it that the caller sees.
func (d Desk) visible(ctx context.Context, caller directory.Caller, agentID, missionID string) (deliveries.Key, map[string]bool, error) {
	key := deliveries.Key{Org: caller.OrgID, Agent: cleanID(agentID), Mission: cleanID(missionID)}
	if key.Mission != "" && !ids.Valid(key.Mission, ids.Long) {
		return key, nil, refusal.ErrMissionNotFound
	}
	if key.Agent != "" {
		_, err := d.directory.Agent(ctx, caller, key.Agent)
		return key, map[string]bool{key.Agent: true}, err
	}
	agents, err := d.directory.Agents(ctx, caller)
	seen := map[string]bool{}
	for _, agent := range agents {
		seen[agent.Log.ID] = true
	}
	return key, seen, err
}

// shown cuts a record's times to the precision of the rest of the API, and returns its delivery.
func shown(record *webhooksv1.Record) *webhooksv1.Delivery {
	delivery := record.GetDelivery()
	for _, at := range []*timestamppb.Timestamp{record.GetAttempt().GetTime(), delivery.GetDueAt(), delivery.GetDeliveredAt()} {
		if at != nil {
			at.Nanos -= at.GetNanos() % int32(time.Millisecond)
		}
	}
	return delivery
}

func cleanID(id string) string { return strings.ToLower(strings.TrimSpace(id)) }

func token(span deliveries.Span) string {
	if span == (deliveries.Span{}) {
		return ""
	}
	return fmt.Sprintf("%d-%d", span.After, span.UpTo)
}

var errToken = refusal.Invalid("invalid 'pageToken': pass the last reply's 'nextPageToken' as it is")

func (d Desk) readToken(ctx context.Context, text string) (span deliveries.Span, err error) {
	_, _ = fmt.Sscanf(text, "%d-%d", &span.After, &span.UpTo) // What does not parse does not come out the same.
	if token(span) != text {
		return span, errToken
	} else if text == "" {
		return span, nil
	}
	// A read would wait for a position that the log has not reached.
	end, err := d.log.Deliveries.End(ctx)
	if err == nil && end < span.UpTo {
		if end, err = d.log.Deliveries.SettledEnd(ctx); err == nil && end < span.UpTo {
			return span, errToken
		}
	}
	return span, err
}
