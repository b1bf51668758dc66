// Package timetable says when a schedule ticks. It reads no clock.
package timetable

import (
	"fmt"
	"time"

	"github.com/houston/houston/internal/text/duration"
)

// MinEvery is the shortest interval.
const MinEvery = time.Second

// lastYear is the last that RFC 3339 can write.
const lastYear = 9999

// Timetable is a series of ticks, each a whole number of milliseconds.
type Timetable interface {
	// Next is the first tick after a time, in UTC, or the zero time if none comes.
	Next(after time.Time) time.Time
}

// Interval ticks at each multiple of its length after its origin, so it never drifts.
type Interval struct {
	Origin time.Time
	Length time.Duration
}

// ParseEvery reads an interval's length, such as 90m.
func ParseEvery(text string) (time.Duration, error) {
	length, err := duration.Parse(text)
	if err == nil && length < MinEvery {
		err = fmt.Errorf("%.40q is under %v", text, MinEvery)
	}
	return length.Round(time.Millisecond), err
}

// Next implements [Timetable].
func (i Interval) Next(after time.Time) time.Time {
	// A Duration would overflow after 292 years.
	origin, length := i.Origin.UnixMilli(), i.Length.Milliseconds()
	passed := max(after.UnixMilli()-origin, 0) / length
	return writable(time.UnixMilli(origin + (passed+1)*length))
}

func writable(tick time.Time) time.Time {
	if tick = tick.UTC(); tick.Year() > lastYear {
		return time.Time{}
	}
	return tick
}

// Coming lists up to count ticks after a time.
func Coming(table Timetable, after time.Time, count int) (ticks []time.Time) {
	for range count {
		if after = table.Next(after); after.IsZero() {
			break
		}
		ticks = append(ticks, after)
	}
	return ticks
}

// Latest is the last tick after one time and up to another, or the zero time. It bisects, so a year
// of ticks costs a few dozen steps.
func Latest(table Timetable, after, upTo time.Time) (latest time.Time) {
	within := func(tick time.Time) bool { return !tick.IsZero() && !tick.After(upTo) }
	for bound := upTo; within(table.Next(after)); {
		middle := after.Add(bound.Sub(after) / 2)
		if tick := table.Next(middle); within(tick) {
			after, latest = tick, tick
		} else {
			bound = middle
		}
	}
	return latest
}
