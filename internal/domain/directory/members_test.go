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
