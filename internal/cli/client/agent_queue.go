package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	pb "github.com/houston/houston/internal/gen/managev1"
)

// agentArgument names an agent after the command, or with the flag that the other commands have.
type agentArgument struct {
	Given string `arg:"" optional:"" name:"agent" help:"The agent's id or name."`
	Agent string `placeholder:"AGENT" help:"The same, as a flag."`
}

// Validate is called by kong.
func (a agentArgument) Validate() error {
	if (a.Given == "") == (a.Agent == "") {
		return errors.New("name one agent, after the command or with --agent")
	}
	return nil
}

func (a agentArgument) name() string { return cmp.Or(a.Given, a.Agent) }

type agentPause struct {
	manageFlags
	agentArgument
}

func (c *agentPause) Run(ctx context.Context) error {
	id, err := agentID(ctx, c.rest, c.name())
	if err != nil {
		return err
	}
	return call(ctx, c.api.Agents.PauseAgent, &pb.PauseAgentRequest{Id: id}, func(r *pb.PauseAgentResponse) error {
		return c.done(r.GetAgent(), "Paused %s: %s.", r.GetAgent().GetName(), describeLoad(r.GetAgent().GetQueue()))
	})
}

type agentResume struct {
	manageFlags
	agentArgument
}

func (c *agentResume) Run(ctx context.Context) error {
	id, err := agentID(ctx, c.rest, c.name())
	if err != nil {
		return err
	}
	return call(ctx, c.api.Agents.ResumeAgent, &pb.ResumeAgentRequest{Id: id}, func(r *pb.ResumeAgentResponse) error {
		return c.done(r.GetAgent(), "Resumed %s: %s.", r.GetAgent().GetName(), describeLoad(r.GetAgent().GetQueue()))
	})
}

// describeQueue is empty for a reply that says nothing of the queue.
func describeQueue(queue *pb.Queue) string {
	switch {
	case queue == nil:
		return ""
	case queue.GetPaused():
		return "paused, " + describeLoad(queue)
	}
	return describeLoad(queue)
}

func describeLoad(queue *pb.Queue) string {
	var parts []string
	if queue.GetRunning() > 0 {
		parts = append(parts, fmt.Sprint(queue.GetRunning(), " running"))
	}
	if queue.GetWaiting() > 0 {
		parts = append(parts, fmt.Sprint(queue.GetWaiting(), " queued"))
	}
	if queue.GetOldest() != nil {
		age := max(time.Since(queue.GetOldest().AsTime()), 0) // The server's clock may be ahead.
		parts = append(parts, fmt.Sprint("the oldest for ", age.Truncate(time.Second)))
	}
	return cmp.Or(strings.Join(parts, ", "), "idle")
}
