package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// clip shortens a text, and shows that it did.
func clip(text string, characters int) string {
	if short := view.Clip(text, characters); short != text {
		return short + "…"
	}
	return text
}

func capital(text string) string {
	first := view.Clip(text, 1)
	return strings.ToUpper(first) + text[len(first):]
}

func span(d time.Duration) string {
	switch d = max(d, 0); {
	case d < time.Millisecond:
		return "<1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	case d < 2*day:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%d days %d h", d/day, d%day/time.Hour)
}

func grouped(number int) string {
	if number < 1000 {
		return strconv.Itoa(number)
	}
	return fmt.Sprintf("%s,%03d", grouped(number/1000), number%1000)
}

func compact(number uint64) string {
	switch {
	case number < 10_000:
		return grouped(int(number))
	case number < 1_000_000:
		return fmt.Sprintf("%.1fk", float64(number)/1e3)
	case number >= 1e9:
		return fmt.Sprintf("%.2fB", float64(number)/1e9)
	}
	return fmt.Sprintf("%.1fM", float64(number)/1e6)
}

func counted(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return grouped(number) + " " + noun
}

func byteSize(size int64) string {
	switch {
	case size < 1<<10:
		return fmt.Sprintf("%d B", size)
	case size < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(size)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(size)/(1<<20))
}

// indented lays out JSON, unless it is no JSON or nested so deep that it would swell.
func indented(text string) string {
	var out bytes.Buffer
	nested := strings.Count(text, "[") + strings.Count(text, "{")
	if nested > 200 || nested*strings.Count(text, ",") > 100_000 || json.Indent(&out, []byte(text), "", "  ") != nil {
		return text
	}
	return out.String()
}

var invisible = []*unicode.RangeTable{
	unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point,
}

// revealed spells out the characters that are invisible or turn text around, so that what a person
// approves is what they read.
func revealed(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r == '\n' || r == '\t' || !unicode.In(r, invisible...) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) { // As JSON spells it.
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// gist is a call's arguments on one short line.
func gist(args string) string {
	return clip(strings.Trim(strings.Join(strings.Fields(strings.ReplaceAll(view.Clip(args, 400), `"`, "")), " "), "{} "), 120)
}

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }

func runsOn(settings *eventsv1.Settings) string {
	switch {
	case settings.GetProgram() != "":
		return "program " + settings.GetProgram()
	case settings.GetWorker() != "":
		return "worker pool " + settings.GetWorker()
	case settings.GetProvider() == "":
		return cmp.Or(settings.GetModel(), "default model")
	}
	return settings.GetProvider() + "/" + cmp.Or(settings.GetModel(), "default")
}

// current is the value of aria-current.
func current(is bool) string { return strconv.FormatBool(is) }
