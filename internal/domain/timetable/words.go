package timetable

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

const (
	// longestList is how many things a sentence names in a row. With more, the expression is the easier to read.
	longestList = 6
	// starBit is set by the parser in a field that starts with a star.
	starBit = 1 << 63
)

// Words says when an interval ticks, as in "Every 90 minutes".
func (i Interval) Words() string {
	units := []struct {
		name   string
		length time.Duration
	}{{"day", 24 * time.Hour}, {"hour", time.Hour}, {"minute", time.Minute}, {"second", time.Second}}
	var parts []string
	rest := i.Length
	for _, unit := range units {
		if i.Length == unit.length {
			return "Every " + unit.name
		} else if i.Length%unit.length == 0 && i.Length/unit.length < 180 {
			return "Every " + plural(float64(i.Length/unit.length), unit.name)
		}
		count := float64(rest / unit.length)
		if unit.length == time.Second {
			count = float64(rest.Milliseconds()) / 1000
		}
		if rest %= unit.length; count > 0 {
			parts = append(parts, plural(count, unit.name))
		}
	}
	return "Every " + strings.Join(parts, " ")
}

// Words says when an expression ticks, as in "Every weekday at 09:00". They come from what the parser made of it, and
// so hold for any spelling. They are empty where they would be a long list.
func (c Cron) Words() string {
	var p phrasing
	days, times := p.days(c.wall), p.times(valuesOf(c.wall.Minute, 0, 59), valuesOf(c.wall.Hour, 0, 23))
	sentence := days + ", " + times
	switch {
	case p.unwieldy:
		return ""
	case days == everyDay && strings.HasPrefix(times, "every"):
		sentence = times
	case strings.HasPrefix(times, "at") && !strings.Contains(days, ", "):
		sentence = days + " " + times
	}
	return strings.ToUpper(sentence[:1]) + sentence[1:]
}

// phrasing notes that some part of a sentence cannot be said well.
type phrasing struct{ unwieldy bool }

func (p *phrasing) list(items []string, and string) string {
	if p.unwieldy = p.unwieldy || len(items) > longestList; len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " " + and + " " + items[len(items)-1]
}

func (p *phrasing) times(minutes, hours []int) string {
	clock := func(hour, minute int) string { return fmt.Sprintf("%02d:%02d", hour, minute) }
	between := func(from, to int) string {
		return "from " + clock(from, minutes[0]) + " to " + clock(to, minutes[len(minutes)-1])
	}
	hourStep, minuteStep := stepIn(hours), stepIn(minutes)
	past := ""
	if !slices.Equal(minutes, []int{0}) {
		past = " at " + p.pastTheHour(minutes, minuteStep)
	}
	switch count := len(minutes) * len(hours); {
	case len(hours) < 24 && (count <= 4 || (count <= longestList && hourStep == 0 && len(minutes) <= 2)):
		var clocks []string
		for _, hour := range hours {
			for _, minute := range minutes {
				clocks = append(clocks, clock(hour, minute))
			}
		}
		return "at " + p.list(clocks, "and")
	case len(minutes) == 1 && hourStep > 1 && hours[0] == 0 && hourStep*len(hours) == 24:
		return "every " + plural(float64(hourStep), "hour") + past
	case len(minutes) == 1 && hourStep > 1:
		return "every " + plural(float64(hourStep), "hour") + " " + between(hours[0], hours[len(hours)-1])
	}
	pace := "every hour" + past
	switch {
	case len(minutes) == 60:
		pace = "every minute"
	case minuteStep*len(minutes) == 60 && (minutes[0] == 0 || len(hours) < 24):
		pace = "every " + plural(float64(minuteStep), "minute")
	case len(minutes) == 1 && len(hours) < 24:
		pace = "every hour"
	}
	if len(hours) == 24 {
		return pace
	}
	var spans []string
	for _, run := range runsIn(hours) {
		if spans = append(spans, between(run[0], run[1])); len(minutes) == 1 && run[0] == run[1] {
			spans[len(spans)-1] = "at " + clock(run[0], minutes[0])
		}
	}
	p.unwieldy = p.unwieldy || len(spans) > 3
	return pace + " " + p.list(spans, "and")
}

// pastTheHour names minutes as the clock shows them, such as ":05 and :35".
func (p *phrasing) pastTheHour(minutes []int, step int) string {
	name := func(minute int) string { return fmt.Sprintf(":%02d", minute) }
	if step > 0 && len(minutes) > longestList {
		return name(minutes[0]) + ", " + name(minutes[1]) + " and so on to " + name(minutes[len(minutes)-1])
	}
	return p.list(namesOf(minutes, name), "and")
}

const everyDay = "every day"

