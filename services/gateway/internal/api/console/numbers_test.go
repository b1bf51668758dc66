package console

import "testing"

func TestANumberIsReadOnlyIfItHasOneMeaning(t *testing.T) {
	for typed, want := range map[string]uint32{"": 0, " 15 ": 15, "1,500": 1500, "1 000 000": 1_000_000, "20\u202f000": 20_000} {
		if got, valid := wholeNumber(typed); !valid || got != want {
			t.Errorf("wholeNumber(%q) = %d, %t, want %d", typed, got, valid, want)
		}
	}
	for _, typed := range []string{"1,5", "1 5", "0,500", "1,5000", "1.000", "-1", "1e3", ",", "many", "4294967296"} {
		if got, valid := wholeNumber(typed); valid {
			t.Errorf("wholeNumber(%q) = %d", typed, got)
		}
	}
	for typed, want := range map[string]float64{"": 0, "$0.50": 0.5, ".5": 0.5, "$ 20": 20, "1,500.25": 1500.25} {
		if got, valid := dollars(typed); !valid || got != want {
			t.Errorf("dollars(%q) = %v, %t, want %v", typed, got, valid, want)
		}
	}
	for _, typed := range []string{"1,5", "1,500", "1.500,25", "-1", "NaN", "Inf", "1e3", "0x10", "$", "€5"} {
		if got, valid := dollars(typed); valid {
			t.Errorf("dollars(%q) = %v", typed, got)
		}
	}
}
