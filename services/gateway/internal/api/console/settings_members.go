package console

import (
	"cmp"
	"net/http"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
)

// Each of these answers with one member's row alone, since another may hold a role that is not saved yet.

var roles = []string{directory.RoleUser, directory.RoleAdmin, directory.RoleOwner}

var errOtherRole = refusal.New(http.StatusConflict, directory.CodeTaken, "they are a member already, with another role: change it in the list")

func (c *console) addMember(v *visit) (answer, error) {
	org, err := c.Directory.Org(v.ctx, v.caller, "")
	if err != nil {
		return answer{}, err
	}
	member, err := c.Directory.AddMember(v.ctx, v.caller, "", v.form.Get("user"), v.form.Get("role"))
	if isTaken(err) {
		err = errOtherRole
	}
	return showMember(org, member, "Added "+nameOf(member.Email)+" as "+aRole(member.Role)+"."), err
}

func (c *console) setRole(v *visit) (answer, error) {
	org, err := c.Directory.Org(v.ctx, v.caller, "")
	if err != nil {
		return answer{}, err
	}
	user, role := v.r.PathValue("user"), v.form.Get("role")
	ownRole := answer{Location: v.org() + "/settings", Notice: "You are now " + aRole(role) + "."}
	if user == v.caller.UserID && role == org.Role { // Who has stepped down may not even repeat that.
		return ownRole, nil
	}
	member, err := c.Directory.SetMember(v.ctx, v.caller, "", user, role, v.form.Get("shown"))
	if member.Self {
		return ownRole, err
	}
	return showMember(org, member, nameOf(member.Email)+" is now "+aRole(member.Role)+"."), err
}

func (c *console) removeMember(v *visit) (answer, error) {
	user := v.r.PathValue("user")
	answered := answer{Fragments: []fragment{{ID: memberID(user)}}, Notice: "The member is removed."}
	if user == v.caller.UserID {
		answered = answer{Location: root, Notice: "You have left the team."}
	}
	if err := c.Directory.RemoveMember(v.ctx, v.caller, "", user); !isGone(err) {
		return answered, err
	}
	return answered, nil
}

func showMember(org directory.Org, member directory.Member, notice string) answer {
	row := fragmentOf(memberID(member.UserID), memberRow(org, member))
	row.Parent = "members"
	return answer{Fragments: []fragment{row}, Notice: notice}
}

func memberID(userID string) string { return "member-" + userID }

// managesMembers chooses what the page offers. The directory decides what is done.
func managesMembers(org directory.Org) bool { return org.Role == directory.RoleOwner && !org.Personal }

// nameOf is for people. Only the operator can be without an email.
func nameOf(email string) string { return cmp.Or(email, "Operator") }

func roleName(role string) string {
	if role == directory.RoleUser {
		return "Member"
	}
	return capital(role)
}

func aRole(role string) string {
	if role == directory.RoleUser {
		return "a member"
	}
	return "an " + role
}
