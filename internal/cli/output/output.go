// Package output prints what commands show, for people and for scripts.
package output

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"unicode"

	"github.com/houston/houston/internal/text/jsonline"
)

// JSON prints a value on one line.
func JSON[T any](value T) error {
	line, err := jsonline.Marshal(value)
	if err == nil {
		_, err = os.Stdout.Write(append(line, '\n'))
	}
	return err
}

// Table prints rows in columns. The first row may be a heading.
func Table(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.Join(strings.Fields(Inert(cell)), " ")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// Inert drops the control characters with which others' text could command a terminal.
func Inert(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

// Text prints an agent's text: inert to a terminal, and as it is to a file or a pipe.
func Text(text string) {
	if ToTerminal() {
		text = Inert(text)
	}
	fmt.Print(text)
}

// ToTerminal asks the system once, since a stream prints each piece of its text.
var ToTerminal = sync.OnceValue(func() bool { return isTerminal(os.Stdout) })

func isTerminal(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
