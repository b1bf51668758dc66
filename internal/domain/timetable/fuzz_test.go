package timetable

import (
	"testing"
	"time"
)

// The zones have half an hour's change, a change at midnight, and a day that was left out.
var fuzzedZones = []string{"UTC", "Europe/Paris", "Australia/Lord_Howe", "America/Havana", "Pacific/Apia"}

func FuzzCron(f *testing.F) {
	f.Add("30 2 * * *", uint8(1), uint32(1806192000), uint16(900))
	f.Add("*/20 * * * sunday", uint8(2), uint32(1806764000), uint16(30000))
	f.Add("0 0 30 12 *", uint8(4), uint32(1325100000), uint16(1))
	f.Add("@daily", uint8(3), uint32(1825300000), uint16(65535))
	f.Add("0 9 L feb 5#2", uint8(0), uint32(0), uint16(7))
	f.Add("0 0 31 2 *", uint8(0), uint32(0), uint16(7))
	f.Fuzz(func(t *testing.T, text string, place uint8, seconds uint32, share uint16) {
		zone, err := Zone(fuzzedZones[int(place)%len(fuzzedZones)])
		if err != nil {
			t.Fatal(err)
		}
		c, err := ParseCron(text, zone)
		if err != nil {
			return
		}
		after := time.Unix(int64(seconds), 0)
		tick := c.Next(after)
		if !tick.After(after) || c.Words() == "" {
			t.Fatalf("after %v comes %v, in words %q", after, tick, c.Words())
		}
		// Gateways ask at different times, and must agree.
		between := after.Add(tick.Sub(after) / (1 << 16) * time.Duration(share))
		if next, latest := c.Next(between), Latest(c, after, tick); !next.Equal(tick) || !latest.Equal(tick) {
			t.Fatalf("after %v comes %v, but after %v comes %v, and the latest is %v", after, tick, between, next, latest)
		}
		// Away from a change of the clock, the library's own reading of the zone is right.
		if start, end := after.In(zone).ZoneBounds(); after.Sub(start) > 48*time.Hour && (end.IsZero() || end.Sub(tick) > 48*time.Hour) {
			plain := *c.wall
			if plain.Location = zone; !plain.Next(after).Equal(tick) {
				t.Fatalf("after %v comes %v, and for the library %v", after, tick, plain.Next(after))
			}
		}
	})
}
