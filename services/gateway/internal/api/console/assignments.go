package console

func (c *console) assign(v *visit) (answer, error) {
	change, user := c.Directory.Assign, v.form.Get("assign")
	if user == "" {
		change, user = c.Directory.Unassign, v.form.Get("unassign")
	}
	agent, err := change(v.ctx, v.caller, v.agentID(), user)
	if err != nil || !agent.Manager {
		return answer{Location: v.org() + "/agents"}, err
	}
	members, err := c.Directory.Members(v.ctx, v.caller, "")
	return answer{Fragments: []fragment{fragmentOf("assignments", assignments(agent, members))}}, err
}
