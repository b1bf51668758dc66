package output

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestProgressIsABarOnATerminalAndALineElsewhere(t *testing.T) {
	defer func(stderr *os.File) { os.Stderr = stderr }(os.Stderr)
	for terminal, want := range map[bool]string{true: "\r[======                  ] 50 of 200\x1b[K\r\x1b[K", false: "50 of 200\n"} {
		file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
		if err != nil {
			t.Fatal(err)
		}
		os.Stderr = file
		progress := &Progress{total: 200, terminal: terminal, shown: time.Now().Add(-lineEvery)}
		progress.Show(50)
		progress.Hide()
		_ = file.Close()
		if got, err := os.ReadFile(file.Name()); string(got) != want || err != nil {
			t.Errorf("on a terminal %t: got %q, %v; want %q", terminal, got, err, want)
		}
	}
}
