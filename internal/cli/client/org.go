package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/houston/houston/internal/cli/agentfile"
	pb "github.com/houston/houston/internal/gen/managev1"
)

type orgCommands struct {
	Create       orgCreate       `cmd:"" help:"Create a team that you own."`
	List         orgList         `cmd:"" help:"List your organizations."`
	Show         orgShow         `cmd:"" help:"Show an organization."`
	Change       orgChange       `cmd:"" help:"Rename an organization."`
	Remove       orgRemove       `cmd:"" help:"Remove a team and its agents for good."`
	Members      orgMembers      `cmd:"" help:"List the members."`
	AddMember    orgAddMember    `cmd:"" help:"Add a member."`
	SetRole      orgSetRole      `cmd:"" help:"Change a member's role."`
	RemoveMember orgRemoveMember `cmd:"" help:"Remove a member, or leave."`
	SetLimit     orgSetLimit     `cmd:"" help:"Limit the turns that an organization starts. For the operator."`
	ClearLimit   orgClearLimit   `cmd:"" help:"Lift the limit. For the operator."`
	SetBudget    orgSetBudget    `cmd:"" help:"Limit what an organization spends on models. For the operator."`
	ClearBudget  orgClearBudget  `cmd:"" help:"Lift the budget. For the operator."`
}

// orgFlags name an organization in the request, without acting in it: the operator may be no member.
type orgFlags struct{ manageFlags }

// AfterApply is called by kong, before the command runs.
func (f *orgFlags) AfterApply() error { return f.actIn("") }

// namedOrgFlags are for commands where the personal organization would be a poor guess.
type namedOrgFlags struct{ orgFlags }

// Validate is called by kong.
func (f *namedOrgFlags) Validate() error {
	if strings.TrimSpace(f.Org) == "" {
		return errors.New("name the organization with --org ID; `houston org list` shows yours")
	}
	return nil
}

type orgCreate struct {
	orgFlags
	Name string `required:"" placeholder:"NAME" help:"The team's name."`
	ID   string `placeholder:"ID" help:"An id that clients already use (default: a new one)."`
}

func (c *orgCreate) Run(ctx context.Context) error {
	return call(ctx, c.api.Orgs.CreateOrg, &pb.CreateOrgRequest{Name: c.Name, Id: c.ID}, func(r *pb.CreateOrgResponse) error { return c.showOrg(r.GetOrg()) })
}

type orgList struct {
	orgFlags
	All bool `help:"List everyone's. For the operator."`
}

func (c *orgList) Run(ctx context.Context) error {
	return call(ctx, c.api.Orgs.ListOrgs, &pb.ListOrgsRequest{All: c.All}, func(r *pb.ListOrgsResponse) error {
		rows := [][]string{{"ID", "NAME", "KIND", "YOUR ROLE", "MESSAGE LIMIT", "BUDGET"}}
		for _, org := range r.GetOrgs() {
			rows = append(rows, []string{org.GetId(), org.GetName(), orgKind(org), org.GetRole(), orgLimit(org), orgBudget(org)})
		}
		return c.table(r, rows)
	})
}

type orgShow struct{ orgFlags }

func (c *orgShow) Run(ctx context.Context) error {
	return call(ctx, c.api.Orgs.GetOrg, &pb.GetOrgRequest{OrgId: c.Org}, func(r *pb.GetOrgResponse) error { return c.showOrg(r.GetOrg()) })
}

type orgChange struct {
	orgFlags
	Name string `required:"" placeholder:"NAME" help:"The new name."`
}

func (c *orgChange) Run(ctx context.Context) error {
	return call(ctx, c.api.Orgs.UpdateOrg, &pb.UpdateOrgRequest{OrgId: c.Org, Name: c.Name}, func(r *pb.UpdateOrgResponse) error { return c.showOrg(r.GetOrg()) })
}

type orgRemove struct{ namedOrgFlags }

func (c *orgRemove) Run(ctx context.Context) error {
	return call(ctx, c.api.Orgs.RemoveOrg, &pb.RemoveOrgRequest{OrgId: c.Org}, func(r *pb.RemoveOrgResponse) error {
		return c.done(r, "Removed organization %s.", c.Org)
	})
}

