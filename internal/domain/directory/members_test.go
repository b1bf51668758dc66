package directory_test

import (
	"slices"
	"testing"

	"github.com/houston/houston/internal/domain/directory"
)

func TestStaleChangeOfMembersUndoesNothing(t *testing.T) {
	w := single(t)
	owner := w.user()
	org := w.team(owner)
	partner, gone := w.member(owner, org, "owner"), w.member(owner, org, "user")
	w.ok(w.b.RemoveMember(w.ctx, partner.Caller, org, gone.UserID))

	before := w.head()
	w.refused(errOf(w.a.SetMember(w.ctx, owner.Caller, org, gone.UserID, "admin", "")), "404 member not found")
	w.refused(errOf(w.a.AddMember(w.ctx, owner.Caller, org, partner.UserID, "user")), "409 already_exists the user is already a member, with the role owner")
	w.refused(errOf(w.a.SetMember(w.ctx, owner.Caller, org, partner.UserID, "admin", "user")), "409 the member's role is now owner")
	if w.head() != before {
		t.Error("a refusal stored an event")
	}

	for range 2 { // A repeat, as after a lost answer, succeeds.
		must(w.a.SetMember(w.ctx, owner.Caller, org, partner.UserID, "admin", "Owner"))
	}
	members := must(w.b.Members(w.ctx, owner.Caller, org))
	if len(members) != 2 || !slices.ContainsFunc(members, func(m directory.Member) bool { return m.UserID == partner.UserID && m.Role == "admin" }) {
		t.Errorf("got %+v", members)
	}
}

func TestAMemberIsNamedByAnEmailAsItIsPasted(t *testing.T) {
	w := single(t)
	owner := w.user()
	org := w.team(owner)
	admin := w.member(owner, org, "admin")
	user, _, err := w.a.CreateUser(w.ctx, w.operator.Caller, "billing@example.com")
	w.ok(err)
	for _, pasted := range []string{
		"\u00a0Billing@Example.COM \n", "Billing <billing@example.com>", "Desk, Billing (EU) <billing@example.com>; ",
		`"billing@example.com" <billing@example.com>`, "mailto:billing@example.com",
	} {
		if member, err := w.b.AddMember(w.ctx, owner.Caller, org, pasted, "user"); err != nil || member.UserID != user.ID {
			t.Errorf("%q: got %+v and %v", pasted, member, err)
		}
	}
	for _, pasted := range []string{"billing@", "sales@example.com, Billing <billing@example.com>", "Billing <billing@example.com>, Sales <sales@example.com>"} {
		w.refused(errOf(w.a.AddMember(w.ctx, owner.Caller, org, pasted, "user")), "400 that is not one email address")
	}
	w.refused(errOf(w.a.AddMember(w.ctx, owner.Caller, org, "sales@example.com", "user")), "404 nobody has an account with the email sales@example.com")
	w.refused(errOf(w.a.AddMember(w.ctx, owner.Caller, org, "billing", "user")), "404 that is neither an email nor a user's id")
	must(w.a.SetMember(w.ctx, owner.Caller, org, "billing@example.com", "admin", "user"))
	w.ok(w.a.RemoveMember(w.ctx, owner.Caller, org, "billing@example.com"))

	// Only an owner who adds someone learns that they have an account.
	for _, email := range []string{"billing@example.com", "sales@example.com"} {
		w.refused(errOf(w.a.AddMember(w.ctx, admin.Caller, org, email, "user")), "403 only an owner")
		w.refused(errOf(w.a.AddMember(w.ctx, owner.Caller, "", email, "user")), "409 a personal organization")
		w.refused(errOf(w.a.AddMember(w.ctx, owner.Caller, org, email, "chief")), "400 invalid 'role'")
		w.refused(errOf(w.a.SetMember(w.ctx, owner.Caller, org, email, "user", "")), "404 member not found")
		w.refused(w.a.RemoveMember(w.ctx, owner.Caller, org, email), "404 member not found")
	}
}

func TestOnlyTheOperatorFindsAnotherUserByEmail(t *testing.T) {
	w := single(t)
	other := w.user()
	user, _, err := w.a.CreateUser(w.ctx, w.operator.Caller, "billing@example.com")
	w.ok(err)
	if found := must(w.a.User(w.ctx, w.operator.Caller, " Billing@example.com")); found.ID != user.ID {
		t.Errorf("got %+v", found)
	}
	w.refused(errOf(w.a.User(w.ctx, w.operator.Caller, "sales@example.com")), "404 nobody has an account")
	w.refused(errOf(w.a.User(w.ctx, w.operator.Caller, "billing@")), "400 that is not one email address")
	for _, email := range []string{"billing@example.com", "sales@example.com"} {
		w.refused(errOf(w.a.User(w.ctx, other.Caller, email)), "403")
	}
}
