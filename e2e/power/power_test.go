package power_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/e2e/power"
)

func write(path string, flags int, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|flags, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func TestACutKeepsWhatWasSyncedAndSpoilsTheRestInEveryWay(t *testing.T) {
	supply := power.NewSupply(t, 1)
	disk, tail, seen := supply.Disk(), strings.Repeat("x", 20_000), map[string]bool{}
	for range 24 {
		in := func(name string) string { return filepath.Join(disk, name) }
		if err := errors.Join(
			os.RemoveAll(in("log")), os.RemoveAll(in("moved")), os.RemoveAll(in("new")),
			write(in("log"), os.O_SYNC, "synced"), write(in("draft"), os.O_SYNC, "whole"), os.Rename(in("draft"), in("kept")), syncFolder(disk),
			write(in("log"), 0, tail), os.Rename(in("kept"), in("moved")), write(in("new"), 0, "x"),
		); err != nil {
			t.Fatal(err)
		}
		supply.Cut()
		supply.Release()
		supply.Restore()

		log, _ := os.ReadFile(in("log"))
		kept, _ := os.ReadFile(in("kept"))
		moved, _ := os.ReadFile(in("moved"))
		_, uncreated := os.Stat(in("new"))
		rest, found := bytes.CutPrefix(log, []byte("synced"))
		if !found || string(kept)+string(moved) != "whole" || (uncreated == nil && moved == nil) {
			t.Fatalf("the log begins %.10q, the renamed file has %q and %q, and the later one gives %v", log, kept, moved, uncreated)
		}
		for what, happened := range map[string]bool{
			"a write dropped": len(rest) == 0, "a write torn": len(rest) > 0 && len(rest) < len(tail), "a hole": bytes.Contains(rest, []byte("\x00x")),
			"a rename undone": kept != nil, "a rename kept": moved != nil, "a create undone": uncreated != nil,
		} {
			seen[what] = seen[what] || happened
		}
	}
	for what, happened := range seen {
		if !happened {
			t.Errorf("no cut left %s", what)
		}
	}
}

func TestASyncInWhichThePowerGoesNeverSucceeds(t *testing.T) {
	supply := power.NewSupply(t, 1)
	path, result := filepath.Join(supply.Disk(), "log"), make(chan error)
	off := supply.CutAt(func(a power.Access) bool { return a.Sync && a.Path == "/log" && string(a.Unsynced[0]) == "second" })
	if err := write(path, os.O_SYNC, "first"); err != nil {
		t.Fatal(err)
	}
	go func() { result <- write(path, os.O_SYNC, "second") }()
	harness.Receive(t, off)
	supply.Release()
	if err := harness.Receive(t, result); !errors.Is(err, syscall.EIO) {
		t.Errorf("the sync gave %v", err)
	}
}
