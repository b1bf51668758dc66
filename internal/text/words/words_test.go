package words_test

import (
	"strings"
	"testing"

	"github.com/houston/houston/internal/text/words"
)

func TestWordsAreFoundHoweverTheyAreTyped(t *testing.T) {
	for text, want := range map[string]string{
		"Refund ORDER #42, refund!": "42 order refund",
		"Cafe\u0301 CAFÉ\r\n":       "café",
		"ΟΔΟΣ οδος":                 "οδοσ",
		"ＶＰＮ接続error":                "error vpn 接 続",
		"हिन्दी में":                "में हिन्दी",
		"Straße STRASSE":            "strasse",
		"⚠\ufe0fPayment ❤\ufe0f":    "payment",
		"… ?":                       "",
	} {
		if got := strings.Join(words.Of(text), " "); got != want {
			t.Errorf("%q has the words %q, want %q", text, got, want)
		}
	}
}
