// Package datadir is the folder in which a server keeps its files.
package datadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/houston/houston/internal/text/plaintext"
)

// The files of a data folder that hold JSON. Each is readable by its owner only.
const (
	// Credentials holds the operator's directory.Credentials.
	Credentials = "credentials.json"
	// Secret holds the [SecretKey] that `serve` made.
	Secret = "secret.json"
	// Addresses holds the [Serving] of the last `serve`.
	Addresses = "serve.json"
)

// Serving says where a `serve` listens. NATSURL includes the password.
type Serving struct {
	URL     string `json:"url"`
	NATSURL string `json:"natsUrl"`
}

// Dir is a data folder's path.
type Dir string

// Flag is the --data of every command that has one.
type Flag struct {
	Data string `env:"HOUSTON_DATA" default:"${data}" type:"path" placeholder:"DIR" help:"${use=Data folder} (default: ${default})."`
}

// Dir is the folder that the flag names.
func (f Flag) Dir() Dir { return Dir(f.Data) }

// Default is ~/.houston.
func Default() Dir {
	home, _ := os.UserHomeDir() // With no home, it is in the working folder.
	return Dir(filepath.Join(home, ".houston"))
}

// Path is the path of a file in the folder.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

const partialFiles = ".*.partial"

// ErrInUse says that another process has locked the folder.
var ErrInUse = errors.New("another houston process is using it")

// Lock creates the folder, and keeps other servers out until unlock is called or the process dies.
func (d Dir) Lock() (unlock func(), err error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(d.Path("lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() }
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		if unlock(); errors.Is(err, syscall.EWOULDBLOCK) {
			err = fmt.Errorf("%w: stop that one, or choose another folder with --data", ErrInUse)
		}
		return nil, fmt.Errorf("data folder %s: %w", d, err)
	}
	// A kill in the middle of a write leaves a copy, which may be of the secret key.
	partial, _ := fs.Glob(os.DirFS(string(d)), ".*.json"+partialFiles) // The pattern is well formed.
	for _, name := range partial {
		_ = os.Remove(d.Path(name)) // The next start tries again.
	}
	return unlock, nil
}

// Read decodes one of the folder's files. If it is absent the error is [fs.ErrNotExist].
func Read[T any](d Dir, name string) (T, error) {
	var value T
	data, err := plaintext.ReadFile(d.Path(name))
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("%s: %w", d.Path(name), err)
	}
	return value, nil
}

// ReadOrCreate reads a file, or stores fresh in it if it is absent.
func ReadOrCreate[T any](d Dir, name string, fresh T) (value T, created bool, err error) {
	if value, err = Read[T](d, name); errors.Is(err, fs.ErrNotExist) {
		return fresh, true, Write(d, name, fresh)
	}
	return value, false, err
}

// Write replaces a file, whole or not at all, and returns once it is on disk.
func Write[T any](d Dir, name string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(string(d), "."+name+partialFiles)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(append(data, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), d.Path(name)); err != nil {
		return err
	}
	folder, err := os.Open(string(d))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
