package schedules

import (
	"time"

	"github.com/houston/houston/internal/domain/timetable"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/api"
)

// Timing is a schedule's times, for a person.
type Timing struct {
	// Words are empty for an expression that is easier to read than they would be.
	Words string
	Zone  *time.Location
	// Next has the coming ticks of a schedule that would begin now.
	Next []time.Time
}

// TimingOf refuses times as [Service.Create] would.
func TimingOf(request api.ScheduleRequest, now time.Time) (Timing, error) {
	record := &controlv1.Schedule{}
	if err := editTiming(record, settingAll(request), now); err != nil {
		return Timing{}, err
	}
	table, _ := timetableOf(record) // Both were just checked.
	zone, _ := timetable.Zone(record.GetTimeZone())
	timing := Timing{Zone: zone, Next: timetable.Coming(table, now, comingTicks)}
	switch table := table.(type) {
	case timetable.Cron:
		timing.Words = table.Words()
	case timetable.Interval:
		timing.Words = table.Words()
	}
	return timing, nil
}
