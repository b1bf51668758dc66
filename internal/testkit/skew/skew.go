// Package skew lets a test move the wall clock of one process, as an operator or NTP would.
// The monotonic clock, and so every timer, goes on as before. No released binary has this package:
// a test adds it to a build with an overlay.
package skew

import (
	"encoding/binary"
	"errors"
	"os"
	"time"
)

// Variable names the file from which a process that has this package reads how far its clock is off.
const Variable = "HOUSTON_TEST_CLOCK"

// Set puts the clocks of a file's processes some whole seconds off, at once. The file must be set before they start.
func Set(path string, off time.Duration) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(binary.Write(file, binary.LittleEndian, int32(off/time.Second)), file.Close())
}
