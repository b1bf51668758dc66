package jsonline

import (
	"bytes"
	"crypto/rand"
	"io"
	"reflect"
	"strconv"
	"unicode/utf8"
)

const (
	// longText is the size above which a string is encoded only as it is written, a piece at a time.
	longText, textPiece = 256 << 10, 64 << 10
	// quoted follows the number of a text that stands in JSON which is itself in a string.
	quoted = "q"
)

// Line is a value's encoding, for a writer. An encoder holds several copies of all that it encodes,
// which for control characters is six times the text. A Line holds none of its long texts.
type Line struct {
	// Short is the encoding with each long text's number, between two marks, in place of the text.
	Short []byte
	// mark is random, so that no client can put it in a text.
	mark  string
	texts []string
}

// Prepare is [Marshal] for a value that may have long texts. It does not change the value.
func Prepare(value any) (line Line, err error) {
	if short, changed := line.setAside(reflect.ValueOf(value)); changed {
		value = short.Interface()
	}
	line.Short, err = Marshal(value)
	return line, err
}

// IsWhole reports whether Short is all of the line. Otherwise the line is longer than [MaxLine].
func (l Line) IsWhole() bool { return l.texts == nil }

// setAside copies only the parts of a value that lead to a long text.
func (l *Line) setAside(value reflect.Value) (short reflect.Value, changed bool) {
	switch value.Kind() { //nolint:exhaustive // The others hold no text.
	case reflect.String:
		if value.Len() > longText {
			if l.mark == "" {
				l.mark = rand.Text()
			}
			l.texts = append(l.texts, value.String())
			return reflect.ValueOf(l.mark + strconv.Itoa(len(l.texts)-1) + l.mark).Convert(value.Type()), true
		}
	case reflect.Interface:
		return l.setAside(value.Elem())
	case reflect.Pointer:
		if part, changed := l.setAside(value.Elem()); changed {
			short = reflect.New(value.Type().Elem())
			short.Elem().Set(part)
		}
	case reflect.Struct:
		for i := range value.NumField() {
			if !value.Field(i).CanInterface() {
				continue
			}
			if part, changed := l.setAside(value.Field(i)); changed {
				if !short.IsValid() {
					short = reflect.New(value.Type()).Elem()
					short.Set(value)
				}
				short.Field(i).Set(part)
			}
		}
	case reflect.Slice:
		for i := 0; i < value.Len() && value.Type().Elem().Kind() != reflect.Uint8; i++ {
			if part, changed := l.setAside(value.Index(i)); changed {
				if !short.IsValid() {
					short = reflect.AppendSlice(reflect.Zero(value.Type()), value)
				}
				short.Index(i).Set(part)
			}
		}
	case reflect.Map:
		for key, entry := range value.Seq2() {
			if part, changed := l.setAside(entry); changed {
				if !short.IsValid() {
					short = reflect.MakeMap(value.Type())
					for key, entry := range value.Seq2() {
						short.SetMapIndex(key, entry)
					}
				}
				short.SetMapIndex(key, part)
			}
		}
	}
	return short, short.IsValid()
}

// parts has JSON at its even places, and the numbers of texts between.
func (l Line) parts() [][]byte {
	if l.IsWhole() {
		return [][]byte{l.Short}
	}
	return bytes.Split(l.Short, []byte(l.mark))
}

// Text is Short for use as a string, in a value whose encoding then goes to [Line.Within].
func (l Line) Text() string {
	parts := l.parts()
	for i := 1; i < len(parts); i += 2 {
		parts[i] = []byte(string(parts[i]) + quoted)
	}
	return string(bytes.Join(parts, []byte(l.mark)))
}

// Within gives the line of an encoding that has this one's Short or Text in it.
func (l Line) Within(encoded []byte) Line {
	l.Short = encoded
	return l
}

// Send writes the line, without the newline.
func (l Line) Send(w io.Writer) (err error) {
	for i, part := range l.parts() {
		if i%2 == 0 {
			_, err = w.Write(part)
		} else {
			digits, twice := bytes.CutSuffix(part, []byte(quoted))
			number, _ := strconv.Atoi(string(digits)) // It was written above.
			err = sendText(w, l.texts[number], twice)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func sendText(w io.Writer, text string, twice bool) error {
	for text != "" {
		end := pieceEnd(text)
		piece := unquotedEncoding(text[:end])
		if text = text[end:]; twice {
			piece = unquotedEncoding(string(piece))
		}
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// pieceEnd is within no character.
func pieceEnd(text string) int {
	if len(text) <= textPiece {
		return len(text)
	}
	for end := textPiece; end > textPiece-utf8.UTFMax; end-- {
		if utf8.RuneStart(text[end]) {
			return end
		}
	}
	return textPiece
}

func unquotedEncoding(text string) []byte {
	encoded, _ := Marshal(text) // A string always encodes.
	return encoded[1 : len(encoded)-1]
}