// days follows cron's rule: a day must match both of its fields if one starts with a star, and otherwise either.
func (p *phrasing) days(spec *cron.SpecSchedule) string {
	dates, weekdays, months := valuesOf(spec.Dom, 1, 31), valuesOf(spec.Dow, 0, 6), valuesOf(spec.Month, 1, 12)
	either, anyDate, anyWeekday := (spec.Dom|spec.Dow)&starBit == 0, len(dates) == 31, len(weekdays) == 7
	of, in := " of each month", ""
	if len(months) < 12 {
		named := p.list(stretches(months, func(month int) string { return time.Month(month).String() }), "and")
		of, in = " of "+named, " in "+named
	}
	if (anyDate && anyWeekday) || (either && (anyDate || anyWeekday)) {
		return everyDay + in
	}
	var byDate, byWeekday []string
	if !anyDate {
		byDate = append(byDate, "on the "+p.list(p.dates(dates, spec.DomConstraints), "and")+of)
	}
	nths := nthWeekdays(spec.DowConstraints)
	if !anyDate && !anyWeekday && !either {
		allowed := append(weekdayNames(weekdays), nths...)
		return byDate[0] + ", if it is a " + p.list(allowed, "or")
	}
	if !anyWeekday && len(weekdays) > 0 {
		byWeekday = append(byWeekday, "every "+p.list(weekdayNames(weekdays), "and")+in)
	}
	if !anyWeekday && len(nths) > 0 {
		byWeekday = append(byWeekday, "on the "+p.list(nths, "and")+of)
	}
	return strings.Join(append(byDate, byWeekday...), ", and ")
}

func (p *phrasing) dates(dates []int, rules []cron.DomConstraint) []string {
	names := stretches(dates, ordinal)
	if len(dates) == 16 && stepIn(dates) == 2 {
		names = []string{"odd days"}
	}
	for _, rule := range rules {
		switch rule.Type {
		case cron.DomLast:
			names = append(names, "last day")
		case cron.DomLastOffset:
			names = append(names, ordinal(rule.N+1)+" last day")
		case cron.DomLastWeekday:
			names = append(names, "last weekday")
		case cron.DomNearestWeekday:
			names = append(names, "weekday nearest the "+ordinal(rule.N))
		}
	}
	return names
}

func weekdayNames(weekdays []int) []string {
	if slices.Equal(weekdays, []int{1, 2, 3, 4, 5}) {
		return []string{"weekday"}
	}
	if len(weekdays) > 0 && weekdays[0] == 0 { // Sunday goes last, beside Saturday.
		weekdays = append(slices.Clone(weekdays[1:]), 0)
	}
	return namesOf(weekdays, func(weekday int) string { return time.Weekday(weekday).String() })
}

func nthWeekdays(rules []cron.DowConstraint) (names []string) {
	for _, rule := range rules {
		nth := "last"
		if rule.N > 0 {
			nth = []string{"first", "second", "third", "fourth", "fifth"}[rule.N-1]
		}
		names = append(names, nth+" "+time.Weekday(rule.Weekday).String())
	}
	return names
}

func valuesOf(bits uint64, first, last int) (values []int) {
	for value := first; value <= last; value++ {
		if bits&(1<<value) != 0 {
			values = append(values, value)
		}
	}
	return values
}

func namesOf(values []int, name func(int) string) (names []string) {
	for _, value := range values {
		names = append(names, name(value))
	}
	return names
}

// stepIn is the distance between values that are evenly spaced, and otherwise 0.
func stepIn(values []int) (step int) {
	for i := 1; i < len(values); i++ {
		if i > 1 && values[i]-values[i-1] != step {
			return 0
		}
		step = values[i] - values[i-1]
	}
	return step
}

// runsIn gives the first and the last of each run of values that follow one another.
func runsIn(values []int) (runs [][2]int) {
	for i, value := range values {
		if i == 0 || value != values[i-1]+1 {
			runs = append(runs, [2]int{value, value})
		}
		runs[len(runs)-1][1] = value
	}
	return runs
}

// stretches names values, and three or more in a row by their ends.
func stretches(values []int, name func(int) string) (names []string) {
	for _, run := range runsIn(values) {
		if run[1]-run[0] > 1 {
			names = append(names, name(run[0])+" to "+name(run[1]))
		} else {
			names = append(names, namesOf(slices.Compact(run[:]), name)...)
		}
	}
	return names
}

func ordinal(number int) string {
	suffix := "th"
	if last := number % 10; number/10 != 1 && last >= 1 && last <= 3 {
		suffix = []string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(number) + suffix
}

func plural(count float64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.FormatFloat(count, 'f', -1, 64) + " " + noun
}
