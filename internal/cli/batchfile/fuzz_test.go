package batchfile_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"

	"github.com/houston/houston/internal/cli/batchfile"
	"github.com/houston/houston/pkg/api"
)

// Any file gives rows in order, or a mistake. Rows that are written again, as JSON lines or as CSV, come back the same.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"input,title,metadata.ticket\r\n\"a, \"\"b\"\"\nc\",T,7\n", "sep=;\ninput;scope;\nx;y;\n", "\ufeff{\"input\":\"a\",\"id\":7}\n\n{\"Input\":\"b\",\"metadata\":{\"k\":\"v\"}}",
		"input\tmode\nhello\tPLAN", "[1]", `{"input":"\ud800"}`, "input\n\"open",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, saved []byte) {
		rows, err := batchfile.Parse(saved, api.StartRequest{})
		if (err == nil) == (len(rows) == 0) {
			t.Fatalf("got %d rows, and %v", len(rows), err)
		}
		names, line := []string{"id", "input", "title", "scope", "mode", "model", "effort", "startAt", "metadata"}, 0
		for _, row := range rows {
			if row.Line <= line || strings.TrimSpace(row.Input) == "" {
				t.Fatalf("after line %d comes %+v", line, row)
			}
			line = row.Line
			cells, object := []string{row.ID, row.Input, row.Title, row.Scope, row.Mode, row.Model, row.Effort, row.StartAt, row.Metadata}, map[string]any{}
			for i, cell := range cells[:len(cells)-1] {
				object[names[i]] = cell
			}
			if row.Metadata != "" {
				object["metadata"] = json.RawMessage(row.Metadata)
			}
			asJSON, _ := json.Marshal(object)
			forms := [][]byte{asJSON}
			// A cell cannot hold these, or begin or end with space.
			if all := strings.Join(cells, ""); !strings.ContainsAny(all, "\r\x00\ufeff") && row.Input == strings.TrimSpace(row.Input) && row.Scope == strings.TrimSpace(row.Scope) {
				var table bytes.Buffer
				_ = csv.NewWriter(&table).WriteAll([][]string{names, cells}) // A buffer takes all.
				forms = append(forms, table.Bytes())
			}
			for _, form := range forms {
				if again, err := batchfile.Parse(form, api.StartRequest{}); err != nil || again[0].Fields != row.Fields {
					t.Fatalf("%+v is written as %s, and read as %+v, %v", row, form, again, err)
				}
			}
		}
	})
}
