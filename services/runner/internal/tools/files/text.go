package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/text/plaintext"
)

var errNotText = errors.New("not text")

// readExact returns a file's bytes and its exact text: without its byte-order mark, but with its line
// endings and any bytes that are not UTF-8. Only where all lines end in CR alone do they come with LF.
func readExact(ctx context.Context, ws *workspace.Workspace, path string) (data []byte, exact string, err error) {
	if data, err = ws.Read(ctx, path); err != nil {
		return nil, "", err
	}
	exact, err = exactText(path, data)
	return data, exact, err
}

func exactText(path string, data []byte) (string, error) {
	text := plaintext.Decode(data)
	if bytes.IndexByte(text, 0) >= 0 {
		return "", fmt.Errorf("%q is %w: it is binary, or is neither UTF-8 nor UTF-16 with a byte-order mark", path, errNotText)
	}
	if bytes.IndexByte(text, '\n') < 0 {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	return string(text), nil
}

// Text returns a file's bytes as read_file shows them, or an error if they are not text.
func Text(path string, data []byte) (string, error) {
	exact, err := exactText(path, data)
	return shown(exact), err
}

// shown is an exact text as the model sees it: with LF, and U+FFFD for each byte that is not UTF-8.
func shown(exact string) string {
	return strings.Map(func(r rune) rune { return r }, strings.ReplaceAll(exact, "\r\n", "\n"))
}

// exactLength is how many bytes of an exact text are shown as the first length bytes.
func exactLength(exact string, length int) (offset int) {
	for length > 0 {
		r, size := utf8.DecodeRuneInString(exact[offset:])
		if strings.HasPrefix(exact[offset:], "\r\n") {
			size = 2
		}
		offset, length = offset+size, length-utf8.RuneLen(r)
	}
	return offset
}

// readText returns a text file as the model sees it, the same however it was saved.
func readText(ctx context.Context, ws *workspace.Workspace, path string) (string, error) {
	_, exact, err := readExact(ctx, ws, path)
	return shown(exact), err
}

// A form is a way to save text.
type form struct {
	mark     string
	encoding encoding.Encoding
	onlyCR   bool
}

// forms are those that readExact reads. UTF-8 passes as it is, so that invalid bytes stay.
var forms = []form{
	{mark: "", encoding: encoding.Nop},
	{mark: "\xEF\xBB\xBF", encoding: encoding.Nop},
	{mark: "\xFF\xFE", encoding: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{mark: "\xFE\xFF", encoding: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

func (f form) encode(exact string) []byte {
	if f.onlyCR {
		exact = strings.ReplaceAll(exact, "\n", "\r")
	}
	data, _ := f.encoding.NewEncoder().Bytes([]byte(exact)) // These encodings hold all of Unicode.
	return append([]byte(f.mark), data...)
}

// readToChange returns a file's exact text, and the form that makes the same bytes of it again.
func readToChange(ctx context.Context, ws *workspace.Workspace, path string) (string, form, error) {
	data, exact, err := readExact(ctx, ws, path)
	if err != nil {
		return "", forms[0], err
	}
	for _, f := range forms {
		for _, f.onlyCR = range []bool{false, true} {
			if bytes.Equal(f.encode(exact), data) {
				return exact, f, nil
			}
		}
	}
	return "", forms[0], fmt.Errorf("%q was not changed: it is damaged UTF-16, with half a character that saving it would lose; it can only be replaced whole", path)
}

// lastEnding is the last line ending in an exact text, or LF if it has none.
func lastEnding(exact string) string {
	if end := strings.LastIndexByte(exact, '\n'); end > 0 && exact[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}
