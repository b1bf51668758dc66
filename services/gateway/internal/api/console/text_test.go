package console

import (
	"strings"
	"testing"
)

func TestIndentingDoesNotSwell(t *testing.T) {
	deep := strings.Repeat("[", 199) + strings.Repeat("1,", 10_000) + "1" + strings.Repeat("]", 199)
	if got := indented(deep); got != deep {
		t.Errorf("%d bytes became %d", len(deep), len(got))
	}
	if got := indented(`{"a":1}`); got != "{\n  \"a\": 1\n}" {
		t.Errorf("got %q", got)
	}
}

func TestInvisibleCharactersAreSpelledOut(t *testing.T) {
	for text, want := range map[string]string{
		"é 語\n\t😀":             "é 語\n\t😀",
		"\ufe0f\u3164":         `\ufe0f\u3164`,
		"\u007f\u0085\u2028":   `\u007f\u0085\u2028`,
		"\U000e0041\U000e0100": `\udb40\udc41\udb40\udd00`,
	} {
		if got := revealed(text); got != want {
			t.Errorf("%+q gives %+q, want %+q", text, got, want)
		}
	}
}
