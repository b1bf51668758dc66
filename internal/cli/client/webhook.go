package client

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/cli/manageclient"
	"github.com/houston/houston/internal/gen/webhooksv1"
)

type webhookCommands struct {
	Listen   webhookListen   `cmd:"" help:"Verify and print deliveries on this machine."`
	Attempts webhookAttempts `cmd:"" help:"List the attempts to deliver webhooks, oldest first."`
	Resend   webhookResend   `cmd:"" help:"Send a delivery again, or all that failed since some time."`
}

// webhookFlags say whose deliveries a command is about.
type webhookFlags struct {
	manageFlags
	Agent   string `placeholder:"AGENT" help:"The agent's id or name (default: all of yours)."`
	Mission string `arg:"" optional:"" help:"The mission's id."`
}

// agent is empty for all of the caller's.
func (f *webhookFlags) agent(ctx context.Context) (id string, err error) {
	if f.Agent == "" {
		return "", nil
	}
	return agentID(ctx, f.rest, f.Agent)
}

type webhookAttempts struct {
	webhookFlags
	Since pastTime `placeholder:"TIME" help:"Only since this time, such as 90m, 7d, 2026-07-12 or 2026-07-12T09:00:00Z."`
}

func (c *webhookAttempts) Run(ctx context.Context) error {
	agent, err := c.agent(ctx)
	if err != nil {
		return err
	}
	all := &webhooksv1.ListAttemptsResponse{}
	request := &webhooksv1.ListAttemptsRequest{AgentId: agent, MissionId: c.Mission, Since: c.Since.at, PageSize: 1000}
	for more := true; more; more = request.GetPageToken() != "" {
		page, err := manageclient.Call(ctx, c.api.Webhooks.ListAttempts, request)
		if err != nil {
			return err
		}
		all.Attempts, request.PageToken = append(all.Attempts, page.GetAttempts()...), page.GetNextPageToken()
	}
	rows := [][]string{{"TIME", "MISSION", "TURN", "ATTEMPT", "STATUS", "DURATION", "THEN", "ERROR"}}
	for _, listed := range all.GetAttempts() {
		attempt, delivery := listed.GetAttempt(), listed.GetDelivery()
		status, then := "-", "delivered"
		if attempt.GetStatus() != 0 {
			status = fmt.Sprint(attempt.GetStatus())
		}
		if due := delivery.GetDueAt(); due != nil {
			then = "retry at " + due.AsTime().Format("15:04:05Z")
		} else if delivery.GetLastError() != "" {
			then = "given up"
		}
		rows = append(rows, []string{
			attempt.GetTime().AsTime().Format(time.RFC3339), delivery.GetMissionId(), fmt.Sprint(delivery.GetTurn()), fmt.Sprint(delivery.GetAttempts()),
			status, attempt.GetDuration().AsDuration().Round(time.Millisecond).String(), then, attempt.GetError(),
		})
	}
	return c.table(all, rows)
}

type webhookResend struct {
	webhookFlags
	Turn        uint32   `placeholder:"N" help:"The mission's turn (default: its latest delivery)."`
	FailedSince pastTime `placeholder:"TIME" help:"Resend all that were given up since this time, such as 90m, 7d or 2026-07-12."`
}

// Validate is called by kong.
func (c *webhookResend) Validate() error {
	if (c.Mission == "") == (c.FailedSince.at == nil) || (c.Mission == "" && c.Turn != 0) {
		return errors.New("give either a mission's id, with --turn if you like, or --failed-since")
	}
	return nil
}

func (c *webhookResend) Run(ctx context.Context) error {
	agent, err := c.agent(ctx)
	if err != nil {
		return err
	}
	if c.Mission != "" {
		request := &webhooksv1.ResendRequest{AgentId: agent, MissionId: c.Mission, Turn: c.Turn}
		return call(ctx, c.api.Webhooks.Resend, request, func(r *webhooksv1.ResendResponse) error {
			return c.print(r, append([]*webhooksv1.Delivery{r.GetDelivery()}, r.GetOthers()...)...)
		})
	}
	all := &webhooksv1.ResendFailedResponse{}
	request := &webhooksv1.ResendFailedRequest{AgentId: agent, Since: c.FailedSince.at}
	for more := true; more; more = request.GetPageToken() != "" {
		page, err := manageclient.Call(ctx, c.api.Webhooks.ResendFailed, request)
		if err != nil && len(all.GetDeliveries()) > 0 {
			return fmt.Errorf("%w; %d were resent before that, so run the command again for the rest", err, len(all.GetDeliveries()))
		} else if err != nil {
			return err
		}
		all.Deliveries, request.PageToken = append(all.Deliveries, page.GetDeliveries()...), page.GetNextPageToken()
	}
	return c.print(all, all.GetDeliveries()...)
}

func (c *webhookResend) print(reply proto.Message, resent ...*webhooksv1.Delivery) error {
	if len(resent) == 0 {
		return c.done(reply, "Nothing to resend: no delivery stands given up since then.")
	}
	var rows [][]string
	for _, delivery := range resent {
		line := fmt.Sprintf("Resending %s of mission %s, turn %d", delivery.GetEvent(), delivery.GetMissionId(), delivery.GetTurn())
		if delivery.GetPushConfig() != 0 {
			line += ", as an A2A push notification"
		}
		rows = append(rows, []string{line + "."})
	}
	return c.table(reply, rows)
}

// pastTime is a flag that takes a duration back from now, a date or a time.
type pastTime struct{ at *timestamppb.Timestamp }

// UnmarshalText is called by kong.
func (p *pastTime) UnmarshalText(given []byte) error {
	text := strings.TrimSpace(string(given))
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
			p.at = timestamppb.New(at)
			return nil
		}
	}
	duration := strings.ToLower(text)
	if days, err := strconv.ParseUint(strings.TrimSuffix(duration, "d"), 10, 16); err == nil && strings.HasSuffix(duration, "d") {
		duration = fmt.Sprintf("%dh", 24*days)
	}
	ago, err := time.ParseDuration(duration)
	if err != nil || ago < 0 {
		return fmt.Errorf("%q is not a time; write how long ago, such as 90m or 7d, or 2026-07-12, or 2026-07-12T09:00:00Z", text)
	}
	p.at = timestamppb.New(time.Now().Add(-ago))
	return nil
}
