package program

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// lookUpUser finds an account by name or number. The credential is nil for the runner's own.
func lookUpUser(name string) (credential *syscall.Credential, home string, err error) {
	lookUp := user.Lookup
	if _, err := strconv.Atoi(name); err == nil {
		lookUp = user.LookupId
	}
	account, err := lookUp(name)
	if err != nil {
		return nil, "", fmt.Errorf("%w; create the account on the runner's machine, or correct the program's user", err)
	}
	if account.Uid == strconv.Itoa(os.Geteuid()) {
		return nil, account.HomeDir, nil
	}
	groups, err := account.GroupIds()
	if err != nil {
		return nil, "", fmt.Errorf("reading the groups of user %q: %w", name, err)
	}
	var numbers []uint32
	for _, id := range append([]string{account.Uid, account.Gid}, groups...) {
		number, err := strconv.ParseInt(id, 10, 64) // On macOS, nobody is -2.
		if err != nil {
			return nil, "", fmt.Errorf("reading the ids of user %q: %w", name, err)
		}
		numbers = append(numbers, uint32(number))
	}
	return &syscall.Credential{Uid: numbers[0], Gid: numbers[1], Groups: numbers[2:]}, account.HomeDir, nil
}
