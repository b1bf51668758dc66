package pools_test

import (
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/pools"
)

func FuzzParseLease(f *testing.F) {
	short, long := strings.Repeat("0a", 8), strings.Repeat("f1", 16)
	for _, seed := range []string{short + "." + long + ".17." + short, short + "." + long + ".17." + short + ".>", "a.b.c.d", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lease, valid := pools.ParseLease(text)
		if again, _ := pools.ParseLease(lease.String()); valid && (again != lease || strings.Trim(text, "0123456789abcdef.") != "" || strings.Count(text, ".") != 3) {
			t.Fatalf("got %+v, and then %+v", lease, again)
		}
	})
}
