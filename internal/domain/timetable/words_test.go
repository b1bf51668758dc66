package timetable

import (
	"testing"
	"time"
)

func TestAnExpressionInWords(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string]string{
		"0 9 * * MON-FRI":       "Every weekday at 09:00",
		"0  9 * * monday–5":     "Every weekday at 09:00",
		"* * * * *":             "Every minute",
		"*/15 * * * *":          "Every 15 minutes",
		"*/15 9-17 * * MON-FRI": "Every weekday, every 15 minutes from 09:00 to 17:45",
		"*/30 22-2 * * FRI":     "Every Friday, every 30 minutes from 00:00 to 02:30 and from 22:00 to 23:30",
		"* 9 * * *":             "Every minute from 09:00 to 09:59",
		"5,35 * * * *":          "Every hour at :05 and :35",
		"*/7 * * * *":           "Every hour at :00, :07 and so on to :56",
		"*/45 * * * *":          "Every hour at :00 and :45",
		"*/60 * * * *":          "Every hour",
		"15 */2 * * *":          "Every 2 hours at :15",
		"0 */5 * * *":           "Every 5 hours from 00:00 to 20:00",
		"30 9-17 * * *":         "Every hour from 09:30 to 17:30",
		"0 6,9-17 * * *":        "Every hour at 06:00 and from 09:00 to 17:00",
		"0,30 9,17 * * *":       "Every day at 09:00, 09:30, 17:00 and 17:30",
		"30 6 * * 7":            "Every Sunday at 06:30",
		"0 8 * * SAT,SUN":       "Every Saturday and Sunday at 08:00",
		"0 8 * * FRI-MON":       "Every Monday, Friday, Saturday and Sunday, at 08:00",
		"0 0 1 JAN,JUL *":       "On the 1st of January and July at 00:00",
		"0 0 * 3-5 *":           "Every day in March to May at 00:00",
		"0 0 2,11-13,22 * *":    "On the 2nd, 11th to 13th and 22nd of each month, at 00:00",
		"0 18 L * *":            "On the last day of each month at 18:00",
		"0 18 L-2 * *":          "On the 3rd last day of each month at 18:00",
		"0 9 * * TUE#2":         "On the second Tuesday of each month at 09:00",
		"0 9 * * MON,FRI#L":     "Every Monday, and on the last Friday of each month, at 09:00",
		"0 9 * * 7#1":           "On the first Sunday of each month at 09:00",
		"@hourly":               "Every hour",
		"@weekly":               "Every Sunday at 00:00",
		"@yearly":               "On the 1st of January at 00:00",

		// Either day field may match, unless one starts with a star.
		"0 9 13 * FRI":    "On the 13th of each month, and every Friday, at 09:00",
		"0 9 13 JUN FRI":  "On the 13th of June, and every Friday in June, at 09:00",
		"0 9 1-31 * FRI":  "Every day at 09:00",
		"0 9 13 * 0-6":    "Every day at 09:00",
		"0 9 */2 * MON":   "On the odd days of each month, if it is a Monday, at 09:00",
		"0 9 1-7 * */7":   "On the 1st to 7th of each month, if it is a Sunday, at 09:00",
		"0 9 */10 * *":    "On the 1st, 11th, 21st and 31st of each month, at 09:00",
		"0 9 ? * MON,WED": "Every Monday and Wednesday at 09:00",

		"1,2,4,8,16,32,59 * * * *": "",
		"*/5 */2 * * *":            "",
		"0 0 */3 * *":              "",
	} {
		table, err := ParseCron(expression, time.UTC)
		if err != nil {
			t.Errorf("%s: %v", expression, err)
		} else if got := table.Words(); got != want {
			t.Errorf("%s is %q, want %q", expression, got, want)
		}
	}
}

func TestAnIntervalInWords(t *testing.T) {
	t.Parallel()
	for every, want := range map[string]string{
		"1s": "Every second", "60m": "Every hour", "90m": "Every 90 minutes", "1d12h": "Every 36 hours", "7d": "Every 7 days", "365d": "Every 365 days",
		"1500ms": "Every 1.5 seconds", "1d30m": "Every 1 day 30 minutes",
	} {
		length, err := ParseEvery(every)
		if got := (Interval{Length: length}).Words(); err != nil || got != want {
			t.Errorf("%s is %q (%v), want %q", every, got, err, want)
		}
	}
}
