// Package duration reads lengths of time as people write them in files, flags and requests.
package duration

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// days takes at most five digits, since more would overflow.
var days = regexp.MustCompile(`^(\d{1,5})d`)

// Parse is [time.ParseDuration] that also takes leading days, spaces and capitals. The length is above zero.
func Parse(text string) (time.Duration, error) {
	plain, whole := strings.ToLower(strings.Join(strings.Fields(text), "")), ""
	if match := days.FindStringSubmatch(plain); match != nil {
		count, _ := strconv.Atoi(match[1]) // It has only digits.
		whole, plain = strconv.Itoa(24*count)+"h", plain[len(match[0]):]
	}
	length, err := time.ParseDuration(whole + plain)
	if err != nil || length <= 0 {
		return 0, fmt.Errorf("%.40q is not a length of time above zero; write a number and a unit (ms, s, m, h or d), such as 90s", text)
	}
	return length, nil
}
