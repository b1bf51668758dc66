package console

import "github.com/houston/houston/internal/domain/directory"

func (c *console) assign(v *visit) (answer, error) {
	change, user, done := c.Directory.Assign, v.form.Get("assign"), "Assigned."
	if user == "" {
		change, user, done = c.Directory.Unassign, v.form.Get("unassign"), "Unassigned."
	}
	agent, err := change(v.ctx, v.caller, v.agentID(), user)
	if isGone(err) {
		agent, err = c.Directory.LatestAgent(v.ctx, v.caller, v.agentID())
	}
	if err != nil || !agent.Manager {
		return answer{Location: v.org() + "/agents", Notice: "You are no longer assigned to " + agent.Name + "."}, err
	}
	members, err := c.Directory.Members(v.ctx, v.caller, "")
	return answer{Fragments: []fragment{fragmentOf("assignments", assignments(agent, members))}, Notice: done}, err
}

// costOfUnassigning is for someone with a role who is about to unassign themselves.
func costOfUnassigning(role string) string {
	if role == directory.RoleOwner {
		return "You can still open it for as long as you are an owner."
	}
	return "You lose it and its missions at once, and cannot undo this yourself."
}
