package usd_test

import (
	"math/big"
	"testing"

	"github.com/houston/houston/pkg/usd"
)

func FuzzParse(f *testing.F) {
	f.Add("2.50", "0.0000000000005")
	f.Add("1e12", ".999999999999e0")
	f.Add("999999999999.9999999999999", "1.")
	f.Add("-1", "0x10")
	exactly := func(text string) *big.Rat {
		exact, _ := new(big.Rat).SetString(text)
		return exact
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		a, err := usd.Parse(first)
		if err != nil {
			return
		}
		if off := new(big.Rat).Sub(exactly(first), exactly(a.String())); off.Abs(off).Cmp(exactly("5e-13")) > 0 {
			t.Fatalf("got %s", a)
		} else if again, err := usd.Parse(a.String()); again != a || usd.Of(a.String()) != a {
			t.Fatalf("%s is read again as %s, %v", a, again, err)
		}
		b, _ := usd.Parse(second)
		x, y := exactly(a.String()), exactly(b.String())
		if sum := a.Plus(b); exactly(sum.String()).Cmp(new(big.Rat).Add(x, y)) != 0 || sum.Minus(b) != a || a.Compare(b) != x.Cmp(y) {
			t.Fatalf("%s and %s add up to %s, and compare as %d", a, b, sum, a.Compare(b))
		}
	})
}
