package directory

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
)

var (
	errLastOwner = against("this is the last owner: make another member an owner first")
	errNoMember  = refusal.New(http.StatusNotFound, "", "member not found: the user was removed, or never added")
)

// Member is a user's place in an organization.
type Member struct {
	UserID, Email, Role string
	// Self says that this is the caller.
	Self bool
}

// Members lists an organization's members by email, for any of them and for the operator.
func (d *Directory) Members(ctx context.Context, caller Caller, orgID string) (members []Member, err error) {
	err = d.inspect(ctx, caller, func(s *state) error {
		org, err := s.org(caller, orgID)
		for id, role := range org.GetMembers() {
			members = append(members, Member{UserID: id, Email: s.users[id].GetEmail(), Role: role, Self: id == caller.UserID})
		}
		return err
	})
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Email, b.Email) })
	return members, err
}

// AddMember adds a user to a team. It is safe to repeat, but changes no member's role. Here and below,
// a user is an id or an email. Only this tells whether an email has an account, and only by adding its user.
func (d *Directory) AddMember(ctx context.Context, caller Caller, orgID, user, role string) (Member, error) {
	return d.putMember(ctx, caller, orgID, user, role, "member.add", func(before string) error {
		if before != "" && before != fold(role) {
			return taken("the user is already a member, with the role " + before + ": to change that, set their role")
		}
		return nil
	})
}

// SetMember changes a member's role, and adds nobody. If expected is set, it is refused unless that,
// or the new role, is the one that the member has.
func (d *Directory) SetMember(ctx context.Context, caller Caller, orgID, user, role, expected string) (Member, error) {
	return d.putMember(ctx, caller, orgID, user, role, "member.set", func(before string) error {
		switch expected := fold(expected); {
		case before == "":
			return errNoMember
		case expected != "" && before != expected && before != fold(role):
			return against("the member's role is now %s: look again before you change it", before)
		}
		return nil
	})
}

// putMember stores a role if allowed agrees, given the one that the user has. For owners; and for
// the operator while the team has no owner, which only damage to its record brings about.
func (d *Directory) putMember(ctx context.Context, caller Caller, orgID, user, role, action string, allowed func(before string) error) (member Member, err error) {
	var f form
	named, role := f.user(user), f.oneOf("role", role, RoleOwner, RoleAdmin, RoleUser)
	_, err = d.changeOrg(ctx, caller, orgID, action, func(s *state, org *controlv1.Org) error {
		userID := s.idOf(named)
		before := org.GetMembers()[userID]
		mending := caller.UserID == s.operator && owners(org) == 0
		switch refused := allowed(before); {
		case !mending && onlyOwner(caller, org) != nil:
			return errNotOwner
		case f.err != nil:
			return f.err
		case org.GetPersonal():
			return against("a personal organization takes no other members: create a team")
		case refused != nil:
			return refused
		case before == "" && len(org.GetMembers()) >= maxMembers:
			return against("an organization may have %d members: remove one first", maxMembers)
		case s.users[userID] == nil:
			return named.unknown()
		case role != RoleOwner && lastOwner(org, userID):
			return errLastOwner
		case role == RoleOwner && before != RoleOwner && userID == s.operator && !mending:
			// Whatever the operator owns may spend the operator's money.
			return forbidden("the operator cannot be made an owner, since that would open every provider, program and MCP server " +
				"to this organization: ask the operator to list it under `orgs:` instead")
		}
		if org.Members == nil {
			org.Members = map[string]string{}
		}
		org.Members[userID] = role
		member = Member{UserID: userID, Email: s.users[userID].GetEmail(), Role: role, Self: userID == caller.UserID}
		return nil
	})
	return member, err
}

// RemoveMember takes a user out of a team, with their assignments. Owners may remove anyone,
// and anyone may leave, but for the last owner.
func (d *Directory) RemoveMember(ctx context.Context, caller Caller, orgID, user string) error {
	var f form
	named := f.user(user)
	_, err := d.changeOrg(ctx, caller, orgID, "member.remove", func(s *state, org *controlv1.Org) error {
		userID := s.idOf(named)
		switch {
		case userID != caller.UserID && onlyOwner(caller, org) != nil:
			return errNotOwner
		case f.err != nil:
			return f.err
		case org.GetMembers()[userID] == "":
			return errNoMember
		case lastOwner(org, userID):
			return errLastOwner
		}
		delete(org.Members, userID)
		return nil
	})
	return err
}

func owners(org *controlv1.Org) (count int) {
	for _, role := range org.GetMembers() {
		if role == RoleOwner {
			count++
		}
	}
	return count
}

func lastOwner(org *controlv1.Org, userID string) bool {
	return org.GetMembers()[userID] == RoleOwner && owners(org) == 1
}
