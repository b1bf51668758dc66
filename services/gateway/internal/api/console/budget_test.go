package console

import (
	"testing"

	"github.com/houston/houston/pkg/usd"
)

func TestWhatWasSpentIsNeverRoundedUp(t *testing.T) {
	t.Parallel()
	for amount, want := range map[string]string{"0": "$0.00", "19.999": "$19.99", "1200": "$1,200.00", "0.5": "$0.50", "0.01239": "$0.0123", "0.00001": "<$0.0001"} {
		if got := cents(usd.Of(amount)); got != want {
			t.Errorf("%s is %q, want %q", amount, got, want)
		}
	}
}
