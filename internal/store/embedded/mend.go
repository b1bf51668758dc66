package embedded

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/houston/houston/internal/store/damage"
)

// NATS passes over a damaged record and appends behind it. When it next rebuilds its state, as after
// a kill, it cuts the file there, with all that came later. So such records are taken out before it starts.
const (
	stateFile = "index.db"
	// notePrefix names a file in a stream's folder that tells of a loss until, and after, it is recorded.
	notePrefix = "lost-from-"
	// newestBlocks bounds a start at which NATS reads nothing. The audit reads the others.
	newestBlocks = 16
	// blocksOfAWrite is how many one batch can span.
	blocksOfAWrite = 2
)

// inStreams lists what matches a pattern in the folder of any stream.
func inStreams(storeDir, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(storeDir), "jetstream/*/streams/*/"+pattern) // Only a bad pattern fails.
	for i, path := range paths {
		paths[i] = filepath.Join(storeDir, path)
	}
	return paths
}

// mendStreams mends the blocks that NATS may rebuild, and all of the suspect stream's. No server may be running.
func mendStreams(storeDir, suspect string) error {
	for _, folder := range inStreams(storeDir, "msgs") {
		stream := filepath.Base(filepath.Dir(folder))
		if err := mendStream(folder, stream, stream == suspect); err != nil {
			return fmt.Errorf("mend the files of %s, for which the disk must work and have 8 MB free: %w", stream, err)
		}
	}
	return nil
}

func mendStream(folder, stream string, whole bool) error {
	names, _ := fs.Glob(os.DirFS(folder), "*.blk")
	var numbers []int
	for _, name := range names {
		var number int
		if _, err := fmt.Sscanf(name, "%d.blk", &number); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	slices.Reverse(numbers)
	var buffer bytes.Buffer
	mayBeCutOff := false
	for age, number := range numbers {
		if age >= newestBlocks && !whole {
			break
		}
		path := filepath.Join(folder, fmt.Sprint(number, ".blk"))
		content, err := readInto(&buffer, path)
		if err != nil {
			return err
		}
		// A kill leaves its last write in the kernel's cache, and NATS would show that before any sync.
		if age < blocksOfAWrite {
			if err := syncPath(path); err != nil {
				return err
			}
		}
		sum := checksummer(fmt.Sprint(stream, "-", number))
		mayBeCutOff = mayBeCutOff || (age == 0 && !stateIsCurrent(folder, stream, content))
		kept, lost := salvage(content, sum, mayBeCutOff)
		whole = whole || mayBeCutOff
		// If nothing is left of this block, the write that was cut off may have begun in the one before.
		if mayBeCutOff = mayBeCutOff && age == 0 && !beginsSoundly(content, sum); bytes.Equal(kept, content) {
			continue
		}
		// In this order, a kill leaves neither a loss untold nor a state that the blocks belie.
		note := filepath.Join(filepath.Dir(folder), fmt.Sprintf("%s%d-%08x", notePrefix, number, crc32.ChecksumIEEE(content)))
		if _, missing := os.Stat(note); missing != nil && lost > 0 {
			text, _ := json.Marshal(damage.Loss{Stream: stream, Found: time.Now().UTC(), Messages: lost}) // It has no odd types.
			err = replaceFile(note, text, folder)
		}
		if err == nil {
			err = errors.Join(os.RemoveAll(filepath.Join(folder, stateFile)), syncPath(folder))
		}
		if err == nil {
			err = replaceFile(path, kept, folder)
		}
		if err != nil {
			return err
		}
		slog.Warn("mended a damaged file of NATS; check the disk", "file", path, "lostAtLeast", lost)
		if !whole {
			return mendStream(folder, stream, true) // NATS will now rebuild every block.
		}
	}
	return nil
}

// stateIsCurrent is NATS's test of the state that it saved, which ends with the newest block's last
// checksum, and its own.
func stateIsCurrent(folder, stream string, newest []byte) bool {
	state, _ := os.ReadFile(filepath.Join(folder, stateFile))
	end := len(state) - sumSize
	if end < sumSize {
		return false
	}
	sum := checksummer(stream)
	sum.Write(state[:end])
	return bytes.Equal(sum.Sum(nil), state[end:]) && bytes.HasSuffix(newest, state[end-sumSize:end])
}

// notedLosses are all that mending has ever cost the streams.
func notedLosses(storeDir string) (losses []damage.Loss) {
	for _, note := range inStreams(storeDir, notePrefix+"*") {
		var loss damage.Loss
		if text, err := os.ReadFile(note); err == nil && json.Unmarshal(text, &loss) == nil {
			losses = append(losses, loss)
		}
	}
	return losses
}

func readInto(buffer *bytes.Buffer, path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	buffer.Reset()
	_, err = buffer.ReadFrom(file)
	return buffer.Bytes(), errors.Join(err, file.Close())
}

// replaceFile drafts in a folder of blocks, where [removeHalfWritten] finds what a kill leaves.
func replaceFile(path string, content []byte, drafts string) error {
	draft, err := os.CreateTemp(drafts, "mend*.tmp")
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return syncPath(filepath.Dir(path))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
