package web

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/text/plaintext"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/budget"
)

const (
	// maxDiscarded is the largest body that is read only to be refused.
	maxDiscarded = 2 * workspace.MaxFileSize
	// bodyTimeout begins when a large body's turn comes.
	bodyTimeout = 30 * time.Second
)

// ReadAll reads a body, once there is memory for it, up to one byte over a limit.
// A large one then gets a time of its own to arrive.
func ReadAll(w http.ResponseWriter, r *http.Request, limit int64, timeout time.Duration) ([]byte, error) {
	var body bytes.Buffer
	body.Grow(int(min(max(r.ContentLength, 0), 16<<10)) + bytes.MinRead) // More is taken only as it arrives.
	if _, err := io.CopyN(&body, r.Body, budget.Free+1); errors.Is(err, io.EOF) {
		return body.Bytes(), nil
	} else if err != nil {
		return nil, err
	}
	size := limit
	if r.ContentLength > 0 {
		size = min(r.ContentLength, limit)
	}
	if err := budget.HoldBody(r.Context(), size); err != nil {
		return nil, err
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(timeout)) // Fails only on a closed connection.
	body.Grow(int(size) - body.Len() + 2*bytes.MinRead)
	_, err := body.ReadFrom(io.LimitReader(r.Body, limit+1-int64(body.Len())))
	return body.Bytes(), err
}

// ReadBody returns a request's body as it was sent, and refuses one over the limit.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	return ReadUpTo(w, r, api.MaxBody, refusal.ErrTooLarge)
}

// ReadUpTo is [ReadBody] with another limit. Each MiB has as long to arrive as a usual body.
func ReadUpTo(w http.ResponseWriter, r *http.Request, limit int64, tooLarge error) ([]byte, error) {
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	switch body, err := ReadAll(w, r, limit, bodyTimeout*time.Duration(max(r.ContentLength/api.MaxBody, 1))); {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refusal.New(http.StatusRequestTimeout, "", "the request body arrived too slowly")
	case err != nil:
		return nil, refusal.Invalid("the request body was cut short")
	case int64(len(body)) > limit:
		return nil, tooLarge
	default:
		return body, nil
	}
}

// discardRest reads what is left of a body. Otherwise a client that writes all before it reads
// would see a reset, and not its refusal.
func discardRest(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength == 0 || r.ContentLength > maxDiscarded || r.ProtoMajor != 1 || r.Header.Get("Expect") != "" {
		return
	}
	if r.ContentLength < 0 || r.ContentLength > budget.Free {
		_ = http.NewResponseController(w).Flush() // A client that does read need not send the rest.
	}
	_, _ = io.CopyN(io.Discard, r.Body, maxDiscarded)
}

// checkEncoding refuses a compressed body, which would be stored or parsed as it is.
func checkEncoding(w http.ResponseWriter, r *http.Request) error {
	for _, encoding := range r.Header.Values("Content-Encoding") {
		if r.ContentLength != 0 && encoding != "" && !strings.EqualFold(encoding, "identity") {
			w.Header().Set("Accept-Encoding", "identity")
			return refusal.New(http.StatusUnsupportedMediaType, "",
				"Content-Encoding "+strconv.Quote(view.Clip(encoding, 40))+" is not supported: send the body uncompressed, without that header")
		}
	}
	return nil
}

// ReadText is [ReadBody] for JSON or a form: UTF-8, or UTF-16 with a byte-order mark. It refuses
// what a decoder would silently turn into U+FFFD.
func ReadText(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := ReadBody(w, r)
	switch {
	case err != nil:
	case bytes.HasPrefix(body, []byte{0xFF, 0xFE}):
		err = checkUTF16(body, binary.LittleEndian)
	case bytes.HasPrefix(body, []byte{0xFE, 0xFF}):
		err = checkUTF16(body, binary.BigEndian)
	default:
		err = checkUTF8(body)
	}
	if err != nil {
		return nil, err
	}
	text := plaintext.Decode(body)
	return text, checkEscapes(text)
}

func checkUTF8(text []byte) error {
	for at, valid := 0, utf8.Valid(text); !valid; {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			return refusal.Invalid("the request body is not UTF-8: byte %d is 0x%02X; if it is Latin-1 or another charset, convert it", at+1, text[at])
		}
		at += size
	}
	return nil
}

func checkUTF16(text []byte, order binary.ByteOrder) error {
	unit := func(at int) rune { return rune(order.Uint16(text[at:])) }
	for at := 0; at < len(text); at += 2 {
		switch {
		case at+2 <= len(text) && !utf16.IsSurrogate(unit(at)):
		case at+4 <= len(text) && isPair(unit(at), unit(at+2)):
			at += 2
		default:
			return refusal.Invalid("the request body has the mark of UTF-16, but half a character at byte %d; send it as UTF-8", at+1)
		}
	}
	return nil
}

// checkEscapes refuses half a surrogate pair, as JavaScript writes for a string that was cut in an emoji.
func checkEscapes(text []byte) error {
	const length = len(`\uD83D`)
	escaped := func(text []byte) rune {
		if len(text) < length || text[0] != '\\' || text[1] != 'u' {
			return 0
		}
		unit, _ := strconv.ParseUint(string(text[2:length]), 16, 16) // The parser refuses a bad one.
		return rune(unit)
	}
	for at := bytes.IndexByte(text, '\\'); at >= 0; at = bytes.IndexByte(text, '\\') {
		switch text = text[at:]; {
		case !utf16.IsSurrogate(escaped(text)):
			text = text[min(2, len(text)):]
		case isPair(escaped(text), escaped(text[length:])):
			text = text[2*length:]
		default:
			return refusal.Invalid("the request body has %s, half of a surrogate pair, which UTF-8 cannot hold; cut texts between characters", text[:length])
		}
	}
	return nil
}

func isPair(first, second rune) bool {
	return utf16.DecodeRune(first, second) != unicode.ReplacementChar
}
