package feed

import "testing"

func FuzzParseCursor(f *testing.F) {
	for _, seed := range []string{"17-0-0a1b", "17-2-0a1b-40", "17-2--9", "0", "1-99999-a", "999999999999999999-9999-_."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, id string) {
		c, err := parseCursor(id)
		if err != nil {
			return
		} else if c.since <= c.Position {
			c.since = 0 // It says nothing then, and is left out.
		}
		if again, err := parseCursor(c.String()); again != c {
			t.Fatalf("%+v is written as %s, and read as %+v, %v", c, c, again, err)
		}
	})
}
