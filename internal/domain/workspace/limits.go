package workspace

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/houston/houston/pkg/events"
)

// The limits of a workspace. A file is held in memory whole, and a program or a shell command
// gets a copy of them all.
const (
	MaxFileSize  = 32 << 20
	MaxTotalSize = 256 << 20
	MaxFiles     = 10_000
	// MaxPath is in bytes. It leaves room for a temporary folder within the 1,024 of macOS.
	MaxPath = 512
	// MaxListed is how many paths a mission's list takes, and so how many its events need name.
	MaxListed = events.MaxFiles

	maxName = 255 // What file systems allow one part of a path.
)

// What a workspace refuses. Any other error is a failure of the store.
var (
	ErrPath     = errors.New("invalid path")
	ErrNotFound = errors.New("no such file")
	ErrClash    = errors.New("a file and a folder cannot share a name")
	ErrLimit    = errors.New("over the workspace's limit")

	// ErrFileSize is an [ErrLimit].
	ErrFileSize = fmt.Errorf("%w of %d MiB for one file", ErrLimit, MaxFileSize>>20)
)

// Clean returns the one spelling of a file's path, or an [ErrPath].
func Clean(name string) (string, error) {
	if len(name) > MaxPath {
		return "", fmt.Errorf("%w %.60q…: it is over %d bytes", ErrPath, name, MaxPath)
	}
	parts, clean := strings.Split(name, "/"), path.Clean(name)
	var flaw string
	switch {
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		flaw = "it must be UTF-8 without control characters"
	case strings.Contains(name, `\`):
		flaw = "separate folders with /, not a backslash"
	case path.IsAbs(name) || slices.Contains(parts, ".."):
		flaw = "it must be relative to the workspace, with no leading / and no .."
	case clean == "." || strings.HasSuffix(name, "/"):
		flaw = "it must end in a file's name"
	case slices.ContainsFunc(parts, func(part string) bool { return len(part) > maxName }):
		flaw = fmt.Sprintf("a name in it is over %d bytes", maxName)
	default:
		return clean, nil
	}
	return "", fmt.Errorf("%w %q: %s", ErrPath, name, flaw)
}

// CheckSize refuses a file that is too large for any workspace.
func CheckSize(name string, size int64) error {
	if size > MaxFileSize {
		return fmt.Errorf("%q is %w", name, ErrFileSize)
	}
	return nil
}
