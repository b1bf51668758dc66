// Package ids makes and checks the ids of the API, which are lowercase hex.
package ids

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The lengths of ids, in characters.
const (
	// Short is for agents, organizations, users, keys and runners.
	Short = 16
	// Long is for missions, conversations and operations.
	Long = 32
	// Secret is for the random part of keys and tokens.
	Secret = 64
)

// New returns a random id of the given length.
func New(length int) string {
	random := make([]byte, length/2)
	_, _ = rand.Read(random) // It never fails.
	return hex.EncodeToString(random)
}

// Ordered returns a long id that begins with the time in milliseconds and ends with 80 random
// bits. Such ids go at the end of an index, which keeps its writes cheap as it grows.
func Ordered(now time.Time) string {
	return fmt.Sprintf("%012x", now.UnixMilli()) + New(Long-12)
}

// TimeOf is when an id was made by [Ordered]. For what is no id, it is the epoch.
func TimeOf(id string) time.Time {
	milliseconds, _ := strconv.ParseInt(id[:min(len(id), 12)], 16, 64)
	return time.UnixMilli(milliseconds)
}

// Valid reports whether id has the given length and is lowercase hex, and so is safe in a subject.
func Valid(id string, length int) bool {
	return len(id) == length && strings.Trim(id, "0123456789abcdef") == ""
}
