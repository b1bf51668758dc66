package skew_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/houston/houston/internal/testkit/skew"
)

func TestOnlyTheWallClockOfOneProcessJumps(t *testing.T) {
	if !skew.Works {
		t.Skip("this needs Linux on amd64")
	}
	if path := os.Getenv(skew.Variable); path != "" {
		began := time.Now()
		for _, off := range []time.Duration{time.Hour, -24 * time.Hour, 0} {
			if err := skew.Set(path, off); err != nil {
				t.Fatal(err)
			}
			if wall, steady := time.Since(began.Round(0)), time.Since(began); (wall-off).Abs() > time.Minute || steady.Abs() > time.Minute {
				t.Errorf("a jump to %v moved the wall clock by %v, and the monotonic one by %v", off, wall, steady)
			}
		}
		return
	}
	path := filepath.Join(t.TempDir(), "clock")
	if err := skew.Set(path, 0); err != nil {
		t.Fatal(err)
	}
	child := exec.Command(os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), skew.Variable+"="+path)
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}
