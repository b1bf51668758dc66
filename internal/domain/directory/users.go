package directory

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/events"
)

// User is a person or a service.
type User struct {
	// OrgID names the personal organization.
	ID, Email, OrgID string
	Operator         bool
	CreatedAt        time.Time
}

// CreateUser makes a user with a personal organization and one account token. For the operator.
func (d *Directory) CreateUser(ctx context.Context, caller Caller, email string) (_ User, token string, _ error) {
	var f form
	token = newSecret(tokenPrefix)
	user, org := newUser(f.email(email), ids.New(ids.Short), token, d.log.Partitions())
	err := d.change(ctx, caller, "user.create", func(s *state) (*controlv1.Event, error) {
		return &controlv1.Event{User: user, Org: org}, cmp.Or(s.onlyOperator(caller), f.err, s.emailFree(user))
	})
	if err != nil {
		return User{}, "", err
	}
	return userOf(user), token, nil
}

// User finds the caller, for an empty id or their own. The operator may name anyone.
func (d *Directory) User(ctx context.Context, caller Caller, id string) (user User, err error) {
	err = d.inspect(ctx, caller, func(s *state) error {
		record, err := s.user(caller, id)
		user = userOf(record)
		return err
	})
	return user, err
}

// Users lists everyone, by email. For the operator.
func (d *Directory) Users(ctx context.Context, caller Caller) (users []User, err error) {
	err = d.inspect(ctx, caller, func(s *state) error {
		if err := s.onlyOperator(caller); err != nil {
			return err
		}
		for _, user := range s.users {
			users = append(users, userOf(user))
		}
		return nil
	})
	slices.SortFunc(users, func(a, b User) int { return cmp.Compare(a.Email, b.Email) })
	return users, err
}

// SetEmail changes a user's email. For the operator, since nobody verifies addresses.
func (d *Directory) SetEmail(ctx context.Context, caller Caller, id, email string) (user User, err error) {
	var f form
	email = f.email(email)
	err = d.change(ctx, caller, "user.change", func(s *state) (*controlv1.Event, error) {
		record, err := s.user(caller, id)
		if err := cmp.Or(s.onlyOperator(caller), f.err, err); err != nil {
			return nil, err
		}
		record = proto.CloneOf(record)
		record.Email = email
		user = userOf(record)
		return &controlv1.Event{User: record}, s.emailFree(record)
	})
	return user, err
}

// RemoveUser removes a user with their credentials, memberships, assignments and personal
// organization, and returns the agents that went with it. For the operator.
func (d *Directory) RemoveUser(ctx context.Context, caller Caller, id string) (removed []events.Agent, err error) {
	err = d.change(ctx, caller, "user.remove", func(s *state) (*controlv1.Event, error) {
		user, err := s.user(caller, id)
		if err := cmp.Or(s.onlyOperator(caller), err); err != nil {
			return nil, err
		}
		if user.GetOperator() {
			return nil, against("the operator cannot be removed")
		}
		var orphans []string
		for _, org := range s.orgs {
			if !org.GetPersonal() && lastOwner(org, user.GetId()) {
				orphans = append(orphans, org.GetId())
			}
		}
		if slices.Sort(orphans); len(orphans) > 0 {
			return nil, against("the user is the last owner of %s: give each another owner, or remove it", strings.Join(orphans, ", "))
		}
		removed = s.logsOf(user.GetOrgId())
		return &controlv1.Event{Removal: &controlv1.Removal{UserId: user.GetId(), OrgId: user.GetOrgId()}}, nil
	})
	return removed, err
}

func (s *state) onlyOperator(caller Caller) error {
	if caller.UserID != s.operator {
		return errNotOperator
	}
	return nil
}

// user finds a user whom the caller may act for, by an id or an email.
func (s *state) user(caller Caller, name string) (*controlv1.User, error) {
	var f form
	named := f.user(cmp.Or(fold(name), caller.UserID))
	id := s.idOf(named)
	switch {
	case id != caller.UserID && caller.UserID != s.operator:
		return nil, errNotOperator
	case s.users[id] == nil:
		return nil, cmp.Or(f.err, named.unknown())
	}
	return s.users[id], nil
}

func (s *state) emailFree(user *controlv1.User) error {
	for _, other := range s.users {
		if other.GetId() != user.GetId() && strings.EqualFold(other.GetEmail(), user.GetEmail()) {
			return taken("user " + other.GetId() + " already has this email")
		}
	}
	return nil
}

// newUser makes a user who holds one token, and their personal organization.
func newUser(email, orgID, token string, partitions int) (*controlv1.User, *controlv1.Org) {
	id := ids.New(ids.Short)
	org := newOrg(orgID, "Personal", id, partitions)
	org.Personal = true
	return &controlv1.User{
		Id: id, Email: email, OrgId: orgID, CreatedAt: org.GetCreatedAt(),
		Credentials: []*controlv1.Credential{newCredential("first token", token)},
	}, org
}

func userOf(user *controlv1.User) User {
	return User{
		ID: user.GetId(), Email: user.GetEmail(), OrgID: user.GetOrgId(),
		Operator: user.GetOperator(), CreatedAt: user.GetCreatedAt().AsTime(),
	}
}
