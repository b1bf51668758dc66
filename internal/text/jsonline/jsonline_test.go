package jsonline_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/houston/houston/internal/text/jsonline"
)

// splitlines has all that Python's str.splitlines splits on.
const splitlines = "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029"

func TestNoLineEndIsLeftInAString(t *testing.T) {
	line, err := jsonline.Marshal("a" + splitlines + "\\\u0085")
	if want := `"a\n\r\u000b\f\u001c\u001d\u001e\u0085\u2028\u2029\\\u0085"`; string(line) != want || err != nil {
		t.Errorf("got %s, %v, want %s", line, err, want)
	}
}

func TestRawJSONBecomesOneLineWithTheSameDigits(t *testing.T) {
	written := "{\r\n  \"a\u2028\": \"<\u0085\u2029\x85\",\n  \"id\": [9007199254740993, 1.10, 1e999]\n}"
	line, err := jsonline.Marshal(json.RawMessage(written))
	if want := `{"a\u2028":"<\u0085\u2029` + "\uFFFD" + `","id":[9007199254740993,1.10,1e999]}`; string(line) != want || err != nil {
		t.Errorf("got %s, %v, want %s", line, err, want)
	}
}

func TestLogLineIsEscaped(t *testing.T) {
	var log bytes.Buffer
	slog.New(slog.NewJSONHandler(jsonline.Writer{To: &log}, nil)).Info("a\u0085b")
	if want := `"msg":"a\u0085b"}` + "\n"; !strings.HasSuffix(log.String(), want) {
		t.Errorf("got %q", &log)
	}
}

func TestPiecesFitAndAddUp(t *testing.T) {
	var everyCharacter strings.Builder
	for r := range unicode.MaxRune + 1 {
		everyCharacter.WriteRune(r)
	}
	texts := []string{"", everyCharacter.String()}
	for _, r := range splitlines + "\x00\b\t\"\\<>&a\x7fé€😀\uFFFD" {
		texts = append(texts, strings.Repeat(string(r), jsonline.MaxText+1))
	}
	for _, text := range texts {
		pieces := jsonline.Split(text)
		if len(pieces) == 0 || strings.Join(pieces, "") != text {
			t.Errorf("%.10q: %d pieces do not add up", text, len(pieces))
		}
		for _, piece := range pieces {
			encoded, _ := json.Marshal(piece)
			if size := len(jsonline.Escape(encoded)) - len(`""`); size > jsonline.MaxText || !utf8.ValidString(piece) {
				t.Errorf("%.10q: a piece has %d bytes, or part of a character", text, size)
			}
		}
	}
	if pieces := jsonline.Split(strings.Repeat("a", jsonline.MaxText)); len(pieces) != 1 {
		t.Errorf("a text that fits became %d pieces", len(pieces))
	}
}
