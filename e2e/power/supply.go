// Package power has disks for tests that cut the power. Each is a FUSE mount which, at a cut,
// loses or tears what was not synced.
package power

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/houston/houston/e2e/harness"
)

// Supply feeds some disks, which all stop at the same instant.
type Supply struct {
	t      testing.TB
	random *rand.Rand
	disks  []*disk

	// mu guards the supply and all that is on its disks.
	mu      sync.Mutex
	trigger func(Access) bool
	// off is closed at a cut, and released once nobody is left to hear an error.
	off, released chan struct{}
	inodes        uint64
	dropsAll      bool
}

type disk struct {
	*Supply
	folder string
	server *fuse.Server
	root   *file
	// journal has the changes of names that are not on disk yet.
	journal []renaming
}

// Access is a write that has reached the cache, or a sync that has not finished.
type Access struct {
	// Path begins at the disk's folder.
	Path string
	Sync bool
	// Unsynced are the writes that the file has had since its last sync.
	Unsynced [][]byte
}

// NewSupply makes one whose seed decides what each cut leaves.
func NewSupply(t testing.TB, seed uint64) *Supply {
	return &Supply{t: t, random: rand.New(rand.NewPCG(seed, 0)), off: make(chan struct{}), released: make(chan struct{}), inodes: 1}
}

// Disk mounts an empty disk, and returns its folder. Outside CI, a machine that cannot do so skips the test.
func (s *Supply) Disk() string {
	s.t.Helper()
	d := &disk{Supply: s, folder: s.t.TempDir()}
	d.root = s.newFile(fuse.S_IFDIR | 0o755)
	if err := d.mount(); err != nil && os.Getenv("CI") == "" {
		s.t.Skipf("a power cut needs a FUSE mount, and so /dev/fuse and root or fusermount3: %v", err)
	} else if err != nil {
		s.t.Fatalf("mount a disk with FUSE: %v", err)
	}
	s.disks = append(s.disks, d)
	s.t.Cleanup(func() { s.Release(); d.unmount() })
	return d.folder
}

func (d *disk) mount() (err error) {
	cached := time.Hour // Nothing changes behind the kernel's back.
	d.server, err = fs.Mount(d.folder, &node{disk: d, file: d.root}, &fs.Options{
		MountOptions: fuse.MountOptions{DirectMount: true, AllowOther: os.Geteuid() == 0, DisableXAttrs: true, DisableReadDirPlus: true, FsName: "power"},
		EntryTimeout: &cached, AttrTimeout: &cached, NullPermissions: true,
	})
	hideFromChildren()
	return err
}

// hideFromChildren does what go-fuse leaves out. If this process dies while a child has the device
// open, the child waits for ever for its own answer.
func hideFromChildren() {
	descriptors, _ := filepath.Glob("/proc/self/fd/*") // The pattern is well formed.
	for _, path := range descriptors {
		target, _ := os.Readlink(path) // It may be closed by now.
		if descriptor, err := strconv.Atoi(filepath.Base(path)); err == nil && target == "/dev/fuse" {
			syscall.CloseOnExec(descriptor)
		}
	}
}

func (d *disk) unmount() {
	harness.Eventually(d.t, "no process uses "+d.folder, func() bool { return d.server.Unmount() == nil })
}

// CutAt cuts the power within the first access that trigger picks, and then closes the channel.
func (s *Supply) CutAt(trigger func(Access) bool) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trigger = trigger
	return s.off
}

// Cut cuts the power now, if it is on. Every access then hangs until [Supply.Release].
func (s *Supply) Cut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trigger = nil
	closeOnce(s.off)
}

// Release fails the accesses that hang, without which a killed process cannot go.
func (s *Supply) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	closeOnce(s.released)
}

// Restore boots the disks on what the cut left of them. Their users must have gone.
func (s *Supply) Restore() (harm Harm) {
	s.t.Helper()
	for _, d := range s.disks {
		d.unmount()
	}
	s.mu.Lock()
	for _, d := range s.disks {
		d.crash(&harm)
	}
	s.off, s.released = make(chan struct{}), make(chan struct{})
	s.mu.Unlock()
	for _, d := range s.disks {
		if err := d.mount(); err != nil {
			s.t.Fatal(err)
		}
	}
	return harm
}

// DropAll has each later cut keep nothing that was not synced.
func (s *Supply) DropAll() { s.dropsAll = true }

// Flush puts everything on disk, as the kernel does after a while.
func (s *Supply) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.disks {
		d.commit(len(d.journal))
		d.root.walk(func(f *file) { f.persist(len(f.unsynced)) })
	}
}

// lock reports false, and holds nothing, if the power is off.
func (s *Supply) lock() bool {
	if s.mu.Lock(); !closed(s.off) {
		return true
	}
	released := s.released
	s.mu.Unlock()
	<-released
	return false
}

// offer lets the trigger cut the power.
func (s *Supply) offer(f *file, syncing bool) {
	if s.trigger == nil {
		return
	}
	access := Access{Path: f.path(), Sync: syncing}
	for _, c := range f.unsynced {
		access.Unsynced = append(access.Unsynced, c.data)
	}
	if s.trigger(access) {
		s.trigger = nil
		close(s.off)
	}
}

func closed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func closeOnce(signal chan struct{}) {
	if !closed(signal) {
		close(signal)
	}
}
