package directory

import (
	"net/http"
	"net/mail"
	"strings"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
)

// maxPasted bounds an address with the name that a mail program puts before it.
const maxPasted = 4 * maxEmail

// naming is how a request names a user: by an id, or else by an email.
type naming struct{ id, email string }

// user takes an id, or one email as a person would paste it.
func (f *form) user(value string) naming {
	if !strings.Contains(value, "@") {
		return naming{id: fold(value)}
	}
	pasted := strings.TrimSpace(strings.TrimRight(fold(value), ",;"))
	// Mail programs leave out the quotes that a name with a comma needs.
	if name, rest, found := strings.Cut(pasted, "<"); found && !strings.Contains(name, "@") {
		pasted = "<" + rest
	}
	if len(value) <= maxPasted {
		if address, err := mail.ParseAddress(strings.Replace(pasted, "mailto:", "", 1)); err == nil {
			return naming{email: address.Address}
		}
	}
	f.refuse("that is not one email address: give a single one, such as name@example.com")
	return naming{}
}

// idOf is empty for an email that nobody has.
func (s *state) idOf(named naming) string {
	if named.email == "" {
		return named.id
	}
	for id, user := range s.users {
		if strings.EqualFold(user.GetEmail(), named.email) {
			return id
		}
	}
	return ""
}

func (n naming) unknown() error {
	switch {
	case ids.Valid(n.id, ids.Short):
		return refusal.New(http.StatusNotFound, "", "nobody has the id "+n.id+": check it, or give their email")
	case n.email == "":
		return refusal.New(http.StatusNotFound, "", "that is neither an email nor a user's id: give the whole address, such as name@example.com")
	}
	return refusal.New(http.StatusNotFound, "", "nobody has an account with the email "+n.email+": check its spelling, or ask whoever runs this server to create one")
}
