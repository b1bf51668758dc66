package console

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Arguments are laid out to this depth, and up to this many values. What is past either is shown as JSON.
const argumentDepth, argumentCount = 4, 500

// argument is a call's arguments, or a value within them. A map would lose their order, and a name that comes twice.
type argument struct {
	name string
	// text is that of a string if isText is set, and else JSON. It is empty for a value that has parts.
	text   string
	isText bool
	parts  []argument
	// isList says that the parts are numbered, and ambiguous that tools may differ on which of two names counts.
	isList, ambiguous bool
}

func argumentsOf(raw json.RawMessage) argument {
	room := argumentCount
	args := readArgument(bytes.TrimSpace(raw), argumentDepth, &room)
	if args.isText || room < 0 {
		return argument{text: indented(string(raw))}
	}
	return args
}

// readArgument takes valid JSON. It gives up once it has made room negative.
func readArgument(raw []byte, depth int, room *int) (a argument) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	opening, _ := decoder.Token() // With none, it is shown as it was written.
	// Decoding hides half a surrogate pair, which another tool may keep.
	if text, is := opening.(string); is && !strings.ContainsRune(text, utf8.RuneError) {
		return argument{text: text, isText: true}
	} else if _, nests := opening.(json.Delim); !nests || depth == 0 || !decoder.More() {
		return argument{text: indented(string(raw))}
	}
	a.isList = opening == json.Delim('[')
	for *room--; decoder.More() && *room >= 0; *room-- {
		name := strconv.Itoa(len(a.parts) + 1)
		if !a.isList {
			token, _ := decoder.Token() // The value then fails too.
			name, _ = token.(string)
		}
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return argument{text: string(raw)}
		}
		part := readArgument(value, depth-1, room)
		part.name = name
		a.ambiguous = a.ambiguous || part.ambiguous || slices.ContainsFunc(a.parts, func(other argument) bool { return strings.EqualFold(other.name, name) })
		a.parts = append(a.parts, part)
	}
	return a
}

// texts gives the arguments with some names, if all of those are strings and there is no other.
func (a argument) texts(names ...string) (texts []string, exact bool) {
	for _, name := range names {
		at := slices.IndexFunc(a.parts, func(part argument) bool { return part.name == name && part.isText })
		if at < 0 {
			return nil, false
		}
		texts = append(texts, a.parts[at].text)
	}
	return texts, len(a.parts) == len(names)
}

// cutFlag takes out the argument with a name, if it is true, false or null.
func (a argument) cutFlag(name string) (rest argument, set bool) {
	at := slices.IndexFunc(a.parts, func(part argument) bool {
		return part.name == name && !part.isText && slices.Contains([]string{"true", "false", "null"}, part.text)
	})
	if at >= 0 {
		set, a.parts = a.parts[at].text == "true", slices.Concat(a.parts[:at], a.parts[at+1:])
	}
	return a, set
}

// spelled is a name or a path on one line, in quotes if its bounds would not show.
func spelled(name string) string {
	if name == "" || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) {
		name = strconv.Quote(name)
	}
	return revealed(name)
}
