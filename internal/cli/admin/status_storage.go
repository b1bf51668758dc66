package admin

import (
	"fmt"
	"time"

	"github.com/houston/houston/internal/cli/output"
)

// printStorage comes last, where it is seen.
func (s status) printStorage() error {
	if room := s.Room; s.Damaged {
		fmt.Print("\nA FILE OF NATS IS DAMAGED: new work is refused. Stop houston's services, run `houston backup`, and `houston restore` into an empty NATS.\n")
	} else if room != nil && room.ForNewWork() > 0 {
		fmt.Printf("\nThere is room for %s of new work.\n", mebibytes(uint64(room.ForNewWork())))
	} else if room != nil {
		fmt.Printf("\nTHE STORAGE IS FULL: new work is refused, and %s are left for running turns and deletes.\n", mebibytes(uint64(room.Free)))
	}
	if len(s.Losses) == 0 {
		return nil
	}
	fmt.Print("\nACKNOWLEDGED MESSAGES WERE LOST. Check the disk, and see \"Lost messages\" in docs/operating/damage.md.\n\n")
	rows := [][]string{{"FOUND", "STREAM", "LOST AT LEAST"}}
	for _, loss := range s.Losses {
		rows = append(rows, []string{loss.Found.Format(time.RFC3339), loss.Stream, fmt.Sprint(loss.Messages)})
	}
	return output.Table(rows)
}
