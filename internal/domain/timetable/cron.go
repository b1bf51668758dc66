package timetable

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

const (
	// MaxCron is the size in bytes of the longest expression.
	MaxCron = 1000
	// searchYears covers the rarest date: February 29 falls on a given weekday once in up to 40 years.
	searchYears = 41
	allHours    = 1<<24 - 1
)

var (
	parser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor |
		cron.DowOrDom | cron.StepWildcard | cron.LenientSteps | cron.DomL | cron.DowNth | cron.DowLast).WithMaxSearchYears(searchYears)

	fullName = regexp.MustCompile(`\b((sun|mon|tues|wednes|thurs|fri|satur)day|` +
		`january|february|march|april|june|july|august|september|october|november|december)\b`)
	spacedComma = regexp.MustCompile(` ?, ?`)
	// dashes are what a word processor makes of a hyphen.
	dashes = strings.NewReplacer("‐", "-", "‑", "-", "–", "-", "—", "-", "−", "-")
	// fieldsTake says, in the fields' order, what each accepts.
	fieldsTake = []struct{ name, values string }{
		{"minute", "0-59"}, {"hour", "0-23"}, {"day of month", "1-31 or L"}, {"month", "1-12 or JAN-DEC"}, {"day of week", "0-7 or SUN-SAT"},
	}
)

// Cron ticks when a zone's wall clock shows a time that its expression matches.
//
// A time that a clock change skips ticks when the gap ends, and one that occurs twice ticks the first
// time. An expression that matches every hour instead keeps its pace through both, as in Vixie cron.
type Cron struct {
	// wall runs in UTC, which stands for the wall clock: the library's rules for clock changes are not ours.
	wall *cron.SpecSchedule
	zone *time.Location
}

// ParseCron reads five fields, or a word such as @daily. It refuses an expression that never ticks.
func ParseCron(text string, zone *time.Location) (Cron, error) {
	wall, err := parseFields(text)
	if err != nil {
		return Cron{}, fmt.Errorf("%.100q: %w", text, err)
	}
	if wall.Location = time.UTC; wall.Next(time.Unix(0, 0)).IsZero() {
		return Cron{}, fmt.Errorf("%.100q never fires: there is no such date", text)
	}
	return Cron{wall: wall, zone: zone}, nil
}

func parseFields(text string) (*cron.SpecSchedule, error) {
	plain := spacedComma.ReplaceAllString(dashes.Replace(strings.ToLower(Tidy(text))), ",")
	plain = fullName.ReplaceAllStringFunc(plain, func(name string) string { return name[:3] })
	fields := strings.Fields(plain)
	switch {
	case len(text) > MaxCron:
		return nil, fmt.Errorf("it is over %d bytes", MaxCron)
	case strings.Contains(plain, "tz="):
		return nil, errors.New("give the zone as 'timeZone'")
	case strings.HasPrefix(plain, "@every"):
		return nil, errors.New("give an interval as 'every'")
	case strings.HasPrefix(plain, "@"):
	case len(fields) == 1:
		return nil, errors.New(`want 5 fields, as in "0 9 * * MON-FRI" (with the quotes, in a shell), or a word such as @daily`)
	case len(fields) != 5:
		return nil, fmt.Errorf("it has %d fields (want 5: minute, hour, day of month, month and day of week, with no seconds or year)", len(fields))
	case stepOf(fields[0]) > 60 || stepOf(fields[1]) > 24: // Cron would run */90 hourly, and say nothing.
		return nil, errors.New("a step starts again each hour or day, so give a longer interval as 'every'")
	}
	parsed, err := parser.Parse(plain)
	if err != nil {
		return nil, explain(fields, err)
	}
	return parsed.(*cron.SpecSchedule), nil // Only @every gives another type.
}

// explain finds the field that the parser refused, which its own errors do not name.
func explain(fields []string, refused error) error {
	if strings.HasPrefix(fields[0], "@") {
		return errors.New("the words are @hourly, @daily, @weekly, @monthly and @yearly")
	}
	for i, field := range fieldsTake {
		alone := slices.Repeat([]string{"*"}, len(fieldsTake))
		alone[i] = fields[i]
		if _, err := parser.Parse(strings.Join(alone, " ")); err != nil {
			return fmt.Errorf("the %s cannot be %.40q (want %s, a list such as 1,3, a range such as 1-5, * or a step such as */2)", field.name, fields[i], field.values)
		}
	}
	return refused
}

func stepOf(field string) int {
	_, text, _ := strings.Cut(field, "/")
	step, _ := strconv.Atoi(text) // The parser refuses what is no number.
	return step
}

// Tidy drops a byte-order mark and extra spaces.
func Tidy(text string) string {
	return strings.Join(strings.Fields(strings.TrimPrefix(text, "\ufeff")), " ")
}

// Next implements [Timetable]. It searches one stretch of the zone's offsets after the other.
func (c Cron) Next(after time.Time) time.Time {
	for from := after.Truncate(time.Second).Add(time.Second); ; {
		start, end := from.In(c.zone).ZoneBounds()
		if !end.IsZero() && !end.After(from) {
			end = from.Add(24 * time.Hour) // Go ends a far leap year a day early.
		}
		offset, first := c.offset(from), from
		if c.wall.Hour&allHours != allHours && !start.IsZero() {
			// Search from the time that the clock showed as it was changed.
			unseen := start.Add(c.offset(start.Add(-time.Second)) - offset)
			if from.Equal(start) || from.Before(unseen) {
				first = unseen
			}
		}
		shown := c.wall.Next(first.Add(offset - time.Second).UTC())
		switch tick := shown.Add(-offset); {
		case shown.IsZero():
			return time.Time{}
		case tick.Before(from): // It lies in the gap.
			return writable(from)
		case end.IsZero() || tick.Before(end):
			return writable(tick)
		}
		from = end
	}
}

func (c Cron) offset(at time.Time) time.Duration {
	_, seconds := at.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}
