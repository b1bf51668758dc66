package timetable

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A container may have none.
)

var (
	// zoneName leaves out the files that some machines keep among the zones, such as localtime and right/UTC.
	zoneName = regexp.MustCompile(`^[A-Z][\w/+-]{0,63}$`)
	word     = regexp.MustCompile(`[a-z]+`)
	// oddSpellings are where a zone's name does not simply capitalize each word.
	oddSpellings = strings.NewReplacer("_Of_", "_of_", "_Es_", "_es_", "-Au-", "-au-", "Us/", "US/", "Gmt", "GMT", "Utc", "UTC",
		"Mcmurdo", "McMurdo", "Dumontdurville", "DumontDUrville")

	// zones lets schedules share a zone's rules, which take kilobytes.
	zones sync.Map
)

// Zone finds an IANA zone, in any letter case. An empty name is UTC.
func Zone(name string) (*time.Location, error) {
	given := strings.ReplaceAll(Tidy(name), " ", "_")
	if given == "" {
		return time.UTC, nil
	}
	capitalized := word.ReplaceAllStringFunc(strings.ToLower(given), func(w string) string { return strings.ToUpper(w[:1]) + w[1:] })
	for _, spelling := range []string{oddSpellings.Replace(capitalized), given, strings.ToUpper(given)} {
		if zone, known := zones.Load(spelling); known {
			return zone.(*time.Location), nil
		} else if spelling == "Local" || !zoneName.MatchString(spelling) {
			continue // Gateways may differ in what is local.
		}
		if zone, err := time.LoadLocation(spelling); err == nil {
			zones.Store(spelling, zone)
			return zone, nil
		}
	}
	return nil, fmt.Errorf("%.80q is not a time zone (want an IANA name, such as Europe/Paris or UTC)", name)
}
