package client

import (
	"context"

	"github.com/houston/houston/internal/cli/output"
	pb "github.com/houston/houston/internal/gen/managev1"
)

type userCommands struct {
	Create userCreate `cmd:"" help:"Create a user and print their account token. For the operator."`
	List   userList   `cmd:"" help:"List all users. For the operator."`
	Show   userShow   `cmd:"" help:"Show yourself. The operator may show anyone."`
	Change userChange `cmd:"" help:"Change an email. For the operator."`
	Remove userRemove `cmd:"" help:"Remove a user and their personal organization for good. For the operator."`
}

type userFlag struct {
	User string `required:"" placeholder:"USER" help:"The user's email or id."`
}

// selfFlags name the caller, unless the operator names another user.
type selfFlags struct {
	manageFlags
	User string `placeholder:"USER" help:"The email or id of another user than you. For the operator."`
}

type userCreate struct {
	manageFlags
	Email string `required:"" placeholder:"EMAIL" help:"The user's email."`
}

func (c *userCreate) Run(ctx context.Context) error {
	return call(ctx, c.api.Users.CreateUser, &pb.CreateUserRequest{Email: c.Email}, func(r *pb.CreateUserResponse) error {
		user := r.GetUser()
		if c.JSON {
			return output.JSON(map[string]string{"id": user.GetId(), "email": user.GetEmail(), "orgId": user.GetOrgId(), "accountToken": r.GetAccountToken()})
		}
		return c.showUser(user, []string{"account token", r.GetAccountToken() + " (shown only now)"})
	})
}

type userList struct{ manageFlags }

func (c *userList) Run(ctx context.Context) error {
	return call(ctx, c.api.Users.ListUsers, &pb.ListUsersRequest{}, func(r *pb.ListUsersResponse) error {
		rows := [][]string{{"ID", "EMAIL", "PERSONAL ORG", "CREATED"}}
		for _, user := range r.GetUsers() {
			rows = append(rows, []string{user.GetId(), emailOf(user), user.GetOrgId(), day(user.GetCreatedAt())})
		}
		return c.table(r, rows)
	})
}

type userShow struct{ selfFlags }

func (c *userShow) Run(ctx context.Context) error {
	return call(ctx, c.api.Users.GetUser, &pb.GetUserRequest{Id: c.User}, func(r *pb.GetUserResponse) error { return c.showUser(r.GetUser()) })
}

type userChange struct {
	selfFlags
	Email string `required:"" placeholder:"EMAIL" help:"The new email."`
}

func (c *userChange) Run(ctx context.Context) error {
	return call(ctx, c.api.Users.UpdateUser, &pb.UpdateUserRequest{Id: c.User, Email: c.Email}, func(r *pb.UpdateUserResponse) error {
		return c.showUser(r.GetUser())
	})
}

type userRemove struct {
	manageFlags
	userFlag
}

func (c *userRemove) Run(ctx context.Context) error {
	return call(ctx, c.api.Users.RemoveUser, &pb.RemoveUserRequest{Id: c.User}, func(r *pb.RemoveUserResponse) error {
		return c.done(r, "Removed user %s.", c.User)
	})
}

func (f *manageFlags) showUser(user *pb.User, more ...[]string) error {
	return f.show(user, append([][]string{
		{"id", user.GetId()}, {"email", emailOf(user)}, {"personal org", user.GetOrgId()}, {"created", day(user.GetCreatedAt())},
	}, more...)...)
}

func emailOf(user *pb.User) string {
	if user.GetOperator() {
		return user.GetEmail() + " (the operator)"
	}
	return user.GetEmail()
}
