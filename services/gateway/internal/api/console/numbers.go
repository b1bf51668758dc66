package console

import (
	"regexp"
	"strconv"
	"strings"
)

// A separator counts only between groups of three, since 1,5 is one and a half in much of the world.
// So is 1,500 of dollars, unless a point follows.
var (
	wholePattern   = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}([,\p{Zs}]\d{3})+)$`)
	dollarsPattern = regexp.MustCompile(`^\$? ?(\d+\.?|\d*\.\d+|[1-9]\d{0,2}(,\d{3})+\.\d+)$`)
	notInNumber    = regexp.MustCompile(`[^\d.]`)
)

// wholeNumber reads a number as people type it. An empty field is 0.
func wholeNumber(typed string) (number uint32, valid bool) {
	typed = strings.TrimSpace(typed)
	parsed, err := strconv.ParseUint(notInNumber.ReplaceAllString(typed, ""), 10, 32)
	return uint32(parsed), typed == "" || (err == nil && wholePattern.MatchString(typed))
}

// dollars reads an amount as people type it. An empty field is 0.
func dollars(typed string) (amount float64, valid bool) {
	typed = strings.TrimSpace(typed)
	amount, err := strconv.ParseFloat(notInNumber.ReplaceAllString(typed, ""), 64)
	return amount, typed == "" || (err == nil && dollarsPattern.MatchString(typed))
}
