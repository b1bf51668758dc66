package batchfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const separators = ",;\t|"

func (f *file) readCSV(text string) {
	// A header's names hold no separator, so the first one in it is the file's. So is that of Excel's "sep=;".
	first, _, _ := strings.Cut(strings.TrimLeft(text, " \t\n"), "\n")
	records := csv.NewReader(strings.NewReader(text))
	if at := strings.IndexAny(first, separators); at >= 0 {
		records.Comma = rune(first[at])
	}
	records.FieldsPerRecord, records.TrimLeadingSpace = -1, records.Comma != '\t'
	var header []string
	for {
		cells, err := records.Read()
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			// Where the rows after it begin is anyone's guess.
			f.fault(broken.StartLine, fmt.Errorf("%w: put a cell that has quotes in quotes, and double those inside it", broken.Err))
		}
		if err != nil {
			return // A string has no other error than io.EOF.
		}
		line, _ := records.FieldPos(0)
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(strings.TrimPrefix(cell, "\ufeff"))
		}
		switch all := strings.Join(cells, ""); {
		case all == "" || (header == nil && fold(all) == "sep="):
		case header == nil:
			header = cells
			if err := checkNames(slices.DeleteFunc(slices.Clone(header), func(name string) bool { return name == "" }), "column"); err != nil {
				f.fault(line, fmt.Errorf("the header has %w", err))
				return
			}
		default:
			if fields, err := parseRecord(header, cells); err != nil {
				f.fault(line, err)
			} else {
				f.add(line, fields)
			}
		}
	}
}

// parseRecord allows for the empty columns, with no name, that a spreadsheet leaves.
func parseRecord(header, cells []string) (fields Fields, err error) {
	if slices.Equal(header, cells) {
		return fields, errors.New("this is the header again")
	}
	for i := range max(len(header), len(cells)) {
		switch named := i < len(header) && header[i] != ""; {
		case named && i >= len(cells):
			return fields, fmt.Errorf("the row ends before the column %q: give every column a cell, and put a cell that has a line break in quotes", header[i])
		case !named && i < len(cells) && cells[i] != "":
			return fields, fmt.Errorf("cell %d, %.40q, is under no column's name: put a cell that has the separator in quotes", i+1, cells[i])
		}
	}
	return fill(header, cells)
}
