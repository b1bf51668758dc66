package damage

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/houston/houston/internal/store/stream"
)

// NATS cuts a damaged file short and carries on, and afterwards a lost write looks like one that
// was cut off by a kill and never acknowledged. Only those who got the acknowledgement can tell.
// So each process remembers how far each stream has come, in a file if it has a data folder.
const (
	witnessPrefix = "acknowledged-by-"
	// lineSize is fixed, so that a line is rewritten in place by one write, even on a full disk.
	lineSize = 128
	lineForm = "%s %d %d %d %d %q"
)

// mark is what a stream was seen to hold.
type mark struct {
	stream.Stamp
	// created tells the stream from a restored one, and era is its [ledger.era] by then.
	created, era int64
	// holes is how many of its positions had no message.
	holes uint64
}

// testimony is one witness's marks, by stream.
type testimony map[string]mark

type witness struct {
	mu    sync.Mutex
	marks testimony
	// lines has the streams in the file's order.
	lines    []string
	file     *os.File
	unsynced bool
}

// acknowledged is called before the writer hears of its write, and so before any side effect.
func (w *witness) acknowledged(name string, stamp stream.Stamp) {
	w.change(name, func(m *mark) {
		if stamp.Position > m.Position {
			m.Stamp = stamp
		}
	})
}

func (w *witness) change(name string, edit func(*mark)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before, known := w.marks[name]
	m := before
	if edit(&m); m == before || m.created == 0 {
		return
	}
	if !known {
		w.lines = append(w.lines, name)
	}
	if w.marks == nil {
		w.marks = testimony{}
	}
	if w.marks[name] = m; w.file == nil {
		return
	}
	line := fmt.Appendf(nil, "%-*.*s", lineSize-9, lineSize-9, fmt.Sprintf(lineForm, name, m.created, m.era, m.Position, m.holes, m.OperationID))
	line = fmt.Appendf(line, "%08x\n", crc32.ChecksumIEEE(line))
	// A mark that stays behind raises no false alarm.
	_, _ = w.file.WriteAt(line, int64(slices.Index(w.lines, name))*lineSize)
	w.unsynced = true
}

func (w *witness) sync() {
	w.mu.Lock()
	file, unsynced := w.file, w.unsynced
	w.unsynced = false
	w.mu.Unlock()
	if file != nil && unsynced {
		_ = file.Sync() // As above.
	}
}

// keepIn has the marks written to a folder from now on, until stop.
func (w *witness) keepIn(dir, service string) (stop func()) {
	err := os.MkdirAll(dir, 0o700)
	file, unopened := os.OpenFile(filepath.Join(dir, witnessPrefix+service), os.O_WRONLY|os.O_CREATE, 0o600)
	if unopened != nil {
		slog.Warn("cannot note in the data folder what NATS acknowledges, so a loss while this process is down may go unnoticed", "error", errors.Join(err, unopened))
		return func() {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.file = file
	return func() {
		w.sync()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.file = nil
		_ = file.Close()
	}
}

// testimoniesIn reads what each service has left in a folder, without the lines that are damaged.
func testimoniesIn(dir string) (all []testimony) {
	entries, _ := os.ReadDir(dir) // A folder that is missing has none.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), witnessPrefix) {
			continue
		}
		content, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		marks := testimony{}
		for line := range slices.Chunk(content, lineSize) {
			var name string
			var m mark
			_, err := fmt.Sscanf(string(line), lineForm, &name, &m.created, &m.era, &m.Position, &m.holes, &m.OperationID)
			if err != nil || len(line) < lineSize || !bytes.HasSuffix(line, fmt.Appendf(nil, "%08x\n", crc32.ChecksumIEEE(line[:lineSize-9]))) {
				continue
			}
			if _, earlier := marks[name]; !earlier {
				marks[name] = m
			}
		}
		all = append(all, marks)
	}
	return all
}
