//go:build !linux

package supervise

import (
	"errors"
	"os/exec"

	"github.com/houston/houston/services/runner/internal/supervise/supervisor"
)

func equip(_ *exec.Cmd, order supervisor.Order) (done func(), err error) {
	if order.Method != supervisor.Unconfined {
		return nil, errors.New("this is not Linux")
	}
	return func() {}, nil
}
