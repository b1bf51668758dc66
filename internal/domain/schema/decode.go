package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Numbers are compared exactly, so 1e999999 would be written out.
const maxDigits, maxExponent = 100, 400

// quoted is how many bytes show where a text stops being JSON.
const quoted = 60

func compacted(text []byte) ([]byte, error) {
	var compact bytes.Buffer
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF")))
	err := json.Compact(&compact, text)
	if err != nil { // Only Unmarshal tells the place.
		if wrong, is := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); is && wrong.Offset > 1 {
			before := strings.ToValidUTF8(string(text[max(0, wrong.Offset-quoted):wrong.Offset]), "")
			err = fmt.Errorf("%w, at the end of %q", err, strings.Join(strings.Fields(before), " "))
		}
	}
	return compact.Bytes(), err
}

// fenced finds the last Markdown block that is marked as JSON, or else the last that is not marked.
// No line of JSON ends with a backtick, so one inside a string closes nothing.
func fenced(answer string) (block string, found bool) {
	const fence = "```"
	var marked bool
	for {
		_, rest, opened := strings.Cut(answer, fence)
		if !opened {
			return block, found
		}
		rest = strings.TrimLeft(rest, "` \t")
		body := strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
		language, length := strings.ToLower(rest[:len(rest)-len(body)]), 0
		for line := range strings.Lines(body) {
			if length += len(line); strings.HasSuffix(strings.TrimSpace(line), fence) {
				break
			}
		}
		if language == "json" || language == "" && !marked {
			block, found, marked = strings.TrimRight(body[:length], "` \t\r\n"), true, language == "json"
		}
		answer = body[length:]
	}
}

// reader refuses JSON that parsers read differently, since only one reading would be validated.
type reader struct {
	tokens              *json.Decoder
	path                []string
	values, longestPath int
	// depths is the sum of all values' depths.
	depths int
}

// escapes matches each escape that matters here, and has a group for half of a surrogate pair.
var escapes = regexp.MustCompile(`(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)`)

// decode takes valid JSON.
func decode(text []byte) (any, *reader, error) {
	if !utf8.Valid(text) {
		return nil, nil, errors.New("it is not UTF-8")
	}
	for _, match := range escapes.FindAllSubmatch(text, -1) {
		if match[1] != nil {
			return nil, nil, fmt.Errorf("%s is half of a surrogate pair", match[1])
		}
	}
	r := &reader{tokens: json.NewDecoder(bytes.NewReader(text))}
	r.tokens.UseNumber()
	value, err := r.value(0)
	return value, r, err
}

func (r *reader) value(pathLength int) (any, error) {
	token, err := r.tokens.Token()
	r.values, r.longestPath, r.depths = r.values+1, max(r.longestPath, pathLength), r.depths+len(r.path)
	switch token := token.(type) {
	case json.Delim:
		if len(r.path) == MaxDepth {
			return nil, fmt.Errorf("it is nested more than %d deep", MaxDepth)
		}
		return r.members(token == '{', pathLength)
	case json.Number:
		_, exponent, scaled := strings.Cut(strings.ToLower(token.String()), "e")
		if power, _ := strconv.Atoi(exponent); len(token) > maxDigits || scaled && (power > maxExponent || power < -maxExponent) {
			return nil, fmt.Errorf("%sa number may have %d characters, and an exponent of %d", at(r.path), maxDigits, maxExponent)
		}
	}
	return token, err
}

func (r *reader) members(keyed bool, pathLength int) (any, error) {
	object, array := map[string]any{}, []any{}
	for r.tokens.More() {
		key := strconv.Itoa(len(array))
		if keyed {
			token, _ := r.tokens.Token()
			key, _ = token.(string)
			if _, twice := object[key]; twice {
				return nil, fmt.Errorf("%sthe key %.60q is there twice", at(r.path), key)
			}
		}
		r.path = append(r.path, key)
		member, err := r.value(pathLength + 1 + len(key))
		if r.path = r.path[:len(r.path)-1]; err != nil {
			return nil, err
		} else if keyed {
			object[key] = member
		} else {
			array = append(array, member)
		}
	}
	_, err := r.tokens.Token()
	if keyed {
		return object, err
	}
	return array, err
}
