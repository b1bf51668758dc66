// Package batchfile reads a file with a mission in each row, as JSON lines or as CSV with a header.
package batchfile

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/houston/houston/internal/text/instant"
	"github.com/houston/houston/internal/text/plaintext"
	"github.com/houston/houston/pkg/api"
)

// maxFaults is how many bad rows an error names.
const maxFaults = 10

// Row is a mission to start.
type Row struct {
	Fields
	// Line is where the row begins, counted from 1.
	Line int
	// occurrence counts the identical rows before this one.
	occurrence int
}

// Parse returns all the rows of a file, or else an error that names the lines at fault.
// Each row is checked as the request that it makes with the defaults.
func Parse(saved []byte, defaults api.StartRequest) ([]Row, error) {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(plaintext.Decode(saved)))
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, fmt.Errorf("line %d is not UTF-8 text: save the file as CSV or JSON lines in UTF-8", number)
		}
	}
	f := file{defaults: defaults, seen: map[Fields]int{}, named: map[string]Row{}}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "[") {
		return nil, errors.New("this is a JSON array: put one object on each line, as `jq -c '.[]'` does")
	} else if strings.HasPrefix(start, "{") {
		f.readJSONLines(text)
	} else {
		f.readCSV(text)
	}
	if more := len(f.faults) - maxFaults; more > 0 {
		f.faults = append(f.faults[:maxFaults], fmt.Errorf("and %d more", more))
	}
	if len(f.faults) > 0 {
		return nil, errors.Join(f.faults...)
	} else if len(f.rows) == 0 {
		return nil, errors.New("there are no rows")
	}
	return f.rows, nil
}

// file gathers rows and faults, whatever the format.
type file struct {
	defaults api.StartRequest
	rows     []Row
	faults   []error
	seen     map[Fields]int
	named    map[string]Row
}

func (f *file) fault(line int, err error) {
	f.faults = append(f.faults, fmt.Errorf("line %d: %w", line, err))
}

func (f *file) add(line int, fields Fields) {
	row := Row{Fields: fields.tidy(), Line: line}
	if _, _, err := instant.ParseFrom(time.Now(), row.StartAt); err != nil && row.StartAt != "" {
		f.fault(line, fmt.Errorf("invalid startAt: %w", err))
		return
	}
	if err := check(row.Request(f.defaults)); err != nil {
		f.fault(line, err)
		return
	}
	if earlier, taken := f.named[row.ID]; taken && earlier.Fields != row.Fields {
		f.fault(line, fmt.Errorf("the id %.40q already names another row, on line %d", row.ID, earlier.Line))
		return
	} else if row.ID != "" {
		f.named[row.ID] = row
	}
	row.occurrence = f.seen[row.Fields]
	f.seen[row.Fields]++
	f.rows = append(f.rows, row)
}