type orgMembers struct{ orgFlags }

func (c *orgMembers) Run(ctx context.Context) error {
	return call(ctx, c.api.Orgs.ListMembers, &pb.ListMembersRequest{OrgId: c.Org}, func(r *pb.ListMembersResponse) error {
		rows := [][]string{{"USER", "EMAIL", "ROLE"}}
		for _, member := range r.GetMembers() {
			rows = append(rows, []string{member.GetUserId(), member.GetEmail(), member.GetRole()})
		}
		return c.table(r, rows)
	})
}

type memberFlags struct {
	namedOrgFlags
	userFlag
	Role string `required:"" placeholder:"ROLE" help:"owner, admin or user."`
}

func (c *memberFlags) report(member *pb.Member) error {
	return c.done(member, "User %s has the role %s in %s.", member.GetUserId(), member.GetRole(), c.Org)
}

type orgAddMember struct{ memberFlags }

func (c *orgAddMember) Run(ctx context.Context) error {
	return call(ctx, c.api.Orgs.AddMember, &pb.AddMemberRequest{OrgId: c.Org, UserId: c.User, Role: c.Role}, func(r *pb.AddMemberResponse) error {
		return c.report(r.GetMember())
	})
}

type orgSetRole struct {
	memberFlags
	From string `placeholder:"ROLE" help:"Change it only if it is still this."`
}

func (c *orgSetRole) Run(ctx context.Context) error {
	return call(ctx, c.api.Orgs.SetMember, &pb.SetMemberRequest{OrgId: c.Org, UserId: c.User, Role: c.Role, ExpectedRole: c.From}, func(r *pb.SetMemberResponse) error {
		return c.report(r.GetMember())
	})
}

type orgRemoveMember struct {
	namedOrgFlags
	userFlag
}

func (c *orgRemoveMember) Run(ctx context.Context) error {
	return call(ctx, c.api.Orgs.RemoveMember, &pb.RemoveMemberRequest{OrgId: c.Org, UserId: c.User}, func(r *pb.RemoveMemberResponse) error {
		return c.done(r, "Removed user %s from %s.", c.User, c.Org)
	})
}

type orgSetLimit struct {
	namedOrgFlags
	Messages int32  `required:"" placeholder:"N" help:"Turns that it may start. 0 allows none."`
	Per      string `required:"" placeholder:"day|week|month" help:"The window, in UTC. Weeks begin on Monday."`
}

func (c *orgSetLimit) Run(ctx context.Context) error {
	return c.setLimit(ctx, &pb.MessageLimit{Messages: c.Messages, Per: c.Per})
}

type orgClearLimit struct{ namedOrgFlags }

func (c *orgClearLimit) Run(ctx context.Context) error { return c.setLimit(ctx, nil) }

func (f *orgFlags) setLimit(ctx context.Context, limit *pb.MessageLimit) error {
	return call(ctx, f.api.Orgs.SetLimit, &pb.SetLimitRequest{OrgId: f.Org, Limit: limit}, func(r *pb.SetLimitResponse) error { return f.showOrg(r.GetOrg()) })
}

func (f *orgFlags) showOrg(org *pb.Org) error {
	return f.show(org,
		[]string{"id", org.GetId()}, []string{"name", org.GetName()}, []string{"kind", orgKind(org)},
		[]string{"your role", org.GetRole()}, []string{"message limit", orgLimit(org)}, []string{"budget", orgBudget(org)}, []string{"created", day(org.GetCreatedAt())})
}

func orgKind(org *pb.Org) string {
	if org.GetPersonal() {
		return "personal"
	}
	return "team"
}

func orgBudget(org *pb.Org) string { return cmp.Or(agentfile.BudgetInWords(org.GetBudget()), "none") }

func orgLimit(org *pb.Org) string {
	if limit := org.GetLimit(); limit != nil {
		return fmt.Sprintf("%d a %s", limit.GetMessages(), limit.GetPer())
	}
	return "none"
}
